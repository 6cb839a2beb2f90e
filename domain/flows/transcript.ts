import { tailOf } from "../common/text.js";

export const MAX_KEPT_LINES = 200_000;
export const MAX_KEPT_CHARS = 16_000_000;

/** A flow's lines. Each reader gets them from the first, at its own pace. */
export class Transcript {
  /** By line number. */
  readonly #kept = new Map<number, string>();
  readonly #waiting = new Set<() => void>();
  #count = 0;
  #keptChars = 0;
  #closed = false;

  get count(): number {
    return this.#count;
  }

  add(line: string): void {
    this.#kept.set(this.#count++, line);
    this.#keptChars += line.length;
    while (this.#kept.size > MAX_KEPT_LINES || this.#keptChars > MAX_KEPT_CHARS) {
      const oldest = this.#firstKept;
      this.#keptChars -= this.#kept.get(oldest)?.length ?? 0;
      this.#kept.delete(oldest);
    }
    this.#wake();
  }

  close(): void {
    this.#closed = true;
    this.#wake();
  }

  /** The last lines that fit both bounds. A last line that is too long by itself keeps its end. */
  tail(maxLines: number, maxChars: number): string[] {
    const lines: string[] = [];
    let room = maxChars;
    for (let at = this.#count - 1; at >= this.#firstKept && lines.length < maxLines; at--) {
      const line = this.#kept.get(at) ?? "";
      if (line.length >= room) return lines.length > 0 ? lines.reverse() : [`…${tailOf(line, room - 1)}`];
      lines.push(line);
      room -= line.length + 1;
    }
    return lines.reverse();
  }

  /** Ends after the last line, or when `until` fires. */
  async *read(until?: AbortSignal): AsyncGenerator<string, void, void> {
    const wake = (): void => this.#wake();
    until?.addEventListener("abort", wake, { once: true });
    for (let next = 0; !until?.aborted;) {
      const missed = this.#firstKept - next;
      if (missed > 0) {
        next += missed;
        yield `[${missed} lines were skipped: this watcher was too far behind]`;
      } else if (next < this.#count) yield this.#kept.get(next++) ?? "";
      else if (this.#closed) return;
      else await new Promise<void>((resolve) => this.#waiting.add(resolve));
    }
  }

  get #firstKept(): number {
    return this.#count - this.#kept.size;
  }

  #wake(): void {
    for (const resolve of this.#waiting) resolve();
    this.#waiting.clear();
  }
}
