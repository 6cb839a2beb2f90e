import { headOf } from "../common/text.js";

export const MAX_LINE_CHARS = 32_000;

const TO_FIRST_COLUMN = /\u001b\[[01]?G/;
// Each ending is optional, so that a sequence which was cut off goes too.
const ESCAPE = /(?:\u001b\[|\u009b)[0-?]*[ -/]*[@-~]?|\u001b[\]PX^_][^\u0007\u001b]*|\u001b[ -/]*[0-~]?/g;
const CONTROL = /[\u0000-\u0008\u000a-\u001f\u007f-\u009f\u2028-\u202e\u2066-\u2069\ufeff]/g;

const plain = (raw: string): string => raw.replace(ESCAPE, "").replace(CONTROL, "").trimEnd();

/**
 * Turns a program's output, however it is cut up, into whole lines without escapes.
 * A redrawn line counts as its last drawing.
 */
export class PlainLines {
  readonly #decoder = new TextDecoder();
  readonly #emit: (line: string) => void;
  #raw = "";
  #cutChars = 0;
  #drawn = "";

  constructor(emit: (line: string) => void) {
    this.#emit = emit;
  }

  write(output: Uint8Array | string): void {
    const decoded = typeof output === "string" ? output : this.#decoder.decode(output, { stream: true });
    for (const piece of decoded.split(/([\r\n])/)) {
      if (piece === "\n") this.#endLine();
      else if (piece === "\r") this.#endDrawing();
      else this.#append(piece);
    }
  }

  end(): void {
    this.#append(this.#decoder.decode());
    this.#endDrawing();
    if (this.#drawn !== "") this.#endLine();
  }

  #append(piece: string): void {
    const kept = this.#cutChars > 0 ? "" : headOf(piece, MAX_LINE_CHARS - this.#raw.length);
    this.#raw += kept;
    this.#cutChars += piece.length - kept.length;
  }

  #endDrawing(): void {
    const shown = this.#raw.split(TO_FIRST_COLUMN).map(plain).findLast(Boolean) ?? "";
    this.#drawn = this.#cutChars > 0 ? `${shown} [${this.#cutChars} more characters were cut]` : shown || this.#drawn;
    this.#raw = "";
    this.#cutChars = 0;
  }

  #endLine(): void {
    this.#endDrawing();
    this.#emit(this.#drawn);
    this.#drawn = "";
  }
}
