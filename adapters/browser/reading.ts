import type { CDPSession, Page } from "puppeteer-core";
import { BROWSER_FAULTS, type BrowserRules, type PageElement, type PageView } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import { AxTree, elementsOf } from "./accessibility.js";
import { attempt } from "./deadline.js";
import { FRAME_MS, framesIn, framesOf, type PageFrame, privateWorld, runInPage, type TabFrames } from "./frames.js";
import { captureLayout, type LaidOutNode, textOf } from "./layout.js";

const MAX_READS = 3;

type ReadFrame<T> = (
  frame: PageFrame,
  layout: readonly LaidOutNode[],
  inner: (backendId: number) => T | undefined,
) => Promise<T>;

/** The tab's frames, unless it shows a page that is out of bounds. */
export async function showableFrames(page: Page, rules: BrowserRules): Promise<TabFrames> {
  const frames = await framesOf(page);
  if (!rules.mayShow(frames.main.url)) throw new Failure(BROWSER_FAULTS.internal);
  return frames;
}

/** Reads inner frames first, so that each can take its place in the frame around it. */
function readTree<T>({ main, all, complete }: TabFrames, rules: BrowserRules, read: ReadFrame<T>): Promise<T> {
  if (!complete) rules.onEvent({ kind: "frame-unread" });
  const layouts = new Map<CDPSession, ReturnType<typeof captureLayout>>();
  const visit = async (frame: PageFrame): Promise<T> => {
    const { session } = frame;
    if (!layouts.has(session)) layouts.set(session, captureLayout(session));
    const layout = (await layouts.get(session))?.get(frame.id) ?? [];
    const inner = new Map<number, T>();
    const readChild = async (child: PageFrame): Promise<true> => {
      const { backendNodeId } = await session.send("DOM.getFrameOwner", { frameId: child.id });
      inner.set(backendNodeId, await visit(child));
      return true;
    };
    const children = all.filter(({ parentId, url, failed }) => parentId === frame.id && !failed && rules.mayShow(url));
    const results = await Promise.all(children.map((child) => attempt(FRAME_MS * 2, readChild(child))));
    if (results.includes(undefined)) rules.onEvent({ kind: "frame-unread" });
    return read(frame, layout, (backendId) => inner.get(backendId));
  };
  return visit(main);
}

async function readPage<T>(page: Page, rules: BrowserRules, read: ReadFrame<T>): Promise<PageView<T>> {
  for (let reads = 0; reads < MAX_READS; reads++) {
    const frames = await showableFrames(page, rules);
    const { main } = frames;
    const title = async (): Promise<string> =>
      runInPage(main.session, { executionContextId: await privateWorld(main) }, "documentTitle");
    const reading = Promise.all([title(), readTree(frames, rules, read)]);
    await Promise.allSettled([reading]);
    // What was read must be the document whose address was checked.
    if ((await framesIn(main.session))[0]?.loaderId !== main.loaderId) continue;
    const [named, content] = await reading;
    return { title: named, url: main.url, content };
  }
  throw new Failure("The page kept loading other pages while it was being read. Call browser_snapshot in a moment.");
}

async function axTreeOf({ session, id }: PageFrame): Promise<AxTree> {
  return new AxTree((await session.send("Accessibility.getFullAXTree", { frameId: id })).nodes);
}

/** One frame's own elements, without those of the frames inside it. */
export async function elementsIn(frame: PageFrame): Promise<PageElement[]> {
  const [tree, layouts] = await Promise.all([axTreeOf(frame), captureLayout(frame.session)]);
  return elementsOf(frame, tree, layouts.get(frame.id) ?? [], () => undefined);
}

export function readElements(page: Page, rules: BrowserRules): Promise<PageView<readonly PageElement[]>> {
  return readPage<readonly PageElement[]>(page, rules, async (frame, layout, inner) =>
    elementsOf(frame, await axTreeOf(frame), layout, inner),
  );
}

export function readText(page: Page, rules: BrowserRules): Promise<PageView<string>> {
  return readPage<string>(page, rules, async (_frame, layout, inner) => textOf(layout, inner));
}
