import type { Page } from "puppeteer-core";
import type { ShownPdf } from "../../ports/browser-files.js";
import type { BrowserRules, PageView } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import { privateWorld, runInPage } from "./frames.js";
import { showableFrames } from "./reading.js";

const PIECE_BYTES = 4 * 1024 ** 2;

export async function shownPdf(
  page: Page,
  rules: BrowserRules,
  maxBytes: number,
): Promise<PageView<ShownPdf> | undefined> {
  const { main } = await showableFrames(page, rules);
  const { session, url } = main;
  const world = { executionContextId: await privateWorld(main) };
  // A page that is just going on to another is read as any page is.
  if (!(await runInPage(session, world, "isPdf").catch(() => false))) return undefined;
  const title = await runInPage(session, world, "documentTitle");
  if (url.startsWith("file:")) return { title, url, content: {} };
  const size = await runInPage(session, world, "fetchPdf", maxBytes);
  if (size === undefined)
    throw new Failure(
      "The tab shows a PDF that can't be fetched a second time, so its text can't be read. " +
        "browser_screenshot shows it.",
    );
  if (size > maxBytes)
    throw new Failure(
      `The tab shows a PDF of more than ${maxBytes / 1024 ** 2} MiB, too large to read. browser_screenshot shows it.`,
    );
  const pieces: Buffer[] = [];
  for (let start = 0; start < size; start += PIECE_BYTES)
    pieces.push(Buffer.from(await runInPage(session, world, "pdfPiece", start, start + PIECE_BYTES), "base64"));
  const { entries, currentIndex } = await session.send("Page.getNavigationHistory");
  const mayDiffer = entries[currentIndex]?.transitionType === "form_submit";
  return { title, url, content: { bytes: Buffer.concat(pieces), mayDiffer } };
}
