import { MAX_WHOLE_BYTES } from "../calls/whole.js";
import { concat } from "../common/bytes.js";

/** Keeps a stream as it was written, for a program to parse. */
export class WholeOutput {
  readonly #chunks: Uint8Array[] = [];
  #size = 0;

  add(bytes: Uint8Array): void {
    if ((this.#size += bytes.length) <= MAX_WHOLE_BYTES) this.#chunks.push(new Uint8Array(bytes));
  }

  /** Undefined past the limit. */
  text(): string | undefined {
    return this.#size > MAX_WHOLE_BYTES ? undefined : new TextDecoder().decode(concat(this.#chunks));
  }
}
