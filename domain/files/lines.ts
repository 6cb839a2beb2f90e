import type { OpenFile } from "../../ports/fs.js";
import { headOf, MAX_ANSWER_CHARS, tailOf } from "../common/text.js";
import { count, MIB } from "../common/bytes.js";
import { type Charset, decode, type Layout, unitBytes, wellFormed, wholeCharacters } from "./encoding.js";

/** Leaves room in the answer for its notes. */
export const PAGE_CHARS: number = MAX_ANSWER_CHARS - 1000;
/** Always holds more than a page: no UTF-16 unit takes over three bytes. */
export const WINDOW_BYTES: number = 128 * 1024;

export interface TextFile extends Pick<OpenFile, "size" | "read"> {
  readonly layout: Layout;
  /** The first `WINDOW_BYTES`, already read. */
  readonly head: Uint8Array;
}

export interface Excerpt {
  readonly text: string;
  readonly charset: Charset;
  readonly note?: string;
}

const LF = 10;
const CR = 13;

/** The position after the next line break at or after `from`, or -1. */
function afterBreak(bytes: Uint8Array, from: number, mark: number, { charset }: Layout): number {
  for (let at = bytes.indexOf(mark, from); at >= 0; at = bytes.indexOf(mark, at + 1)) {
    if (charset === "UTF-8") return at + 1;
    if (charset === "UTF-16LE" ? at % 2 === 0 && bytes[at + 1] === 0 : at % 2 === 1 && bytes[at - 1] === 0)
      return at + 2 - (at % 2);
  }
  return -1;
}

function breakMark({ head, layout }: TextFile): number {
  return afterBreak(head, 0, LF, layout) < 0 && afterBreak(head, 0, CR, layout) >= 0 ? CR : LF;
}

/** Where a line starts, or how many lines there are if it is past the end. */
async function seekLine(
  file: TextFile,
  line: number,
  signal: () => AbortSignal,
): Promise<{ position: number } | { lines: number }> {
  const mark = breakMark(file);
  let lineStart = file.layout.bom.length;
  let passed = 0;
  for (let position = 0; position < file.size && passed < line - 1; position += MIB) {
    signal().throwIfAborted();
    const chunk = await file.read(position, Math.min(MIB, file.size - position));
    for (let at = 0; passed < line - 1 && (at = afterBreak(chunk, at, mark, file.layout)) >= 0; passed++)
      lineStart = position + at;
  }
  if (lineStart >= file.size) return { lines: passed };
  return passed < line - 1 ? { lines: passed + 1 } : { position: lineStart };
}

async function windowAt(file: TextFile, position: number): Promise<{ text: string; charset: Charset; atEnd: boolean }> {
  const inHead = position <= file.layout.bom.length || file.head.length >= file.size;
  const bytes = inHead
    ? file.head.subarray(position)
    : await file.read(position, Math.min(WINDOW_BYTES, file.size - position));
  const atEnd = position + bytes.length >= file.size;
  return { ...decode(atEnd ? bytes : wholeCharacters(bytes, file.layout), file.layout), atEnd };
}

/**
 * Up to `limit` whole lines from line `first`, as many as fit an answer.
 * `signal` is asked for only when there is a scan to stop.
 */
export async function readLines(
  file: TextFile,
  first: number,
  limit: number,
  signal: () => AbortSignal,
): Promise<Excerpt> {
  const start = first === 1 ? { position: file.layout.bom.length } : await seekLine(file, first, signal);
  if ("lines" in start)
    return {
      text: "",
      charset: file.layout.charset,
      note: `The file has only ${count(start.lines, "line")}, so there is no line ${first}.`,
    };
  const { text, charset, atEnd } = await windowAt(file, start.position);
  if (atEnd && text.length <= PAGE_CHARS && limit === Infinity) return { text: wellFormed(text), charset };

  const mark = String.fromCharCode(breakMark(file));
  let end = 0;
  let lines = 0;
  for (; lines < limit && end < text.length; lines++) {
    const next = text.indexOf(mark, end) + 1 || text.length;
    if (next > PAGE_CHARS) break;
    end = next;
  }
  if (lines === 0 && text !== "") {
    const note =
      `Line ${first} is too long and was cut. ` +
      `Continue with offset ${first + 1}, or read its bytes with encoding "base64" from offset ${start.position}.`;
    return { text: wellFormed(headOf(text, PAGE_CHARS)), charset, note };
  }
  const note =
    `Lines ${first} to ${first + lines - 1} of a file of ${file.size} bytes. ` +
    `Continue with offset ${first + lines}.`;
  return { text: wellFormed(text.slice(0, end)), charset, note: atEnd && end === text.length ? undefined : note };
}

/** The last lines, from one read at the end of the file. */
export async function readTail(file: TextFile, wanted: number): Promise<Excerpt> {
  const { layout, size } = file;
  let position = Math.max(layout.bom.length, size - WINDOW_BYTES);
  position += (position - layout.bom.length) % unitBytes(layout);
  let bytes = file.head.length >= size ? file.head.subarray(position) : await file.read(position, size - position);
  if (layout.charset === "UTF-8" && position > layout.bom.length)
    bytes = bytes.subarray(
      Math.max(
        0,
        bytes.subarray(0, 4).findIndex((byte) => byte >> 6 !== 2),
      ),
    );
  const { text, charset } = decode(bytes, layout);

  const mark = String.fromCharCode(breakMark(file));
  let start = text.length;
  let lines = 0;
  for (; lines < wanted && start > 0; lines++) {
    const previous = start < 2 ? 0 : text.lastIndexOf(mark, start - 2) + 1;
    if (text.length - previous > PAGE_CHARS) break;
    start = previous;
  }
  if (lines === wanted || start === 0) return { text: wellFormed(text.slice(start)), charset };
  if (lines === 0)
    return {
      text: wellFormed(tailOf(text, PAGE_CHARS)),
      charset,
      note: 'The last line is too long, so this is its end. Read the rest with encoding "base64".',
    };
  return {
    text: wellFormed(text.slice(start)),
    charset,
    note: `Only the last ${count(lines, "line")} fit in an answer. Read earlier ones with offset and limit.`,
  };
}
