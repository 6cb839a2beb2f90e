import type { DocumentsPort, DocumentText, Unreadable } from "../../ports/documents.js";
import { Failure } from "../../ports/failure.js";
import type { OpenFile } from "../../ports/fs.js";
import { quote } from "../common/text.js";
import type { SearchedFile } from "../../ports/search.js";
import { MIB, stringOfUnits } from "../common/bytes.js";
import { layoutOf } from "./encoding.js";

export const DOCUMENT_ENDINGS: readonly string[] = [".pdf", ".docx", ".docm", ".dotx", ".xlsx", ".xlsm", ".xltx"];

/** A document as one text, with a heading line for each part. Reading and searching count the same lines. */
export interface Rendered extends Omit<DocumentText, "parts"> {
  readonly parts: readonly { readonly name: string; readonly line: number; readonly body: string }[];
}

/** A text that only bears a document's name, such as an error page saved as a PDF, is none. */
export async function isDocument(name: string, head: Uint8Array): Promise<boolean> {
  if (stringOfUnits(head.subarray(0, 5)) === "%PDF-") return true;
  if (!DOCUMENT_ENDINGS.some((ending) => name.toLowerCase().endsWith(ending))) return false;
  return /^PK\x03\x04|%PDF-\d/.test(stringOfUnits(head.subarray(0, 1024))) || !(await layoutOf(head));
}

export async function openDocument(
  documents: DocumentsPort,
  file: SearchedFile,
  signal: AbortSignal,
): Promise<Rendered | Unreadable> {
  if (file.size > documents.maxBytes)
    return { fault: "over a limit", reason: `is a document of more than ${documents.maxBytes / MIB} MiB` };
  const outcome = await documents.read(await file.read(0, file.size), signal);
  if ("fault" in outcome) return outcome;
  let next = 1;
  const parts = outcome.parts.map(({ name, text }) => {
    const [line, body] = [next, text === "" ? "" : `${text}\n`];
    next += body.split("\n").length;
    return { name, line, body };
  });
  return { ...outcome, parts };
}

export const wholeText = ({ parts }: Rendered): string =>
  parts.map(({ name, body }) => `--- ${name} ---\n${body}`).join("");

export const partAt = (parts: readonly { name: string; line: number }[], line: number): string | undefined =>
  parts.findLast((part) => part.line <= line)?.name;

/** A model that has read a document's text would otherwise write that text back over it. */
export async function refuseTextFor(path: string, file: OpenFile | undefined): Promise<void> {
  if (file && (await isDocument(path, await file.read(0, Math.min(file.size, 1024)))))
    throw new Failure(
      `${quote(path)} is a document, whose text can be read but not changed here. Write the text to another file, ` +
        'or replace the whole document with write_file and encoding "base64".',
    );
}
