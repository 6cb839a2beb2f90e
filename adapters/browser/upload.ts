import { extname } from "node:path";
import type { CDPSession, Page, Protocol } from "puppeteer-core";
import type { Uploading } from "../../ports/browser-files.js";
import { BROWSER_FAULTS, type BrowserRules, type ListedElement } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import { attempt, ignore } from "./deadline.js";
import { type PageFrame, privateWorld, runInPage } from "./frames.js";
import { click, type Handle, handleOf, withElement } from "./input.js";

const PICKER_MS = 5000;
const FIELD_FAULTS = {
  one: "That field takes one file at a time. Nothing was uploaded.",
  folder: "That field takes a whole folder, which these tools can't give it. Nothing was uploaded.",
  disabled: BROWSER_FAULTS.disabled,
  none:
    "That element was clicked, but it brought up no file field, so nothing was uploaded. " +
    "Give the ref of a file field, or of the button that opens its picker.",
};

const awaited = new WeakSet<CDPSession>();

/** Whether an upload is waiting for this session's file picker. */
export const awaitsPicker = (session: CDPSession): boolean => awaited.has(session);

/** The field whose picker a click opens. It may be hidden, or not in the document at all. */
async function fieldOpenedBy(frames: readonly PageFrame[], press: () => Promise<void>): Promise<Handle> {
  const sessions = [...new Set(frames.map(({ session }) => session))];
  // A page that hears of a cancelled picker may throw its field away.
  const intercept = (cancel: boolean): Promise<unknown> =>
    Promise.all(
      sessions.map((session) =>
        attempt(PICKER_MS, session.send("Page.setInterceptFileChooserDialog", { enabled: true, cancel })),
      ),
    );
  let onOpened: (event: Protocol.Page.FileChooserOpenedEvent) => void = ignore;
  const opened = new Promise<Protocol.Page.FileChooserOpenedEvent>((resolve) => (onOpened = resolve));
  for (const session of sessions) awaited.add(session.on("Page.fileChooserOpened", onOpened));
  try {
    await intercept(false);
    await press();
    const { frameId, backendNodeId } = (await attempt(PICKER_MS, opened)) ?? {};
    const frame = frames.find(({ id }) => id === frameId);
    if (!frame || backendNodeId === undefined) throw new Failure(FIELD_FAULTS.none);
    return await handleOf(frame, backendNodeId);
  } finally {
    for (const session of sessions) awaited.delete(session.off("Page.fileChooserOpened", onOpened));
    await intercept(true);
  }
}

/** The media type that the browser gives a file of this name. It is shown a path at which nothing can be. */
async function typeOf(frame: PageFrame, name: string): Promise<string> {
  const { session } = frame;
  const ending = extname(name);
  if (!/^\.\w+$/.test(ending)) return "";
  const { result } = await session.send("Runtime.evaluate", {
    expression: 'Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", "input"), { type: "file" })',
    contextId: await privateWorld(frame),
  });
  const objectId = result.objectId ?? "";
  await session.send("DOM.setFileInputFiles", { objectId, files: [`/dev/null/none${ending}`] });
  return runInPage(session, { objectId }, "typeOfChosen");
}

export function upload(
  page: Page,
  rules: BrowserRules,
  element: ListedElement,
  { files, submit }: Uploading,
  signal: AbortSignal,
): Promise<void> {
  return withElement(page, rules, element, async (located) => {
    const field =
      (await located.run("beginUpload")) === "none"
        ? await fieldOpenedBy(located.frames, () => click(page, rules, element, signal))
        : located;
    const takes = await field.run("beginUpload");
    if (takes !== "many" && (takes !== "one" || files.length > 1)) throw new Failure(FIELD_FAULTS[takes]);
    for (const { name, content } of files) {
      for await (const piece of content) {
        signal.throwIfAborted();
        await field.run("addPiece", Buffer.from(piece).toString("base64"));
      }
      await field.run("endFile", name, await typeOf(field.frame, name));
    }
    signal.throwIfAborted();
    await field.run("endUpload");
    // The page may have gone on by itself, as soon as it had the files.
    if (submit && (await field.run("submitForm").catch(ignore)) === false) rules.onEvent({ kind: "not-submitted" });
  });
}
