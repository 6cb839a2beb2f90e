import type { FoundLine } from "../../../ports/search.js";

const NUL = 0;
const LF = 10;
const CR = 13;
const COLON = 58;
const CUT_MARK = Buffer.from(" [... omitted end of long line]");
/** Far above a path and a shortened line. Only a line made of one endless character could reach it. */
const MAX_RECORD_BYTES = 1024 * 1024;
const BINARY_NOTICE = /^: (?:WARNING: stopped searching binary file|binary file matches)[^\n]*\n/;

export interface OutputRecord {
  readonly path: string;
  /** Parsed only if the file turns out to be wanted. Absent in a list of names. */
  line?(): FoundLine;
}

function parseLine(record: Buffer): FoundLine {
  const digits = record.findIndex((byte) => byte < 48 || byte > 57);
  const text = record.subarray(digits + 1, record.at(-1) === CR ? -1 : undefined);
  const cut = text.subarray(-CUT_MARK.length).equals(CUT_MARK);
  return {
    number: Number(record.toString("latin1", 0, digits)),
    matches: record[digits] === COLON,
    cut,
    bytes: Buffer.from(cut ? text.subarray(0, -CUT_MARK.length) : text),
  };
}

/**
 * Reads what `rg --null` prints: `path NUL`, then for a search `number`, `:` or `-`, and the line.
 * A path may hold line breaks.
 */
export class RipgrepOutput {
  readonly #hasLines: boolean;
  #pending: Buffer = Buffer.alloc(0);
  #lastPath = "";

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
      yield {
        path: this.#lastPath,
        line: this.#hasLines ? () => parseLine(bytes.subarray(pathEnd + 1, end)) : undefined,
      };
      start = end + 1;
    }
    this.#pending = bytes.subarray(start);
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
