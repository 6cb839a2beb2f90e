import { stat } from "node:fs/promises";
import type { CDPSession, Protocol } from "puppeteer-core";
import type { BrowserAction, BrowserRules } from "../../ports/browser.js";
import { ignore } from "./deadline.js";
import { awaitsPicker } from "./upload.js";

async function mayLoad(rules: BrowserRules, url: string): Promise<boolean> {
  const allowed = await rules.mayLoad(url);
  if (!allowed) return false;
  // A folder's listing would name hidden and protected files, and a FIFO would never finish loading.
  const stats = await stat(allowed.path).catch(ignore);
  if (!stats || stats.isFile()) return true;
  rules.onEvent({ kind: "not-a-file", path: allowed.path });
  return false;
}

/** Set on the browser as a whole, so that a new tab or frame is covered from its first request. */
export async function guardFiles(root: CDPSession, rules: BrowserRules): Promise<void> {
  const decide = async ({ requestId, request }: Protocol.Fetch.RequestPausedEvent): Promise<void> => {
    if (await mayLoad(rules, request.url).catch(ignore)) await root.send("Fetch.continueRequest", { requestId });
    else await root.send("Fetch.failRequest", { requestId, errorReason: "AccessDenied" });
  };
  root.on("Fetch.requestPaused", (event) => void decide(event).catch(ignore));
  await root.send("Fetch.enable", { patterns: [{ urlPattern: "file:*" }] });
}

/** Answers whatever would block a page. Call it as the session attaches, before the page's first script runs. */
export function guardDialogs(session: CDPSession, rules: BrowserRules, running: () => BrowserAction | undefined): void {
  session.on("Page.javascriptDialogOpening", ({ type, message, defaultPrompt }) => {
    const action = running();
    const accepted = type === "alert" || (type === "beforeunload" ? action !== undefined : action?.accept === true);
    rules.onEvent({ kind: "dialog", type, message, accepted });
    session
      .send("Page.handleJavaScriptDialog", { accept: accepted, promptText: action?.promptText ?? defaultPrompt })
      .catch(ignore);
  });
  session.on("Page.fileChooserOpened", () => awaitsPicker(session) || rules.onEvent({ kind: "file-picker" }));
  // Workers have no Page domain, and refuse these.
  session.send("Page.enable").catch(ignore);
  session.send("Page.setInterceptFileChooserDialog", { enabled: true, cancel: true }).catch(ignore);
  // The print dialog stops the page's scripts, and the protocol can't close it.
  session.send("Page.addScriptToEvaluateOnNewDocument", { source: "window.print = () => {};" }).catch(ignore);
}
