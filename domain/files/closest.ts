import { shorten } from "../common/text.js";
import { CHARS_PER_STEP, type Pace } from "./pace.js";

const TABLE_SIZE = 1 << 16;
const MIN_LIKENESS = 0.4;
const MAX_SHOWN_CHARS = 2000;

/**
 * Calls `visit` with a hash of every three characters in a row of one line, white space and case aside.
 * Returns where the next line starts.
 */
function eachTriple(text: string, start: number, visit: (hash: number) => void): number {
  let first = 0;
  let second = 0;
  for (let index = start; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit === 10) return index + 1;
    const third = unit | 32;
    if (third === 32 || unit === 9) continue;
    visit((first * 1681 + second * 41 + third) % TABLE_SIZE);
    first = second;
    second = third;
  }
  return text.length + 1;
}

/** Long lines are shown from a little before the first piece of `wanted` that they hold only once, or else at all. */
function aroundLikest(lines: string, wanted: string): string {
  if (lines.length <= MAX_SHOWN_CHARS) return lines;
  const pieces = wanted.slice(0, 200).match(/[^]{1,8}/g) ?? [];
  const held = pieces.filter((piece) => lines.includes(piece));
  const anchor = held.find((piece) => lines.indexOf(piece) === lines.lastIndexOf(piece)) ?? held[0] ?? "";
  const start = lines.indexOf(anchor) - 300;
  return shorten(start > 0 ? `…${lines.slice(start)}` : lines, MAX_SHOWN_CHARS);
}

/** The run of lines most like `wanted`, in one pass over the text. Both have LF line ends. */
export async function closestLines(
  text: string,
  wanted: string,
  pace: Pace,
): Promise<{ line: number; text: string } | undefined> {
  const trimmed = wanted.replace(/^\n+|\n$/g, "");
  // How many more of each triple the wanted text has than the lines in the window.
  const lacking = new Int32Array(TABLE_SIZE);
  let [wantedSize, size, shared] = [0, 0, 0];
  const want = (hash: number): void => {
    wantedSize++;
    lacking[hash] = (lacking[hash] as number) + 1;
  };
  const enter = (hash: number): void => {
    size++;
    if ((lacking[hash] = (lacking[hash] as number) - 1) >= 0) shared++;
  };
  const leave = (hash: number): void => {
    size--;
    if ((lacking[hash] = (lacking[hash] as number) + 1) > 0) shared--;
  };
  let height = 0;
  for (let at = 0; at <= trimmed.length; height++) at = eachTriple(trimmed, at, want);

  let best = { likeness: MIN_LIKENESS, line: 0, start: 0, end: 0 };
  for (let lines = 1, start = 0, end = 0, pacedAt = 0; end <= text.length; lines++) {
    end = eachTriple(text, end, enter);
    if (lines > height) start = eachTriple(text, start, leave);
    // What is missing counts for more than what is extra, since the wanted text may be a part of a line.
    const likeness = shared / (wantedSize + Math.min(size - shared, wantedSize * 3) * 0.2);
    if (likeness > best.likeness) best = { likeness, line: Math.max(1, lines - height + 1), start, end };
    if (end - pacedAt < CHARS_PER_STEP) continue;
    pacedAt = end;
    await pace();
  }
  return best.line === 0
    ? undefined
    : { line: best.line, text: aroundLikest(text.slice(best.start, best.end - 1), trimmed) };
}
