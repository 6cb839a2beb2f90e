import { type StructuredPatch, structuredPatch } from "diff";
import { headOf, shorten } from "../common/text.js";
import { wellFormed } from "./encoding.js";
import { commonEnds, lineNumbers } from "./positions.js";

const CONTEXT_LINES = 2;
const MAX_LINE_CHARS = 300;
/** Bounds on the work, since comparing blocks the agent. */
const MAX_COMPARED_CHARS = 4_000_000;
const MAX_COMPARED_LINES = 100_000;
const MAX_CHANGED_LINES = 1000;
const MAX_LINE_COMPARISONS = 20_000_000;

/** A long line is shown around where it first differs from its counterpart. */
function focused(line: string, counterpart: string | undefined): string {
  const start =
    line.length > MAX_LINE_CHARS && counterpart !== undefined
      ? commonEnds(line.slice(1), counterpart.slice(1)).head - MAX_LINE_CHARS / 3
      : 0;
  return wellFormed(shorten(start > 0 ? `${line[0]}…${line.slice(start + 1)}` : line, MAX_LINE_CHARS));
}

function hunkLines(lines: readonly string[]): string[] {
  const counterparts: Record<string, Iterator<string, undefined>> = {
    "-": lines.filter((line) => line.startsWith("+")).values(),
    "+": lines.filter((line) => line.startsWith("-")).values(),
  };
  return lines.map((line) => focused(line, counterparts[line.charAt(0)]?.next().value));
}

/** Undefined when it would take too long: at worst, each changed line is one more pass over the text. */
function compare(old: string, changed: string): StructuredPatch | undefined {
  if (old.length + changed.length > MAX_COMPARED_CHARS) return undefined;
  const lines = Math.max(...[old, changed].flatMap((text) => lineNumbers(text, [text.length])));
  if (lines > MAX_COMPARED_LINES) return undefined;
  return structuredPatch("", "", old, changed, "", "", {
    context: CONTEXT_LINES,
    maxEditLength: Math.min(MAX_CHANGED_LINES, MAX_LINE_COMPARISONS / lines),
  });
}

/** A unified diff of two texts with LF line ends. Only the stretch in which they differ is compared. */
export function shortDiff(before: string, after: string, maxChars: number): string {
  const { head, tail } = commonEnds(before, after);
  let [start, end] = [head + 1, before.length - tail];
  for (let lines = 0; lines <= CONTEXT_LINES; lines++) {
    start = start < 2 ? 0 : before.lastIndexOf("\n", start - 2) + 1;
    end = before.indexOf("\n", end) + 1 || before.length;
  }
  const [firstLine = 1, firstChange = 1] = lineNumbers(before, [start, head]);
  const patch = compare(before.slice(start, end), after.slice(start, after.length - (before.length - end)));
  if (!patch)
    return `The diff is too large to show. The first change is at line ${firstChange}; read_file shows the result.`;

  const diff = patch.hunks
    .flatMap((hunk) => [
      `@@ -${hunk.oldStart + firstLine - 1},${hunk.oldLines} +${hunk.newStart + firstLine - 1},${hunk.newLines} @@`,
      ...hunkLines(hunk.lines),
    ])
    .join("\n");
  return diff.length <= maxChars
    ? diff
    : `${headOf(diff, diff.lastIndexOf("\n", maxChars))}\n[The rest of the diff is left out. ` +
        "read_file shows the result.]";
}
