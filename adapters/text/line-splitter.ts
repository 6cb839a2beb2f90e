const NEWLINE = 0x0a;

/** Cuts a byte stream into lines. A line over the limit is not kept, and comes out as undefined. */
export class LineSplitter {
  readonly #maxBytes: number;
  #pieces: Buffer[] = [];
  #size = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  *push(chunk: Buffer): Generator<string | undefined> {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; start = end + 1, end = chunk.indexOf(NEWLINE, start)) {
      this.#add(chunk.subarray(start, end));
      yield this.#take();
    }
    this.#add(chunk.subarray(start));
  }

  /** The last line, if no line break followed it. */
  *end(): Generator<string | undefined> {
    if (this.#size > 0) yield this.#take();
  }

  #add(piece: Buffer): void {
    this.#size += piece.length;
    if (this.#size > this.#maxBytes) this.#pieces = [];
    else if (piece.length > 0) this.#pieces.push(piece);
  }

  #take(): string | undefined {
    const line = this.#size > this.#maxBytes ? undefined : Buffer.concat(this.#pieces).toString().trim();
    this.#pieces = [];
    this.#size = 0;
    return line;
  }
}
