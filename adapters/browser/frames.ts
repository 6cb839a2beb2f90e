import type { CDPSession, Frame, Page, Protocol, Target } from "puppeteer-core";
import { Failure } from "../../ports/failure.js";
import type * as pageScripts from "./page-scripts.js";
import pageScriptsCode from "./page-scripts.ts?script";
import { attempt } from "./deadline.js";

/** How long a frame in a process of its own may take, so that a stuck advert does not cost the page. */
export const FRAME_MS = 4000;

/** One document of a tab. Frames from another site run in another process, with a session of their own. */
export interface PageFrame {
  readonly id: string;
  readonly parentId: string | undefined;
  /** Changes when the frame loads another document. */
  readonly loaderId: string;
  readonly url: string;
  /** The frame shows the browser's error page, and `url` is what failed to load. */
  readonly failed: boolean;
  readonly session: CDPSession;
}

// Puppeteer leaves these out of its public types. Nothing else here relies on its internals.
export const sessionOf = (frame: Frame): CDPSession => (frame as Frame & { client: CDPSession }).client;
export const parentOf = (session: CDPSession): CDPSession | undefined =>
  (session as CDPSession & { parentSession(): CDPSession | undefined }).parentSession();
export const targetIdOf = (target: Target): string => (target as Target & { _targetId: string })._targetId;

function flatten(session: CDPSession, { frame, childFrames = [] }: Protocol.Page.FrameTree): PageFrame[] {
  const { id, parentId, loaderId, url, urlFragment = "", unreachableUrl } = frame;
  const own = {
    id,
    parentId,
    loaderId,
    session,
    url: unreachableUrl ?? url + urlFragment,
    failed: unreachableUrl !== undefined,
  };
  return [own, ...childFrames.flatMap((child) => flatten(session, child))];
}

export async function framesIn(session: CDPSession): Promise<PageFrame[]> {
  return flatten(session, (await session.send("Page.getFrameTree")).frameTree);
}

export interface TabFrames {
  readonly main: PageFrame;
  /** The main frame comes first. */
  readonly all: readonly PageFrame[];
  readonly complete: boolean;
}

export async function framesOf(page: Page): Promise<TabFrames> {
  const top = sessionOf(page.mainFrame());
  const others = [...new Set(page.frames().map(sessionOf))].filter((session) => session !== top);
  const trees = await Promise.all([framesIn(top), ...others.map((session) => attempt(FRAME_MS, framesIn(session)))]);
  const all = trees.flatMap((frames) => frames ?? []);
  if (!all[0]) throw new Failure("The tab has no page. Call browser_open.");
  return { main: all[0], all, complete: !trees.includes(undefined) };
}

/** A node's id is only unique within its process, so it is named together with its document. */
export const elementId = (frame: PageFrame, backendNodeId: number): string =>
  `${frame.id}/${frame.loaderId}/${backendNodeId}`;

/**
 * A script world that shares the frame's document but none of its variables, so the page can't redefine what we call.
 */
export async function privateWorld({ session, id }: Pick<PageFrame, "session" | "id">): Promise<number> {
  return (await session.send("Page.createIsolatedWorld", { frameId: id, worldName: "intentic-host" }))
    .executionContextId;
}

export type PageScripts = typeof pageScripts;

/** Runs one of our own functions in a page. Its arguments travel as data, never as source. */
export async function runInPage<Name extends keyof PageScripts>(
  session: CDPSession,
  on: { objectId: string } | { executionContextId: number },
  name: Name,
  ...args: Parameters<PageScripts[Name]>
): Promise<Awaited<ReturnType<PageScripts[Name]>>> {
  const { result, exceptionDetails } = await session.send("Runtime.callFunctionOn", {
    ...on,
    functionDeclaration: `function () { ${pageScriptsCode}; return exported.${name}.apply(this, arguments); }`,
    arguments: args.map((value) => ({ value })),
    returnByValue: true,
    awaitPromise: true,
  });
  if (exceptionDetails)
    throw new Failure(
      `The page did not allow that. Call browser_snapshot to see where it stands.\n` +
        `${exceptionDetails.exception?.description?.split("\n", 1)[0] ?? ""}`,
    );
  return result.value as Awaited<ReturnType<PageScripts[Name]>>;
}
