import type { OutputStream } from "../../ports/shell.js";

/** A job's output, kept within a bound, in the form that a reader gets it. */
export interface View {
  add(stream: OutputStream, bytes: Uint8Array): void;
  /** Resolves once all that was added can be read. */
  flush(): Promise<void>;
  /**
   * Calls `found` when the text has appeared since the last read or write, now or later, until the returned function is
   * called.
   */
  watch(text: string, found: () => void): () => void;
  /** Whether the text is anywhere in what is kept. */
  holds(text: string): boolean;
  /** Under a heading, in at most `max` characters. After a `glance`, `watch` still finds what it showed. */
  read(how: "glance" | "new" | "all", max: number): string;
  /** Notes a write, and returns what to send for it. */
  typed(text: string): string;
  /** No more output will come. */
  finish(): void;
}
