import type { FoundLine } from "../../../ports/search.js";

const NUL = 0;
const LF = 10;
const CR = 13;
const EXCERPT_BYTES = 400;
const BYTES_BEFORE_MATCH = 120;
/** Far above a path and a shortened line. */
const MAX_RECORD_BYTES = 1024 * 1024;
const BINARY_NOTICE = /^: (?:WARNING: stopped searching binary file|binary file matches)[^\n]*\n/;

export interface OutputRecord {
  readonly path: string;
  /** Parsed only if the file turns out to be wanted. Absent in a list of names. */
  line?(): FoundLine;
}

/** What stands before a line's text, and from which of its bytes the text is worth showing. */
function parseHead(record: Buffer): { number: number; matches: boolean; length: number; from: number } {
  const [head = "", number, column = 0] = /^(\d+)(?:-|:(?:(\d+):)?)/.exec(record.toString("latin1", 0, 48)) ?? [];
  const from = Number(column) > EXCERPT_BYTES / 2 ? Number(column) - 1 - BYTES_BEFORE_MATCH : 0;
  return { number: Number(number), matches: head.endsWith(":"), length: head.length, from };
}

/** `dropped` bytes are already gone from the start of the text. */
function parseLine(record: Buffer, dropped: number): FoundLine {
  const { number, matches, length, from } = parseHead(record);
  const text = record.subarray(length, record.at(-1) === CR ? -1 : undefined);
  const boundary = (at: number): number => [at, at + 1, at + 2].find((one) => (text[one] ?? 0) >> 6 !== 2) ?? at + 3;
  const start = dropped + text.length > EXCERPT_BYTES ? from - dropped : 0;
  const [first, end] = [start, start + EXCERPT_BYTES].map((at) => boundary(at)) as [number, number];
  return {
    number,
    matches,
    cut: end < text.length,
    cutBefore: dropped + start > 0,
    bytes: Buffer.from(text.subarray(first, end)),
  };
}

/**
 * Reads what `rg --null` prints: `path NUL`, then for a search `number:column:` or `number-`, and the line.
 * A path may hold line breaks.
 */
export class RipgrepOutput {
  readonly #hasLines: boolean;
  #pending: Buffer = Buffer.alloc(0);
  #lastPath = "";
  #dropped = 0;

  constructor(hasLines: boolean) {
    this.#hasLines = hasLines;
  }

  get overflowed(): boolean {
    return this.#pending.length > MAX_RECORD_BYTES;
  }

  *feed(chunk: Buffer): Generator<OutputRecord> {
    const bytes = Buffer.concat([this.#pending, chunk]);
    let start = 0;
    for (let pathEnd = bytes.indexOf(NUL); pathEnd >= 0; pathEnd = bytes.indexOf(NUL, start)) {
      const end = this.#hasLines ? bytes.indexOf(LF, pathEnd) : pathEnd;
      if (end < 0) break;
      this.#lastPath = this.#withoutNotice(bytes.toString("utf8", start, pathEnd));
      const dropped = this.#dropped;
      this.#dropped = 0;
      yield {
        path: this.#lastPath,
        line: this.#hasLines ? () => parseLine(bytes.subarray(pathEnd + 1, end), dropped) : undefined,
      };
      start = end + 1;
    }
    this.#pending = this.#shortened(bytes.subarray(start));
  }

  /** Of a long line that is still arriving, keeps only the excerpt and enough to see that more follows. */
  #shortened(record: Buffer): Buffer {
    const line = record.indexOf(NUL) + 1;
    if (line === 0 || record.length - line < 4 * EXCERPT_BYTES) return record;
    const { length, from } = parseHead(record.subarray(line));
    const text = record.subarray(line + length);
    const start = Math.min(from - this.#dropped, text.length);
    this.#dropped += start;
    return Buffer.concat([record.subarray(0, line + length), text.subarray(start, start + 2 * EXCERPT_BYTES)]);
  }

  /** A file that turns binary halfway gets a notice with no NUL, which so runs into the next path. */
  #withoutNotice(head: string): string {
    const notice =
      head.length > this.#lastPath.length &&
      head.startsWith(this.#lastPath) &&
      BINARY_NOTICE.exec(head.slice(this.#lastPath.length));
    return notice ? head.slice(this.#lastPath.length + notice[0].length) : head;
  }
}
