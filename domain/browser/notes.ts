import { shorten } from "../common/text.js";

const MAX_NOTES = 10;
const NOTE_CHARS = 800;

/** What happened in the browser since the last answer. A page can cause any number of these, so few are kept. */
export class Notes {
  readonly #kept = new Set<string>();
  #dropped = 0;

  add(note: string): void {
    const line = `Note: ${shorten(note, NOTE_CHARS).replace(/[\u0085\u2028\u2029]/g, " ")}`;
    if (this.#kept.size < MAX_NOTES) this.#kept.add(line);
    else if (!this.#kept.has(line)) this.#dropped++;
  }

  /** The message with the notes below it, each given once. */
  appendTo(message: string): string {
    const lines = [
      message,
      ...this.#kept,
      ...(this.#dropped > 0 ? [`Note: ${this.#dropped} more notes were left out.`] : []),
    ];
    this.#kept.clear();
    this.#dropped = 0;
    return lines.join("\n");
  }
}
