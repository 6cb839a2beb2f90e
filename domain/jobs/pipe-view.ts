import type { OutputStream } from "../../ports/shell.js";
import { textOf } from "../commands/capture.js";
import { Drawing } from "../commands/drawing.js";
import { EscapeReader, type Pen } from "../commands/escapes.js";
import { KeptEnds } from "../commands/kept-ends.js";
import { concat } from "../common/bytes.js";
import type { View } from "./view.js";

const HEADING = "--- output ---\n";

/** How many bytes at the end are the start of a character. */
function unfinishedBytes(bytes: Uint8Array): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const byte = bytes[bytes.length - back] ?? 0;
    if (byte < 0x80) return 0;
    if (byte >= 0xc0) return back < (byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2) ? back : 0;
  }
  return 0;
}

/**
 * Searches a stream in linear time (Knuth, Morris and Pratt).
 * Decoding a flood to search it would cost tens of megabytes.
 */
function searchFor(text: string, found: () => void): Pen {
  // The output comes without its control codes, so the text must lose its own.
  const plain = new KeptEnds();
  new EscapeReader(plain).add(new TextEncoder().encode(text));
  const wanted = plain.bytes();
  const fallback = [0, 0];
  const advance = (from: number, byte: number | undefined): number => {
    let matched = from;
    while (matched > 0 && wanted[matched] !== byte) matched = fallback[matched] ?? 0;
    return wanted[matched] === byte ? matched + 1 : 0;
  };
  for (let length = 1; length < wanted.length; length++) fallback.push(advance(fallback[length] ?? 0, wanted[length]));
  let matched = 0;
  return {
    write(bytes, start, end) {
      for (let at = start; at < end; at++) {
        // A native search can't be told where to stop, so it is used only when the rest is all text.
        if (matched === 0 && end === bytes.length && (at = bytes.indexOf(wanted[0] ?? 0, at)) < 0) return;
        matched = advance(matched, bytes[at]);
        if (matched === wanted.length) return found();
      }
    },
  };
}

const feed = (pen: Pen, bytes: Uint8Array): void => pen.write(bytes, 0, bytes.length);

/** Both streams as one text, in the order they arrived. */
export class PipeView implements View {
  readonly #all = new Drawing();
  #unread = new Drawing();
  /**
   * Where `watch` looks: what came after the last read or write. As sent, it has what was drawn over; as drawn, it has
   * what stood between more frames than are kept.
   */
  #recent = { sent: new KeptEnds(), drawn: new Drawing() };
  readonly #watchers = new Set<Pen>();
  readonly #pen: Pen = {
    write: (bytes, start, end) => {
      for (const drawing of this.#drawings) drawing.write(bytes, start, end);
      this.#recent.sent.write(bytes, start, end);
      for (const watcher of this.#watchers) watcher.write(bytes, start, end);
    },
    control: (code, amount) => {
      for (const drawing of this.#drawings) drawing.control(code, amount);
    },
  };
  readonly #readers = { stdout: new EscapeReader(this.#pen), stderr: new EscapeReader(this.#pen) };
  /** Held back so that the other stream never lands inside a character. */
  readonly #unfinished: Record<OutputStream, Uint8Array> = { stdout: new Uint8Array(0), stderr: new Uint8Array(0) };
  #lastStream: OutputStream = "stdout";

  get #drawings(): readonly Drawing[] {
    return [this.#all, this.#unread, this.#recent.drawn];
  }

  add(stream: OutputStream, chunk: Uint8Array): void {
    const held = this.#unfinished[stream];
    const bytes = held.length === 0 ? chunk : concat([held, chunk]);
    const whole = bytes.subarray(0, bytes.length - unfinishedBytes(bytes));
    this.#unfinished[stream] = Uint8Array.from(bytes.subarray(whole.length));
    // Two pipes keep no order between them, so one's progress must never draw over the other's warning.
    if (stream !== this.#lastStream) for (const drawing of this.#drawings) drawing.settle();
    this.#lastStream = stream;
    this.#readers[stream].add(whole);
  }

  async flush(): Promise<void> {}

  watch(text: string, found: () => void): () => void {
    feed(searchFor(text, found), this.#recent.drawn.bytes());
    const watcher = searchFor(text, found);
    feed(watcher, this.#recent.sent.bytes());
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  holds(text: string): boolean {
    let found = false;
    const search = searchFor(text, () => (found = true));
    feed(search, this.#all.bytes());
    return found;
  }

  read(how: "glance" | "new" | "all", max: number): string {
    const body = textOf(how === "all" ? this.#all : this.#unread, max - HEADING.length);
    if (how !== "glance") this.#forgetRecent();
    this.#unread = new Drawing();
    if (body === "") return how === "all" ? "No output." : "No new output.";
    return HEADING + body.replace(/\n$/, "");
  }

  typed(text: string): string {
    this.#forgetRecent();
    return text;
  }

  #forgetRecent(): void {
    this.#recent = { sent: new KeptEnds(), drawn: new Drawing() };
  }

  finish(): void {}
}
