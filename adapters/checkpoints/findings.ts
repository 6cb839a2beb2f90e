import { rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { ChangedEntry, EntryState, Scan, Uncovered, WhyUncovered } from "../../ports/checkpoints.js";
import { hashOf, Pack } from "./pack.js";
import { type Difference, isSame, type Seen } from "./tree.js";

const MAX_LISTED = 500;

function* upwards(path: string): Generator<string> {
  for (let here = path, last = ""; here !== last; last = here, here = dirname(here)) yield here;
}

function exceptedBy(except: readonly string[]): (difference: Difference) => boolean {
  if (except.length === 0) return () => false;
  const [paths, parents] = [new Set(except), new Set(except.flatMap((path) => [...upwards(path)]))];
  return ({ path, before, after }) =>
    ((!before || !after) && parents.has(path)) || [...upwards(path)].some((above) => paths.has(above));
}

const unlessIgnored = (seen: Seen | undefined): Seen | undefined =>
  seen?.kind === "skipped" && seen.summary === "ignored" ? undefined : seen;

/** Undo needs what was there. Where nothing was, it needs what it would remove. */
function whyUncovered({ before, after }: Difference): WhyUncovered | undefined {
  if (before?.kind === "skipped" || after?.kind === "skipped") return "skipped";
  const needed = before ?? after;
  return needed?.kind === "file" ? needed.unsaved : undefined;
}

/** An older file that no place in the project has lost came from outside it, or from a folder that is skipped. */
export function markMovedIn(all: readonly Difference[], older: ReadonlySet<Seen>): readonly Difference[] {
  if (older.size === 0) return all;
  const lost = new Set(all.map(({ before }) => before?.ino));
  return all.map((one) =>
    one.after && older.has(one.after) && !lost.has(one.after.ino) ? { ...one, movedIn: true } : one,
  );
}

/** Sorts a walk's differences into those that can be undone and those that can only be named. */
export function sortOut(all: readonly Difference[], except: readonly string[]): { covered: Difference[]; scan: Scan } {
  const covered: Difference[] = [];
  const uncovered: Uncovered[] = [];
  const isExcepted = exceptedBy(except);
  for (const { path, before, after, movedIn } of all) {
    const difference = { path, movedIn, before: unlessIgnored(before), after: unlessIgnored(after) };
    if (isSame(difference.before, difference.after) || isExcepted(difference)) continue;
    const why = whyUncovered(difference);
    if (why) uncovered.push({ path, why });
    else covered.push(difference);
  }
  covered.sort((a, b) => (a.path < b.path ? -1 : 1));
  const changed = covered
    .slice(0, MAX_LISTED)
    .map(({ path, before, after }) => ({ path, how: !before ? "created" : !after ? "deleted" : "changed" }) as const);
  const scan = {
    count: covered.length,
    changed,
    uncoveredCount: uncovered.length,
    uncovered: uncovered.slice(0, MAX_LISTED),
  };
  return { covered, scan };
}

/** Writes `<stem>.files` and `<stem>.entries`, which need nothing of the store afterwards. Gives their size. */
export function keep(differences: readonly Difference[], from: Pack, stem: string): number {
  const [contents, list] = [new Pack(`${stem}.files`), `${stem}.entries`];
  const offsets = new Map<string, number>();
  const stateOf = (seen: Seen | undefined, movedIn?: boolean): EntryState | undefined => {
    if (!seen || seen.kind === "skipped") return undefined;
    if (seen.kind === "link") return { kind: "link", target: seen.target };
    const mode = seen.mode & 0o7777;
    if (seen.kind === "folder") return { kind: "folder", mode };
    const { size, hash, offset } = seen;
    if (hash === undefined || offset === undefined) return { kind: "file", mode, size };
    if (!offsets.has(hash)) {
      const bytes = from.read(offset, size);
      if (hashOf(bytes) !== hash) throw new Error("the store was damaged");
      offsets.set(hash, contents.add(bytes));
    }
    return { kind: "file", mode, size, hash, offset: offsets.get(hash), movedIn };
  };
  try {
    const lines = differences.map(({ path, before, after, movedIn }) =>
      JSON.stringify({ path, before: stateOf(before), after: stateOf(after, movedIn) } satisfies ChangedEntry),
    );
    contents.flush();
    const text = `${lines.join("\n")}\n`;
    writeFileSync(list, text, { mode: 0o600, flush: true });
    return contents.size + text.length;
  } catch (error) {
    for (const file of [contents.path, list]) rmSync(file, { force: true });
    throw error;
  } finally {
    contents.close();
  }
}
