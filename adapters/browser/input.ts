import type { Page } from "puppeteer-core";
import {
  BROWSER_FAULTS,
  type BrowserRules,
  type FieldInput,
  type ListedElement,
  type Scroll,
} from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import { isDisabled, nameOf, roleOf } from "./accessibility.js";
import { attempt, ignore } from "./deadline.js";
import { elementId, FRAME_MS, framesIn, type PageFrame, type PageScripts, privateWorld, runInPage } from "./frames.js";
import { captureLayout } from "./layout.js";
import type { FillStep } from "./page-scripts.js";
import { elementsIn, showableFrames } from "./reading.js";

/** A click that loads another page takes its frame away, and the answer with it. */
const DISARM_MS = 500;

const AIM_FAULTS = {
  invisible: "That element takes up no room on the page, so it can't be clicked. Nothing was done.",
  moving: "That element keeps moving, so it was not clicked. Try again in a moment.",
  list: "That is a list to choose from. Use browser_fill with the label of an option.",
  crowded: "Other controls fill that element, so it was not clicked. Click the one you mean by its own ref.",
  covered: "Something else covers that element, so it was not clicked. Close what is in front of it first.",
  missed:
    "The page moved as the click was made, and the click did not reach that element. " +
    "Call browser_snapshot and try again.",
};

const FILL_FAULTS: Record<Exclude<FillStep, "type" | "done">, string> = {
  "not-a-field": BROWSER_FAULTS.notAField,
  "read-only": "That field is read-only. Nothing was done.",
  file: "That field uploads files. Give browser_fill their paths as files, in place of text.",
  "no-option":
    "That list has no such option to choose. Nothing was done. " +
    "Use one of the labels that browser_snapshot shows for it.",
  "bad-format":
    "That field does not take this value. Nothing was done. " +
    "Write numbers as 1.5, dates as 2026-01-31, times as 13:45 and colours as #ff8800.",
  "no-focus":
    "The page did not let that field have the focus, so nothing was typed. Close what is in front of it first.",
};

/** A node held in our own script world. */
export interface Handle {
  readonly frame: PageFrame;
  run<Name extends keyof PageScripts>(
    name: Name,
    ...args: Parameters<PageScripts[Name]>
  ): Promise<Awaited<ReturnType<PageScripts[Name]>>>;
}

const OBJECT_GROUP = "intentic-host";

export async function handleOf(frame: PageFrame, backendNodeId: number): Promise<Handle> {
  const { session } = frame;
  const { object } = await session.send("DOM.resolveNode", {
    backendNodeId,
    executionContextId: await privateWorld(frame),
    objectGroup: OBJECT_GROUP,
  });
  const { objectId } = object;
  if (objectId === undefined) throw new Failure(BROWSER_FAULTS.gone);
  return { frame, run: (name, ...args) => runInPage(session, { objectId }, name, ...args) };
}

/** Lists that are redrawn in place keep their nodes and swap what those show, so the node alone proves nothing. */
async function confirmUnchanged(
  frame: PageFrame,
  backendNodeId: number,
  { id, role, name }: ListedElement,
): Promise<void> {
  const [node] = (await frame.session.send("Accessibility.getPartialAXTree", { backendNodeId, fetchRelatives: false }))
    .nodes;
  const plainlySame = node && !node.ignored && roleOf(node) === role && nameOf(node) === name;
  // A name that was put together from the text inside can only be checked by listing again.
  const relisted = plainlySame ? undefined : (await elementsIn(frame)).find((element) => element.id === id);
  if (!plainlySame && (relisted?.role !== role || relisted.name !== name)) throw new Failure(BROWSER_FAULTS.changed);
  if ((node && isDisabled(node)) || relisted?.states.includes("disabled")) throw new Failure(BROWSER_FAULTS.disabled);
}

interface Located extends Handle {
  readonly frames: readonly PageFrame[];
  confirm(): Promise<void>;
}

export async function withElement(
  page: Page,
  rules: BrowserRules,
  element: ListedElement,
  act: (located: Located) => Promise<void>,
  disabled?: "even if disabled",
): Promise<void> {
  const { all: frames } = await showableFrames(page, rules);
  const backendNodeId = Number(element.id.split("/").at(-1));
  const isHome = (frame: PageFrame): boolean => elementId(frame, backendNodeId) === element.id;
  try {
    const frame = frames.find(isHome);
    const handle = frame && (await handleOf(frame, backendNodeId).catch(ignore));
    // Asked again, since another document could have come in between and reused the number.
    if (!handle || !(await framesIn(frame.session)).some(isHome) || !(await handle.run("isConnected")))
      throw new Failure(BROWSER_FAULTS.gone);
    const confirm = (): Promise<void> => confirmUnchanged(frame, backendNodeId, element);
    await confirm().catch((error: Error) => {
      if (!disabled || error.message !== BROWSER_FAULTS.disabled) throw error;
    });
    await act({ ...handle, frames, confirm });
  } finally {
    for (const session of new Set(frames.map((frame) => frame.session)))
      session.send("Runtime.releaseObjectGroup", { objectGroup: OBJECT_GROUP }).catch(ignore);
  }
}

/** Carries a point out through the frames around an element, to the tab's own coordinates. */
async function inTab(
  { frame: start, frames }: Omit<Located, "confirm">,
  point: { x: number; y: number },
): Promise<{ x: number; y: number }> {
  let { x, y } = point;
  for (let frame = start; frame.parentId !== undefined;) {
    const parent = frames.find(({ id }) => id === frame.parentId);
    if (!parent) throw new Failure(BROWSER_FAULTS.gone);
    const owner = await handleOf(
      parent,
      (await parent.session.send("DOM.getFrameOwner", { frameId: frame.id })).backendNodeId,
    );
    const origin = await owner.run("contentOrigin");
    [x, y] = [origin.x + x * origin.scale, origin.y + y * origin.scale];
    if (!(await owner.run("isOnTop", x, y))) throw new Failure(AIM_FAULTS.covered);
    frame = parent;
  }
  return { x, y };
}

export function click(page: Page, rules: BrowserRules, element: ListedElement, signal: AbortSignal): Promise<void> {
  return withElement(page, rules, element, async (located) => {
    const aimed = await located.run("aim");
    if ("fault" in aimed)
      throw new Failure(AIM_FAULTS[aimed.fault] + ("by" in aimed ? `\nIn front: ${JSON.stringify(aimed.by)}` : ""));
    let hit: boolean | undefined;
    try {
      const { x, y } = await inTab(located, aimed);
      await located.confirm();
      signal.throwIfAborted();
      await page.mouse.click(x, y);
    } finally {
      hit = await attempt(DISARM_MS, located.run("disarm"));
    }
    if (hit === false) throw new Failure(AIM_FAULTS.missed);
  });
}

export function fill(
  page: Page,
  rules: BrowserRules,
  element: ListedElement,
  { text, submit, endsForm }: FieldInput,
  signal: AbortSignal,
): Promise<void> {
  return withElement(page, rules, element, async (located) => {
    signal.throwIfAborted();
    const step = await located.run("beginFill", text);
    if (step !== "type" && step !== "done") throw new Failure(FILL_FAULTS[step]);
    if (step === "type") {
      signal.throwIfAborted();
      await (text === "" ? page.keyboard.press("Delete") : page.keyboard.sendCharacter(text));
      if ((await attempt(DISARM_MS * 4, located.run("holds", text))) === false)
        rules.onEvent({ kind: "value-differs" });
    }
    signal.throwIfAborted();
    if (submit && !(endsForm && (await located.run("sendForm")))) await page.keyboard.press("Enter");
  });
}

/** The element that shows this text. One that shows nothing else wins over those that show more. */
async function showing(frames: readonly PageFrame[], text: string): Promise<Handle> {
  const plain = (words: string): string => words.replace(/\s+/g, " ").trim().toLowerCase();
  const wanted = plain(text);
  const sessions = [...new Set(frames.map(({ session }) => session))];
  const layouts = await Promise.all(sessions.map((session) => attempt(FRAME_MS, captureLayout(session))));
  const found = frames.flatMap((frame) =>
    (layouts[sessions.indexOf(frame.session)]?.get(frame.id) ?? [])
      .filter((node) => node.tag === "#text" && node.style?.visibility === "visible")
      .filter((node) => plain(node.text).includes(wanted))
      .map((node) => ({ frame, node })),
  );
  const exact = found.filter(({ node }) => plain(node.text) === wanted);
  const [first, ...others] = exact.length > 0 ? exact : found;
  if (!first?.node.parent) throw new Failure("The page shows no such text in one piece. Give a ref, or fewer words.");
  if (others.length > 0)
    throw new Failure(
      `The page shows that text in ${others.length + 1} places. Give a ref, or words that it has once.`,
    );
  return handleOf(first.frame, first.node.parent.backendId);
}

export async function hover(
  page: Page,
  rules: BrowserRules,
  target: ListedElement | string,
  signal: AbortSignal,
): Promise<void> {
  const moveTo = async (located: Omit<Located, "confirm">): Promise<void> => {
    const aimed = await located.run("aim", true);
    if ("fault" in aimed) throw new Failure("The pointer can't reach that: it is covered, moving or takes up no room.");
    const { x, y } = await inTab(located, aimed);
    signal.throwIfAborted();
    await page.mouse.move(x, y);
  };
  if (typeof target !== "string") return withElement(page, rules, target, moveTo);
  const { all } = await showableFrames(page, rules);
  const frames = all.filter(({ url }) => rules.mayShow(url));
  await moveTo({ ...(await showing(frames, target)), frames });
}

export async function scroll(
  page: Page,
  rules: BrowserRules,
  to: Scroll,
  within: ListedElement | undefined,
  signal: AbortSignal,
): Promise<void> {
  const move = async (run: () => Promise<boolean>): Promise<void> => {
    signal.throwIfAborted();
    if (!(await run())) rules.onEvent({ kind: "scroll-end" });
  };
  if (within) return withElement(page, rules, within, (located) => move(() => located.run("scroll", to)));
  const { main } = await showableFrames(page, rules);
  const executionContextId = await privateWorld(main);
  await move(() => runInPage(main.session, { executionContextId }, "scroll", to));
}
