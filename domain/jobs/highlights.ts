import type { IBuffer } from "@xterm/headless";
import { quote, shorten } from "../common/text.js";

/** Neighbouring cells that look alike and hold words. */
interface Span {
  readonly line: number;
  text: string;
  readonly ground: string;
  readonly ink: string;
}

const PLAIN = "";
const INVERSE = "inverse";
const MAX_LISTED = 8;
const MAX_SPAN_CHARS = 60;

function commonest(weights: Iterable<readonly [string, number]>): string {
  const totals = new Map<string, number>();
  for (const [key, weight] of weights) totals.set(key, (totals.get(key) ?? 0) + weight);
  return [...totals].reduce((best, one) => (one[1] > best[1] ? one : best), [PLAIN, 0])[0];
}

/** Lines are counted as an answer shows them, so a wrapped one counts once. */
function spansOf(buffer: IBuffer, firstRow: number): { spans: Span[]; cursorLine: number } {
  const spans: Span[] = [];
  const cell = buffer.getNullCell();
  let [line, cursorLine] = [0, 0];
  for (let y = firstRow; y < buffer.length; y++) {
    const row = buffer.getLine(y);
    if (y === firstRow || !row?.isWrapped) line++;
    if (y === buffer.baseY + buffer.cursorY) cursorLine = line;
    for (let x = 0; y >= buffer.baseY && row?.getCell(x, cell); x++) {
      if (cell.getWidth() === 0) continue;
      const ground = cell.isInverse() ? INVERSE : cell.isBgDefault() ? PLAIN : `${cell.getBgColor()}`;
      const colour = cell.isFgDefault() ? PLAIN : cell.getFgColor();
      const ink = `${colour}${cell.isBold() ? "b" : ""}${cell.isUnderline() ? "u" : ""}`;
      const last = spans.at(-1);
      const text = cell.getChars() || " ";
      if (last?.line === line && last.ground === ground && last.ink === ink) last.text += text;
      else spans.push({ line, text, ground, ink });
    }
  }
  return { spans, cursorLine };
}

const hasWords = ({ text }: Span): boolean => /[\p{L}\p{N}]/u.test(text);
const keyOf = ({ line, text, ground, ink }: Span): string => [line, ground, ink, text.trim()].join("\n");

/** Joins what only its ink splits, as a menu's row with a coloured hot key. */
function byGround(spans: readonly Span[]): Span[] {
  const joined: Span[] = [];
  for (const span of spans) {
    const last = joined.at(-1);
    if (last?.line === span.line && last.ground === span.ground) last.text += span.text;
    else joined.push({ ...span, ink: PLAIN });
  }
  return joined;
}

/** Puts into words what a screen shows only by its colours and its cursor. */
export class Highlights {
  #lastLines: string[] = [];
  #lastKeys = new Set<string>();
  isCursorHidden = false;

  /** `firstRow` is the first that the answer shows. */
  notes(buffer: IBuffer, firstRow: number): string[] {
    const { spans, cursorLine } = spansOf(buffer, firstRow);
    const lines: string[] = [];
    for (const { line, text } of spans) lines[line] = (lines[line] ?? "") + text;
    const isNew = (span: Span): boolean => !this.#lastKeys.has(keyOf(span));

    // A dialog paints the whole screen, and then the ground behind most of its text is the ordinary one.
    const isPainted = commonest(spans.map(({ ground, text }) => [ground, text.length])) !== PLAIN;
    const usual = isPainted ? commonest(spans.map(({ ground, text }) => [ground, text.trim().length])) : PLAIN;
    const grounded = byGround(spans).filter((span) => span.ground !== usual && hasWords(span));
    // Coloured text is everywhere. It marks a choice if only the colour changed, or if a menu hid the cursor.
    const usualInk = isPainted ? commonest(spans.map(({ ink, text }) => [ink, text.trim().length])) : PLAIN;
    const inked = spans.filter((span) => span.ground === usual && span.ink !== usualInk && hasWords(span));
    const recoloured = inked.filter((span) => isNew(span) && this.#lastLines[span.line] === lines[span.line]);
    const isMenu = this.isCursorHidden && grounded.length === 0 && inked.length <= MAX_LISTED;
    const marked = [...grounded, ...(isMenu ? inked : recoloured)];

    // On a colourful screen, what changed is what the reader is after.
    const listed = [...marked.filter(isNew), ...marked.filter((span) => !isNew(span))]
      .slice(0, MAX_LISTED)
      .toSorted((one, other) => one.line - other.line)
      .map(({ line, text }) => `line ${line} ${quote(shorten(text.trim(), MAX_SPAN_CHARS))}`);
    if (marked.length > MAX_LISTED) listed.push(`and ${marked.length - MAX_LISTED} more`);
    this.#lastLines = lines;
    this.#lastKeys = new Set([...spans, ...grounded].map(keyOf));
    return [
      ...(listed.length > 0 ? [`[Highlighted: ${listed.join(", ")}]`] : []),
      ...(buffer.type === "alternate" && !this.isCursorHidden
        ? [`[Cursor: line ${cursorLine}, column ${buffer.cursorX + 1}]`]
        : []),
    ];
  }
}
