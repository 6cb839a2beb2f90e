import { concat } from "../common/bytes.js";
import type { Pen } from "./escapes.js";
import { copyBytes, KeptEnds, withRoom } from "./kept-ends.js";

/** How far back the cursor can always go: a tall screen's worth. */
const REACH_BYTES = 16 * 1024;
const MAX_STEPS = 1000;
/** How many bytes the cursor may search for each one written. Real redraws need less; endless jumps would stall us. */
const EFFORT_PER_BYTE = 200;
const MAX_EFFORT = 1_000_000;
const [LINE_FEED, SPACE] = [0x0a, 0x20];
const NEW_LINE = Uint8Array.of(LINE_FEED);
const SPACES = new Uint8Array(MAX_STEPS).fill(SPACE);

const continuesCharacter = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/**
 * Output as a terminal of endless width would leave it. A terminal emulator is a hundred times too slow for a flood,
 * so this edits the last bytes in place and decodes nothing. Every character counts as one column.
 */
export class Drawing implements Pen {
  readonly #settled = new KeptEnds();
  /** The end of the output, which can still be drawn over. */
  #open: Uint8Array = new Uint8Array(0);
  #length = 0;
  #cursor = 0;
  /** How many columns the cursor stands past the end of its line. */
  #beyond = 0;
  #effortLeft = MAX_EFFORT;
  /** Whether any text was replaced or erased. */
  isOverdrawn = false;

  get total(): number {
    return this.#settled.total + this.#length;
  }

  /** The start and the end, without the blanks that an erased frame leaves after the cursor. */
  bytes(): Uint8Array {
    let end = this.#length;
    while (end > this.#cursor && (this.#open[end - 1] === SPACE || this.#open[end - 1] === LINE_FEED)) end--;
    return concat([this.#settled.bytes(), this.#open.subarray(0, end)]);
  }

  /** Puts all that is drawn out of the cursor's reach. */
  settle(): void {
    if (this.#cursor < this.#length) this.#startLastLine();
    this.#settleUpTo(this.#length);
    this.#beyond = 0;
    this.#effortLeft = Math.max(0, this.#effortLeft);
  }

  write(bytes: Uint8Array, start: number, end: number): void {
    this.#effortLeft = Math.min(MAX_EFFORT, this.#effortLeft + (end - start) * EFFORT_PER_BYTE);
    let at = start;
    if (this.#beyond > 0 && bytes[at] !== LINE_FEED) this.#replace(this.#cursor, SPACES, 0, this.#beyond);
    this.#beyond = 0;
    while (at < end && this.#cursor < this.#length) at = this.#overwrite(bytes, at, Math.min(end, at + REACH_BYTES));
    if (end - at > REACH_BYTES) {
      this.#settleUpTo(this.#length);
      this.#settled.write(bytes, at, (at = end - REACH_BYTES));
    }
    if (at < end) this.#replace(this.#cursor, bytes, at, end);
  }

  control(code: string, amount: number): void {
    if (this.#effortLeft < 0) this.settle();
    const steps = Math.min(amount || 1, MAX_STEPS);
    switch (code) {
      case "A":
      case "B":
        return this.#moveTo(this.#lineAt(code === "A" ? -steps : steps), this.#column);
      case "E":
      case "F":
        return this.#moveTo(this.#lineAt(code === "F" ? -steps : steps), 0);
      case "C":
        return this.#moveTo(this.#cursor, this.#beyond + steps);
      case "D":
        return this.#moveLeft(steps);
      case "G":
        return this.#moveTo(this.#lineAt(0), steps - 1);
      case "K":
        return this.#eraseInLine(amount);
      // A pipe has no screen to clear or to find a place on, so what came before those stays.
      case "J":
        return amount === 0 ? this.#erase(this.#length) : undefined;
      case "H":
        return this.#startLastLine();
    }
  }

  /** Draws one line feed, or the text before the next one. Returns how far it got. */
  #overwrite(bytes: Uint8Array, start: number, end: number): number {
    if (bytes[start] === LINE_FEED) {
      this.#cursor = this.#lineEnd(this.#cursor);
      if (this.#cursor === this.#length) return start;
      this.#cursor++;
      return start + 1;
    }
    let at = start;
    let columns = 0;
    for (; at < end && bytes[at] !== LINE_FEED; at++) if (!continuesCharacter(bytes[at])) columns++;
    const from = this.#cursor;
    this.#moveTo(from, columns);
    const to = this.#cursor;
    for (let old = from; old < to && !this.isOverdrawn; old++)
      this.isOverdrawn = this.#open[old] !== SPACE && this.#open[old] !== bytes[start + old - from];
    this.#cursor = from;
    this.#beyond = 0;
    this.#replace(to, bytes, start, at);
    return at;
  }

  /** Replaces from the cursor up to `to` with at most `REACH_BYTES`, and leaves the cursor after them. */
  #replace(to: number, bytes: Uint8Array, start: number, end: number): void {
    const after = this.#cursor + end - start;
    this.#open = withRoom(this.#open, this.#length + after - to, 3 * REACH_BYTES);
    if (after !== to && to < this.#length) this.#open.copyWithin(after, to, this.#length);
    copyBytes(bytes, start, end, this.#open, this.#cursor);
    this.#length += after - to;
    this.#cursor = after;
    if (this.#length > 2 * REACH_BYTES) this.#settleUpTo(this.#length - REACH_BYTES);
  }

  #settleUpTo(end: number): void {
    this.#settled.write(this.#open, 0, end);
    this.#open.copyWithin(0, end, this.#length);
    this.#length -= end;
    this.#cursor = Math.max(0, this.#cursor - end);
  }

  #erase(to: number): void {
    this.isOverdrawn ||= to > this.#cursor;
    this.#replace(to, SPACES, 0, 0);
  }

  /** 0 erases from the cursor on, 1 up to the cursor, and 2 the whole line. */
  #eraseInLine(part: number): void {
    const end = this.#lineEnd(this.#cursor);
    if (part === 0) return this.#erase(end);
    const column = this.#column;
    const keepsRest = part === 1 && this.#cursor < end;
    this.#moveTo(this.#lineAt(0), 0);
    if (keepsRest) this.write(SPACES, 0, Math.min(column + 1, MAX_STEPS));
    else this.#erase(end);
    this.#moveTo(this.#lineAt(0), column);
  }

  #startLastLine(): void {
    this.#moveTo(this.#length, 0);
    if (this.#length > 0 && this.#open[this.#length - 1] !== LINE_FEED) this.write(NEW_LINE, 0, 1);
  }

  /** Puts the cursor so many columns to the right of `from`. */
  #moveTo(from: number, columns: number): void {
    let at = from;
    let left = columns;
    for (; left > 0 && at < this.#length && this.#open[at] !== LINE_FEED; left--)
      do at++;
      while (at < this.#length && continuesCharacter(this.#open[at]));
    this.#cursor = at;
    this.#beyond = Math.min(left, MAX_STEPS);
  }

  #moveLeft(columns: number): void {
    let left = columns - this.#beyond;
    this.#beyond = Math.max(0, -left);
    while (left > 0 && this.#cursor > 0 && this.#open[this.#cursor - 1] !== LINE_FEED)
      if (!continuesCharacter(this.#open[--this.#cursor])) left--;
  }

  get #column(): number {
    let column = this.#beyond;
    for (let at = this.#lineAt(0); at < this.#cursor; at++) if (!continuesCharacter(this.#open[at])) column++;
    return column;
  }

  /** Where the line starts that is so many below the cursor's, or the nearest that there is. */
  #lineAt(offset: number): number {
    let at = this.#lineStart(this.#cursor);
    for (let up = offset; up < 0 && at > 0; up++) at = this.#lineStart(at - 1);
    for (let down = offset; down > 0 && this.#lineEnd(at) < this.#length; down--) at = this.#lineEnd(at) + 1;
    return at;
  }

  #lineStart(from: number): number {
    let at = from;
    while (at > 0 && this.#open[at - 1] !== LINE_FEED) at--;
    this.#effortLeft -= from - at + 1;
    return at;
  }

  #lineEnd(from: number): number {
    let at = from;
    while (at < this.#length && this.#open[at] !== LINE_FEED) at++;
    this.#effortLeft -= at - from + 1;
    return at;
  }
}
