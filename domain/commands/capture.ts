import { headOf, MAX_ANSWER_CHARS, tailOf } from "../common/text.js";

/** A UTF-16 unit takes at most three bytes, so either end alone can fill an answer. */
const KEPT_BYTES = MAX_ANSWER_CHARS * 3;

const decode = (bytes: Uint8Array): string => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);

/** As much of the start as fits. It ends with a whole line, unless the first is already too long. */
function leadingLines(text: string, max: number): string {
  const head = headOf(text, max);
  return head === text ? head : head.slice(0, head.lastIndexOf("\n") + 1) || head;
}

/** As much of the end as fits. It starts with a whole line, unless the last is already too long. */
export function trailingLines(text: string, max: number): string {
  const tail = tailOf(text, max);
  if (tail === text || text[text.length - tail.length - 1] === "\n") return tail;
  return tail.slice(tail.indexOf("\n") + 1) || tail;
}

/** Keeps the start and the end of one stream in constant memory, and decodes nothing until asked. */
export class Capture {
  /** The head, then a ring for the tail. It grows on demand, since most output is small. */
  #store = new Uint8Array(0);
  #total = 0;

  add(bytes: Uint8Array): void {
    const needed = Math.min(this.#total + bytes.length, 2 * KEPT_BYTES);
    if (needed > this.#store.length) {
      const grown = new Uint8Array(Math.min(needed * 2, 2 * KEPT_BYTES));
      grown.set(this.#store);
      this.#store = grown;
    }
    for (let rest = bytes; rest.length > 0;) {
      const at = this.#nextIndex;
      const piece = rest.subarray(0, 2 * KEPT_BYTES - at);
      this.#store.set(piece, at);
      this.#total += piece.length;
      rest = rest.subarray(piece.length);
    }
  }

  /** What was kept, in order. Past the store's size its middle is a seam, which no answer is long enough to reach. */
  kept(): string {
    if (this.#total <= 2 * KEPT_BYTES) return decode(this.#store.subarray(0, this.#total));
    const at = this.#nextIndex;
    const ordered = this.#store.slice();
    ordered.set(this.#store.subarray(at), KEPT_BYTES);
    ordered.set(this.#store.subarray(KEPT_BYTES, at), 3 * KEPT_BYTES - at);
    return decode(ordered);
  }

  get #nextIndex(): number {
    return this.#total < KEPT_BYTES ? this.#total : KEPT_BYTES + (this.#total % KEPT_BYTES);
  }

  /** At most `max` characters. A cut is stated on a line of its own. */
  text(max: number): string {
    const kept = this.kept();
    if (kept.length <= max) return kept;
    const note =
      `[… The middle of ${this.#total} bytes is cut. ` +
      "To see it all, redirect the output to a file and read that in parts. …]\n";
    const room = max - note.length - 1;
    const head = leadingLines(kept, Math.floor(room / 2));
    return `${head}${head.endsWith("\n") ? "" : "\n"}${note}${trailingLines(kept, room - head.length)}`;
  }
}

/** Both streams under their headings, in at most `max` characters. What one does not need goes to the other. */
export function sections(stdout: Capture, stderr: Capture, max: number): string {
  const room = max - 2 * "\n--- stdout ---\n".length;
  const out = stdout.text(room - stderr.text(Math.floor(room / 2)).length);
  const err = stderr.text(room - out.length);
  const section = (name: string, body: string): string =>
    /^\r?\n?$/.test(body) ? "" : `\n--- ${name} ---\n${body.replace(/\r?\n$/, "")}`;
  return section("stdout", out) + section("stderr", err);
}
