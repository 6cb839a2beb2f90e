import type { OutputStream } from "../../ports/shell.js";
import { Capture } from "../commands/capture.js";
import type { View } from "./view.js";

const HEADING = "--- output ---\n";
const ESCAPE = 0x1b;
const COLOUR = /\u001b\[[\d:;]*[A-Za-z]/g;

/** Digits, `:`, `;` and `[`: what stands between an escape and the letter that ends a colour. */
const isInsideColour = (byte = 0): boolean => (byte >= 0x30 && byte <= 0x3b) || byte === 0x5b;

/** How many bytes at the end are the start of a character. */
function unfinishedBytes(bytes: Uint8Array): number {
  for (let back = 1; back <= Math.min(3, bytes.length); back++) {
    const byte = bytes[bytes.length - back] ?? 0;
    if (byte < 0x80) return 0;
    if (byte >= 0xc0) return back < (byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2) ? back : 0;
  }
  return 0;
}

function joined(first: Uint8Array, second: Uint8Array): Uint8Array {
  if (first.length === 0) return second;
  const both = new Uint8Array(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return both;
}

/**
 * Searches a stream in linear time (Knuth, Morris and Pratt).
 * Decoding a flood to search it would cost tens of megabytes.
 * Colours inside the text are passed over, since some programs send them even to a pipe.
 */
function searchFor(wanted: Uint8Array, found: () => void): (bytes: Uint8Array) => void {
  const fallback = [0, 0];
  const advance = (from: number, byte: number | undefined): number => {
    let matched = from;
    while (matched > 0 && wanted[matched] !== byte) matched = fallback[matched] ?? 0;
    return wanted[matched] === byte ? matched + 1 : 0;
  };
  for (let length = 1; length < wanted.length; length++) fallback.push(advance(fallback[length] ?? 0, wanted[length]));
  const skipsColours = !wanted.includes(ESCAPE);
  let matched = 0;
  let inColour = false;
  return (bytes) => {
    for (let at = 0; at < bytes.length; at++) {
      if (matched === 0 && (at = bytes.indexOf(wanted[0] ?? 0, at)) < 0) return;
      if (inColour) inColour = isInsideColour(bytes[at]);
      else if (skipsColours && bytes[at] === ESCAPE) inColour = true;
      else matched = advance(matched, bytes[at]);
      if (matched === wanted.length) return found();
    }
  };
}

/** Both streams as one text, in the order they arrived. */
export class PipeView implements View {
  readonly #all = new Capture();
  #unread = new Capture();
  /** Where `watch` looks: what came after the last read or write. */
  #recent = new Capture();
  /** Held back so that the other stream never lands inside a character. */
  readonly #unfinished: Record<OutputStream, Uint8Array> = { stdout: new Uint8Array(0), stderr: new Uint8Array(0) };
  readonly #watchers = new Set<(bytes: Uint8Array) => void>();

  add(stream: OutputStream, chunk: Uint8Array): void {
    const bytes = joined(this.#unfinished[stream], chunk);
    const whole = bytes.subarray(0, bytes.length - unfinishedBytes(bytes));
    this.#unfinished[stream] = Uint8Array.from(bytes.subarray(whole.length));
    for (const capture of [this.#all, this.#unread, this.#recent]) capture.add(whole);
    for (const watcher of this.#watchers) watcher(whole);
  }

  async flush(): Promise<void> {}

  watch(text: string, found: () => void): () => void {
    const encoder = new TextEncoder();
    const watcher = searchFor(encoder.encode(text), found);
    watcher(encoder.encode(this.#recent.kept()));
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  holds(text: string): boolean {
    const kept = this.#all.kept();
    return kept.includes(text) || kept.replace(COLOUR, "").includes(text);
  }

  read(how: "glance" | "new" | "all", max: number): string {
    const body = (how === "all" ? this.#all : this.#unread).text(max - HEADING.length);
    if (how !== "glance") this.#recent = new Capture();
    this.#unread = new Capture();
    if (body === "") return how === "all" ? "No output." : "No new output.";
    return HEADING + body.replace(/\r?\n$/, "");
  }

  typed(text: string): string {
    this.#recent = new Capture();
    return text;
  }

  finish(): void {}
}
