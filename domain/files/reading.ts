import type { DocumentsPort } from "../../ports/documents.js";
import { Failure } from "../../ports/failure.js";
import type { FilePorts, OpenFile } from "../../ports/fs.js";
import type { ToolPorts } from "../../ports/ports.js";
import { type Answer, text } from "../calls/tool.js";
import { quote } from "../common/text.js";
import { MIB, stringOfUnits, toBase64 } from "../common/bytes.js";
import { type Charset, UTF8 } from "./charset.js";
import { isDocument, openDocument, partAt, wholeText } from "./documents.js";
import { asUtf8, layoutOf, PLAIN_UTF8 } from "./encoding.js";
import { type Excerpt, PAGE_CHARS, readLines, readTail, type TextFile, WINDOW_BYTES } from "./lines.js";

const PAGE_BYTES = Math.floor(PAGE_CHARS / 4) * 3;
const MAX_IMAGE_BYTES = 64 * MIB;
const MAX_WHOLE_FILE_BYTES = 2 * MIB;
/** PNG, JPEG and WebP. No text starts like these. */
const IMAGE_START = /^(?:\x89PNG|\xff\xd8\xff|RIFF.{4}WEBP)/s;
/** Text can start like a GIF, but has no control character so early. */
const GIF_START = /^GIF8[79]a(?:.{0,6}[\0-\x08]|$)/s;

export interface Range {
  readonly offset?: number;
  readonly limit?: number;
  readonly tail?: number;
}

const isIntact = (decoded: string): boolean => !/[\ufffd\p{Cs}]/u.test(decoded);

/** The data alone, then any notes in a part of their own. */
export function dataWithNotes(data: string, notes: readonly (string | false | undefined)[]): Answer {
  const said = notes.filter(Boolean).join(" ");
  return { content: said === "" ? [text(data)] : [text(data), text(said)] };
}

export function withNote({ content: [data, notes] }: Answer, note: string): Answer {
  return { content: [data!, text(notes?.type === "text" ? `${notes.text} ${note}` : note)] };
}

export async function readBytes(file: OpenFile, { offset = 0, limit = PAGE_BYTES }: Range): Promise<Answer> {
  if (offset >= file.size)
    return dataWithNotes("", [`The file has ${file.size} bytes, so there are none from offset ${offset}.`]);
  const bytes = await file.read(offset, Math.min(limit, PAGE_BYTES, file.size - offset));
  const end = offset + bytes.length;
  return dataWithNotes(toBase64(bytes), [
    end < file.size && `Bytes ${offset} to ${end - 1} of ${file.size}. Continue with offset ${end}.`,
  ]);
}

/** The file's own text or an error: its reader would store a guess, an extract or a picture's caption as the file. */
export async function readWhole(file: OpenFile, path: string): Promise<Answer> {
  const notWhole = (why: string): Failure =>
    new Failure(
      `${quote(path)} ${why}. Under this folder, path alone gives a whole text or nothing, for the sandbox's ` +
        "importer. Add offset 1 to read it as any other file.",
    );
  if (file.size > MAX_WHOLE_FILE_BYTES) throw notWhole(`is over ${MAX_WHOLE_FILE_BYTES / MIB} MiB`);
  const bytes = await file.read(0, file.size);
  const layout = await layoutOf(bytes);
  const wide = layout && layout.bom.length > 0 && layout.charset !== UTF8 ? layout : undefined;
  const content = wide ? wide.charset.decode(bytes.subarray(wide.bom.length)) : asUtf8(bytes);
  // UTF-16 without a BOM can be valid UTF-8 too.
  if (content === undefined || (!wide && layout && layout.charset !== UTF8) || (wide && !isIntact(content)))
    throw notWhole("is not valid text in UTF-8, or in a charset that a BOM names");
  return dataWithNotes(content, []);
}

async function readImage({ fitImage }: FilePorts, file: OpenFile, path: string): Promise<Answer> {
  if (file.size > MAX_IMAGE_BYTES)
    throw new Failure(
      `${quote(path)} is an image of ${file.size} bytes, ` +
        `and at most ${MAX_IMAGE_BYTES / MIB} MiB can be scaled. Make a smaller copy, and read that.`,
    );
  const original = await file.read(0, file.size);
  const { bytes, mimeType, width, height } = await (await fitImage())(original);
  const subject = bytes === original ? "The image is" : "The image was reduced to fit, and as sent is";
  const note = `${subject} ${width}×${height}.`;
  return { content: [{ type: "image", data: toBase64(bytes), mimeType }, text(note)] };
}

function excerptOf(source: TextFile, { offset, limit, tail }: Range, signal: () => AbortSignal): Promise<Excerpt> {
  return tail === undefined ? readLines(source, offset || 1, limit ?? Infinity, signal) : readTail(source, tail);
}

async function readDocument(
  documents: DocumentsPort,
  file: OpenFile,
  path: string,
  range: Range,
  signal: () => AbortSignal,
): Promise<Answer> {
  const document = await openDocument(documents, file, signal());
  if ("fault" in document)
    throw new Failure(
      `${quote(path)} ${document.reason}. Ask the owner for a readable copy; encoding "base64" gives its bytes.`,
    );
  const bytes = UTF8.encode(wholeText(document));
  const read = async (position: number, length: number): Promise<Uint8Array> =>
    bytes.subarray(position, position + length);
  const source = { size: bytes.length, head: await read(0, WINDOW_BYTES), layout: PLAIN_UTF8, read, extracted: true };
  const excerpt = await excerptOf(source, range, signal);
  const { parts } = document;
  const from = (range.offset ?? 0) > 1 && excerpt.text !== "" && partAt(parts, range.offset ?? 0);
  return dataWithNotes(excerpt.text, [
    excerpt.note,
    from && `This starts in ${from}.`,
    excerpt.note && parts.length > 1 && `The last part, ${parts.at(-1)?.name}, starts at line ${parts.at(-1)?.line}.`,
    ...document.gaps,
    document.remark,
    "This text is extracted from a document, which can't be edited or written as text.",
  ]);
}

export async function readContent(
  ports: ToolPorts,
  file: OpenFile,
  path: string,
  range: Range,
  named: Charset | undefined,
  signal: () => AbortSignal,
): Promise<Answer> {
  // Files that the kernel makes up on the spot state no size, or a wrong one.
  const asked = Math.min(file.size || WINDOW_BYTES, WINDOW_BYTES);
  const head = await file.read(0, asked);
  const size = head.length < asked || file.size === 0 ? head.length : file.size;
  const start = stringOfUnits(head.subarray(0, 13));
  if (IMAGE_START.test(start) || GIF_START.test(start)) return readImage(ports, file, path);
  if (ports.documents && (await isDocument(path, head)))
    return readDocument(await ports.documents(), file, path, range, signal);
  const layout = await layoutOf(head, named);
  if (!layout)
    throw new Failure(
      `${quote(path)} is a binary file of ${size} bytes. ` +
        `Read it with encoding "base64", in pieces by offset and limit. ` +
        `If it is text without a BOM, give its charset as encoding, such as "utf-16le".`,
    );

  const source = { size, head, layout, read: (position: number, length: number) => file.read(position, length) };
  const excerpt = await excerptOf(source, range, signal);
  return dataWithNotes(excerpt.text, [size === 0 ? "The file is empty." : excerpt.note, excerpt.charsetNote]);
}
