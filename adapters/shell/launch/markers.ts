const SEPARATOR = "\u001e";
export const CODE_DIGITS = 3;
const NOTHING: Buffer = Buffer.alloc(0);
/** Enough of a profile's output to show why it failed. */
const MAX_CHATTER_BYTES = 16 * 1024;

/** Finds one marker in a stream, even when it is split between chunks. */
export class MarkerSearch {
  readonly #marker: Buffer;
  #held = NOTHING;

  /** Arguments and scripts spell the separator as an escape, so `ps` or a trace never prints a real marker. */
  constructor(name: string) {
    this.#marker = Buffer.from(SEPARATOR + name + SEPARATOR);
  }

  /** The bytes known to precede the marker and, once it is found, those that follow it. */
  feed(chunk: Buffer): { before: Buffer; after?: Buffer } {
    const bytes = this.#held.length > 0 ? Buffer.concat([this.flush(), chunk]) : chunk;
    const at = bytes.indexOf(this.#marker);
    if (at >= 0) return { before: bytes.subarray(0, at), after: bytes.subarray(at + this.#marker.length) };
    const end = bytes.subarray(1 - this.#marker.length);
    const start = end.lastIndexOf(SEPARATOR);
    if (start < 0 || !end.subarray(start).equals(this.#marker.subarray(0, end.length - start)))
      return { before: bytes };
    this.#held = Buffer.from(end.subarray(start));
    return { before: bytes.subarray(0, bytes.length - this.#held.length) };
  }

  /** What was held back as the possible start of a marker. */
  flush(): Buffer {
    const held = this.#held;
    this.#held = NOTHING;
    return held;
  }
}

/** Keeps back what a profile prints before the marker that starts the command. */
export class ChatterFilter {
  readonly #search: MarkerSearch;
  readonly #deliver: (bytes: Buffer) => void;
  #chatter = NOTHING;
  began = false;

  constructor(marker: string, deliver: (bytes: Buffer) => void) {
    this.#search = new MarkerSearch(marker);
    this.#deliver = deliver;
  }

  feed(chunk: Buffer): void {
    if (this.began) return this.#deliver(chunk);
    const { before, after } = this.#search.feed(chunk);
    this.#chatter = Buffer.concat([this.#chatter, before]).subarray(-MAX_CHATTER_BYTES);
    if (!after) return;
    this.began = true;
    this.#deliver(after);
  }

  /** For a stream that will carry no marker: all of it counts as the command's. */
  begin(): void {
    if (this.began) return;
    this.began = true;
    this.#deliver(Buffer.concat([this.#chatter, this.#search.flush()]));
  }

  /** Delivers the profile's output after all, to explain why the command never began. */
  reveal(): void {
    this.#deliver(this.#chatter);
  }
}

/**
 * Takes out the marker that ends a command, and the exit code after it. What a background child prints later passes
 * through.
 */
export class EndFilter {
  readonly code: Promise<number>;
  readonly #search: MarkerSearch;
  readonly #deliver: (bytes: Buffer) => void;
  readonly #codeDigits: number;
  #report!: (code: number) => void;
  #digits: string | undefined;

  /** Without `withCode`, only the marker is taken out, and `code` never resolves. */
  constructor(marker: string, deliver: (bytes: Buffer) => void, withCode = true) {
    this.#search = new MarkerSearch(marker);
    this.#deliver = deliver;
    this.#codeDigits = withCode ? CODE_DIGITS : 0;
    this.code = new Promise((resolve) => (this.#report = resolve));
  }

  feed(chunk: Buffer): void {
    let rest: Buffer | undefined = chunk;
    if (this.#digits === undefined) {
      const { before, after } = this.#search.feed(chunk);
      this.#deliver(before);
      rest = after;
    }
    if (!rest) return;
    const missing = this.#codeDigits - (this.#digits ??= "").length;
    this.#digits += rest.toString("latin1", 0, missing);
    if (this.#digits.length === CODE_DIGITS) this.#report(Number(this.#digits));
    if (rest.length > missing) this.#deliver(rest.subarray(missing));
  }

  /** Call at the end of the stream. */
  flush(): void {
    this.#deliver(this.#search.flush());
  }
}
