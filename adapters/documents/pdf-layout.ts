/** A piece of text as a page draws it. `transform` leads to the page as shown, with y growing downward. */
interface Run {
  readonly str: string;
  readonly dir: string;
  readonly width: number;
  readonly height: number;
  readonly transform: readonly number[];
}

interface Piece {
  readonly text: string;
  readonly start: number;
  readonly end: number;
  readonly size: number;
}

interface Line {
  readonly angle: number;
  level: number;
  size: number;
  readonly pieces: Piece[];
}

// Distances, in font sizes.
const SAME_LINE = 0.6;
const WORD_GAP = 0.12;
const CELL_GAP = 0.9;
const PARAGRAPH_GAP = 1.9;
const RIGHT_TO_LEFT = /[\p{sc=Hebrew}\p{sc=Arabic}]/gu;
/** Fonts draw these and the ordinary characters with one glyph, and PDFs then name the wrong one. */
const KANGXI_RADICALS = /[\u2f00-\u2fdf]/g;

/** Positions are taken along and across the direction of writing, so that turned text forms lines too. */
function linesOf(runs: readonly Run[]): Line[] {
  const lines: Line[] = [];
  for (const { str, dir, width, height, transform } of runs) {
    if (str.trim() === "") continue;
    const [a = 1, b = 0, c = 0, d = 1, x = 0, y = 0] = transform;
    const angle = Math.atan2(b, a) + (dir === "ttb" ? Math.PI / 2 : 0);
    const [cos, sin, size] = [Math.cos(angle), Math.sin(angle), Math.hypot(c, d)];
    const [start, level] = [x * cos + y * sin, y * cos - x * sin];
    const piece = { text: str, start, end: start + (dir === "ttb" ? height : width), size };
    const line = lines.at(-1);
    if (
      line &&
      Math.cos(line.angle - angle) > 0.99 &&
      Math.abs(line.level - level) < SAME_LINE * Math.max(size, line.size)
    ) {
      line.pieces.push(piece);
      if (size > line.size) Object.assign(line, { level, size });
    } else lines.push({ angle, level, size, pieces: [piece] });
  }
  return lines;
}

function lineText({ pieces }: Line): string {
  const all = pieces.map(({ text }) => text).join("");
  const backward = (all.match(RIGHT_TO_LEFT)?.length ?? 0) > (all.match(/\p{L}/gu)?.length ?? 0) / 2;
  const ordered = pieces
    .map((piece) => (backward ? { ...piece, start: -piece.end, end: -piece.start } : piece))
    .sort((one, other) => one.start - other.start);
  let [text, reached] = ["", -Infinity];
  for (const [index, piece] of ordered.entries()) {
    const before = ordered[index - 1];
    // Bold type and shadows are often the same text drawn twice.
    if (before?.text === piece.text && piece.start - before.start < (before.end - before.start) / 4) continue;
    const gap = (piece.start - reached) / piece.size;
    text += (!before || gap < WORD_GAP ? "" : gap < CELL_GAP ? " " : "\t") + piece.text;
    reached = Math.max(reached, piece.end);
  }
  return text;
}

/**
 * Programs draw a column or a cell from top to bottom, so the order of drawing is kept: sorting by position would mix
 * columns. Only a block that lies wholly above an earlier one, as a late heading does, moves up.
 */
function inReadingOrder(lines: readonly Line[]): Line[] {
  const blocks: { top: number; bottom: number; angle: number; lines: Line[] }[] = [];
  for (const line of lines) {
    const block = blocks.at(-1);
    if (block?.angle === line.angle && line.level > block.bottom) {
      block.lines.push(line);
      block.bottom = line.level;
    } else blocks.push({ top: line.level - line.size, bottom: line.level, angle: line.angle, lines: [line] });
  }
  const ordered: typeof blocks = [];
  for (const block of blocks) {
    const below = ordered.findIndex(({ top, angle }) => angle === block.angle && block.bottom < top);
    ordered.splice(below < 0 ? ordered.length : below, 0, block);
  }
  return ordered.flatMap((block) => block.lines);
}

export function pageText(runs: readonly Run[]): string {
  return inReadingOrder(linesOf(runs))
    .map((line, index, lines) => {
      const gap = line.level - (lines[index - 1] ?? line).level;
      return (gap > PARAGRAPH_GAP * line.size && line.pieces.length === 1 ? "\n" : "") + lineText(line);
    })
    .join("\n")
    .replace(KANGXI_RADICALS, (radical) => radical.normalize("NFKC"))
    .replaceAll("\0", "\ufffd")
    .normalize("NFC");
}
