import type { OpenFile } from "../../ports/fs.js";
import { headOf, MAX_ANSWER_CHARS, tailOf } from "../common/text.js";
import { count, MIB } from "../common/bytes.js";
import {
  beforeLastCharacter,
  decode,
  type Decoded,
  fromFirstCharacter,
  type Layout,
  unitBytes,
  wellFormed,
} from "./encoding.js";

/** Leaves room in the answer for its notes. */
export const PAGE_CHARS: number = MAX_ANSWER_CHARS - 1000;
/** Always holds more than a page: no character takes over four bytes. */
export const WINDOW_BYTES: number = 160 * 1024;

export interface TextFile extends Pick<OpenFile, "size" | "read"> {
  readonly layout: Layout;
  /** The first `WINDOW_BYTES`, already read. */
  readonly head: Uint8Array;
  /** The text of a document, whose own bytes are others. */
  readonly extracted?: boolean;
}

export interface Excerpt {
  readonly text: string;
  readonly charsetNote?: string;
  readonly note?: string;
}

const SEARCH_THE_REST = "look into the rest with search_files";
const LF = 10;
const CR = 13;

/** The position after the next line break at or after `from`, or -1. */
export function afterBreak(bytes: Uint8Array, from: number, mark: number, { charset }: Layout): number {
  const { lineFeed } = charset;
  for (let at = bytes.indexOf(mark, from); at >= 0; at = bytes.indexOf(mark, at + 1)) {
    if (lineFeed.length === 1) return at + 1;
    const start = at - (at % lineFeed.length);
    if (lineFeed.every((byte, index) => bytes[start + index] === (byte === LF ? mark : 0)))
      return start + lineFeed.length;
  }
  return -1;
}

export function breakMark({ head, layout }: Pick<TextFile, "head" | "layout">): number {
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

async function windowAt(file: TextFile, position: number): Promise<Decoded & { atEnd: boolean }> {
  const inHead = position <= file.layout.bom.length || file.head.length >= file.size;
  const bytes = inHead
    ? file.head.subarray(position)
    : await file.read(position, Math.min(WINDOW_BYTES, file.size - position));
  const atEnd = position + bytes.length >= file.size;
  // Half a character at the cut would look like a fault in the file. No page reaches the last line break.
  const { layout } = file;
  const lastLine = afterBreak(bytes, bytes.length - 2048, LF, layout);
  const whole = atEnd ? bytes : lastLine > 0 ? bytes.subarray(0, lastLine) : beforeLastCharacter(bytes, layout);
  return { ...(await decode(whole, layout)), atEnd };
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
      note: `The file has only ${count(start.lines, "line")}, so there is no line ${first}.`,
    };
  const { text, note: charsetNote, atEnd } = await windowAt(file, start.position);
  if (atEnd && text.length <= PAGE_CHARS && limit === Infinity) return { text: wellFormed(text), charsetNote };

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
      `Continue with offset ${first + 1}, or ` +
      (file.extracted ? `${SEARCH_THE_REST}.` : `read its bytes with encoding "base64" from offset ${start.position}.`);
    return { text: wellFormed(headOf(text, PAGE_CHARS)), charsetNote, note };
  }
  const note =
    `Lines ${first} to ${first + lines - 1} of a ${file.extracted ? "text" : "file"} of ${file.size} bytes. ` +
    `Continue with offset ${first + lines}.`;
  return { text: wellFormed(text.slice(0, end)), charsetNote, note: atEnd && end === text.length ? undefined : note };
}

/** The last lines, from one read at the end of the file. */
export async function readTail(file: TextFile, wanted: number): Promise<Excerpt> {
  const { layout, size } = file;
  let position = Math.max(layout.bom.length, size - WINDOW_BYTES);
  position += (position - layout.bom.length) % unitBytes(layout);
  let bytes = file.head.length >= size ? file.head.subarray(position) : await file.read(position, size - position);
  if (position > layout.bom.length) bytes = fromFirstCharacter(bytes, layout);
  const { text, note: charsetNote } = await decode(bytes, layout);

  const mark = String.fromCharCode(breakMark(file));
  let start = text.length;
  let lines = 0;
  for (; lines < wanted && start > 0; lines++) {
    const previous = start < 2 ? 0 : text.lastIndexOf(mark, start - 2) + 1;
    if (text.length - previous > PAGE_CHARS) break;
    start = previous;
  }
  if (lines === wanted || start === 0) return { text: wellFormed(text.slice(start)), charsetNote };
  if (lines === 0)
    return {
      text: wellFormed(tailOf(text, PAGE_CHARS)),
      charsetNote,
      note:
        "The last line is too long, so this is its end. " +
        (file.extracted ? `You can ${SEARCH_THE_REST}.` : 'Read the rest with encoding "base64".'),
    };
  return {
    text: wellFormed(text.slice(start)),
    charsetNote,
    note: `Only the last ${count(lines, "line")} fit in an answer. Read earlier ones with offset and limit.`,
  };
}
