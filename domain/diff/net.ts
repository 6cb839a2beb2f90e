import { diffArrays } from "diff";
import { stringOfUnits } from "../common/bytes.js";
import { contains, type PathRules } from "../paths/path-rules.js";
import type { Side, Step } from "./steps.js";

/** A stretch of one file's history in which nobody else changed it. */
export interface Span {
  readonly from: string;
  readonly to: string;
  readonly before?: Side;
  readonly after?: Side;
}

interface Edit {
  readonly start: number;
  end: number;
  lines: string[];
}

/** Gathers steps, oldest first, into each file's own list. A file is followed through its moves. */
export class Tracks {
  readonly #rules: PathRules;
  readonly #byPath = new Map<string, Step[]>();
  readonly #movedFolders: Step[][] = [];

  constructor(rules: PathRules) {
    this.#rules = rules;
  }

  add(step: Step): void {
    const { path, to, change, before, after } = step;
    if (to !== undefined && before?.kind === "folder") return this.#moveFolder(step, to);
    // A file that takes the place of a removed one is that file's next version.
    if (to !== undefined && this.#byPath.has(to)) {
      this.add({ change, path, before });
      return this.add({ change, path: to, after });
    }
    const steps = this.#byPath.get(path) ?? [];
    steps.push(step);
    this.#byPath.delete(path);
    this.#byPath.set(to ?? path, steps);
  }

  sorted(): Step[][] {
    return [...this.#movedFolders, ...[...this.#byPath].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, steps]) => steps)];
  }

  /** The move gets one line, and what changed inside is shown under its present name. */
  #moveFolder(move: Step, target: string): void {
    const inside = (path: string): boolean => contains(this.#rules, move.path, path);
    const renamed = (path: string): string => (inside(path) ? target + path.slice(move.path.length) : path);
    this.#movedFolders.push([move]);
    for (const [path, steps] of [...this.#byPath].filter(([each]) => inside(each))) {
      this.#byPath.delete(path);
      for (const step of steps) this.add({ ...step, path: renamed(step.path), to: step.to && renamed(step.to) });
    }
  }
}

/** False where it can't be told. */
export async function sameContent(a: Side | undefined, b: Side | undefined): Promise<boolean> {
  if (a === b || !a || !b) return a === b;
  if (a.kind !== b.kind) return false;
  if (a.hash !== undefined && b.hash !== undefined) return a.hash === b.hash;
  const [one, other] = [await a.load(), await b.load()];
  if (typeof one === "string" || typeof other === "string") return false;
  let same = 0;
  while (same < one.length && one[same] === other[same]) same++;
  return same === one.length && same === other.length;
}

async function linesOf(side: Side | undefined): Promise<string[] | undefined> {
  const content = side?.kind === "file" ? await side.load() : "lost";
  return typeof content === "string" ? undefined : stringOfUnits(content).split(/(?<=\n)/);
}

function editsBetween(base: string[], changed: string[], timeout: number): Edit[] | undefined {
  const parts = diffArrays(base, changed, { timeout });
  const edits: Edit[] = [];
  let line = 0;
  for (const { added, removed, value } of parts ?? []) {
    if ((added || removed) && edits.at(-1)?.end !== line) edits.push({ start: line, end: line, lines: [] });
    const edit = edits.at(-1);
    if (!added) line += value.length;
    if (edit && removed) edit.end = line;
    if (edit && added) edit.lines = value;
  }
  return parts && edits;
}

/** The span's start with somebody else's later edit made in it too, unless both touch the same lines. */
async function withTheirEdit(span: Span, theirs: Side | undefined, timeout: number): Promise<Side | undefined> {
  const [start, base, edited] = await Promise.all([span.before, span.after, theirs].map(linesOf));
  if (!start || !base || !edited) return undefined;
  const [back, forth] = [editsBetween(base, start, timeout), editsBetween(base, edited, timeout)];
  if (!back || !forth) return undefined;
  let [text, line, previous] = ["", 0, -1];
  for (const edit of [...back, ...forth].sort((a, b) => a.start - b.start)) {
    if (edit.start < line || edit.start === previous) return undefined;
    text += base.slice(line, edit.start).join("") + edit.lines.join("");
    [line, previous] = [edit.end, edit.start];
  }
  const bytes = Uint8Array.from(text + base.slice(line).join(""), (unit) => unit.charCodeAt(0));
  return { kind: "file", load: async () => bytes };
}

const withMode = (side: Side | undefined, mode: number | undefined): Side | undefined => side && { ...side, mode };

/**
 * One span for the whole track, which leaves out what others did in between.
 * Where that can't be taken apart from the track's own work, a new span starts.
 */
export async function netSpans(
  steps: readonly Step[],
  timeout: () => number,
): Promise<{ spans: Span[]; interleaved: boolean }> {
  const spans: Span[] = [];
  let interleaved = false;
  for (const { path, to = path, before, after } of steps) {
    const last = spans.at(-1);
    const follows = last && (await sameContent(last.after, before));
    const start = follows ? last.before : last && (await withTheirEdit(last, before, timeout()));
    interleaved ||= last !== undefined && !follows;
    if (!last || (!follows && !start)) {
      spans.push({ from: path, to, before, after });
      continue;
    }
    // A mode that somebody else set in between goes on both sides, or on neither.
    const [was, became] = [last.before?.mode, last.after?.mode];
    const startMode = was === became ? (before?.mode ?? was) : was;
    const endMode = was !== became && before?.mode === after?.mode ? became : (after?.mode ?? became);
    const [first, final] = [withMode(start, startMode), withMode(after, endMode)];
    spans[spans.length - 1] = { from: last.from, to, before: first, after: final };
  }
  return { spans, interleaved };
}
