import { concat } from "../common/bytes.js";
import { MAX_ANSWER_CHARS } from "../common/text.js";
import type { Pen } from "./escapes.js";

/** A UTF-16 unit takes at most three bytes, so either end alone can fill an answer. */
const KEPT_BYTES = MAX_ANSWER_CHARS * 3;
/** Below this, a loop is quicker than making a view to copy from. */
const SHORT_BYTES = 32;

export function copyBytes(from: Uint8Array, start: number, end: number, to: Uint8Array, at: number): void {
  if (end - start > SHORT_BYTES) to.set(from.subarray(start, end), at);
  else for (let index = start; index < end; index++) to[at + index - start] = from[index] ?? 0;
}

/** Stores grow on demand, since most output is small. */
export function withRoom(store: Uint8Array, needed: number, max: number): Uint8Array {
  if (Math.min(needed, max) <= store.length) return store;
  const grown = new Uint8Array(Math.min(needed * 2, max));
  grown.set(store);
  return grown;
}

/** Keeps the start and the end of a stream in constant memory. */
export class KeptEnds implements Pen {
  /** The head, then a ring for the tail. */
  #store: Uint8Array = new Uint8Array(0);
  total = 0;

  write(bytes: Uint8Array, start: number, end: number): void {
    this.#store = withRoom(this.#store, this.total + end - start, 2 * KEPT_BYTES);
    for (let from = start; from < end;) {
      const at = this.#nextIndex;
      const size = Math.min(end - from, 2 * KEPT_BYTES - at);
      copyBytes(bytes, from, from + size, this.#store, at);
      this.total += size;
      from += size;
    }
  }

  /** What was kept, in order. Past the store's size its middle is a seam, which no answer is long enough to reach. */
  bytes(): Uint8Array {
    const store = this.#store;
    if (this.total <= 2 * KEPT_BYTES) return store.subarray(0, this.total);
    const at = this.#nextIndex;
    return concat([store.subarray(0, KEPT_BYTES), store.subarray(at), store.subarray(KEPT_BYTES, at)]);
  }

  get #nextIndex(): number {
    return this.total < KEPT_BYTES ? this.total : KEPT_BYTES + (this.total % KEPT_BYTES);
  }
}
