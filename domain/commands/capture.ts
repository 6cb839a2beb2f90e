import { headOf, tailOf } from "../common/text.js";
import { Drawing } from "./drawing.js";
import { EscapeReader } from "./escapes.js";

/** Data can hold carriage returns too, as an old Mac file does, and must not vanish in silence. */
const OVERDRAWN = "[Redrawn lines are shown as they ended up.]\n";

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

/** At most `max` characters. A cut, and that text was drawn over, are each stated on a line of their own. */
export function textOf(drawing: Drawing, max: number): string {
  const kept = decode(drawing.bytes());
  const lead = drawing.isOverdrawn ? OVERDRAWN : "";
  if (lead.length + kept.length <= max) return lead + kept;
  const note =
    `[… The middle of ${drawing.total} bytes is cut. ` +
    "To see it all, redirect the output to a file and read that in parts. …]\n";
  const room = max - lead.length - note.length - 1;
  const head = leadingLines(kept, Math.floor(room / 2));
  return `${lead}${head}${head.endsWith("\n") ? "" : "\n"}${note}${trailingLines(kept, room - head.length)}`;
}

/** Keeps the start and the end of one stream as a person would see it, in constant memory. */
export class Capture {
  readonly #drawing = new Drawing();
  readonly #reader = new EscapeReader(this.#drawing);

  add(bytes: Uint8Array): void {
    this.#reader.add(bytes);
  }

  kept(): string {
    return decode(this.#drawing.bytes());
  }

  text(max: number): string {
    return textOf(this.#drawing, max);
  }
}

/** Both streams under their headings, in at most `max` characters. What one does not need goes to the other. */
export function sections(stdout: Capture, stderr: Capture, max: number): string {
  const room = max - 2 * "\n--- stdout ---\n".length;
  const out = stdout.text(room - stderr.text(Math.floor(room / 2)).length);
  const err = stderr.text(room - out.length);
  const section = (name: string, body: string): string =>
    /^\n?$/.test(body) ? "" : `\n--- ${name} ---\n${body.replace(/\n$/, "")}`;
  return section("stdout", out) + section("stderr", err);
}
