import type { Browser, PageView } from "../../ports/browser.js";
import { Failure } from "../../ports/failure.js";
import type { OpenFile } from "../../ports/fs.js";
import type { ToolCall } from "../calls/tool.js";
import { openDocument, wholeText } from "../files/documents.js";
import { authorizeFileUrl } from "./local-files.js";

const MAY_DIFFER =
  "This PDF answered a form. The text is of what its address alone gives, which may differ from what the tab shows.";

const inMemory = (bytes: Uint8Array): OpenFile => ({
  size: bytes.length,
  stamp: "",
  read: async (position, length) => bytes.subarray(position, position + length),
  close: () => undefined,
});

/** The text of the PDF that the current tab shows, if it shows one. */
export async function pdfText(call: ToolCall<"screen">, browser: Browser): Promise<PageView<string> | undefined> {
  const documents = await call.ports.documents?.();
  const view = documents && (await browser.pdf?.(call.permit, documents.maxBytes, call.signal));
  if (!view) return undefined;
  const { bytes, mayDiffer } = view.content;
  const file = bytes ? inMemory(bytes) : await call.ports.fs.open(await authorizeFileUrl(call, view.url));
  const document = await openDocument(documents, file, call.signal).finally(() => file.close());
  if ("fault" in document)
    throw new Failure(`The tab shows a PDF, but the file ${document.reason}. browser_screenshot shows it.`);
  return { ...view, content: [...(mayDiffer ? [MAY_DIFFER] : []), ...document.gaps, wholeText(document)].join("\n") };
}
