import { Failure } from "../../ports/failure.js";

/** Enter and Ctrl+D hand a line over; Ctrl+C and Ctrl+U throw it away. */
const LINE_END = /[\r\n\u0003\u0004\u0015]/;

/** Keeps a terminal from dropping the end of a typed line in silence. */
export class LongLines {
  /** What earlier writes left on the line. */
  #openBytes = 0;

  /** Throws if a line would be cut. Returns a warning if one may be. */
  check(text: string, maxLineBytes: number, readsLines: boolean | undefined): string[] {
    const encoder = new TextEncoder();
    const sizes = text.split(LINE_END).map((line, at) => encoder.encode(line).length + (at > 0 ? 0 : this.#openBytes));
    const last = sizes.findLastIndex((size) => size > maxLineBytes);
    const limit = `A terminal cuts a line at ${maxLineBytes} bytes while a program reads whole lines`;
    if (last >= 0 && readsLines)
      throw new Failure(
        `${limit}, as this one does now, and a line would have ${sizes[last]}. Nothing was written. ` +
          "Put the text in a file, use a job without a terminal, or end each shorter piece of the line with \\u0004.",
      );
    // A program that reads keys has taken a long open line, and the terminal holds none of it.
    this.#openBytes = last === sizes.length - 1 && readsLines === false ? 0 : (sizes.at(-1) ?? 0);
    // An earlier line may start another program, which then gets the long one.
    const isSafe = last < 0 || (last === 0 && readsLines === false);
    return isSafe ? [] : [`${limit}. One line had ${sizes[last]}, so check that it arrived whole.`];
  }
}
