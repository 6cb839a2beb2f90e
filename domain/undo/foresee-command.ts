import type { ChangedEntry, EntryState } from "../../ports/checkpoints.js";
import type { Change } from "../../ports/history.js";
import { createPace } from "../files/pace.js";
import { type Forecast, type Foreseen, slice } from "./forecast.js";
import { type Chosen, sees, type Undoer } from "./request.js";
import { entriesOf } from "./selection.js";

/** One entry's way between two states. Swapping them gives the step that takes it back. */
export interface Step {
  readonly path: string;
  /** The path to ask the gate for: its own, or that of the outermost folder that comes or goes with it. */
  readonly top: string;
  readonly from?: EntryState;
  readonly to?: EntryState;
}

export interface CommandPlan {
  readonly steps: Step[];
  /** In place of steps, for a change that is made of moves. */
  readonly moves?: Change[];
  /** The entries that have steps, and their places unless they are all. */
  readonly taken: ChangedEntry[];
  readonly places: number[] | undefined;
  /** The places of the entries that stay as they are. */
  readonly left: number[];
  readonly withheld: boolean;
  readonly conflicts: string[];
  /** Folders that are not empty. */
  readonly staying: string[];
  /** The tops that the gate can judge before any step is taken. */
  readonly knownTops: string[];
}

interface Way extends Omit<Step, "top"> {
  readonly place: number;
}

/** An undo puts such a file in the trash, which is never pruned, and a redo takes it from there. */
export const isOnlyCopy = (state: EntryState | undefined): boolean =>
  state?.kind === "file" && (state.hash === undefined || state.movedIn === true);

/** Whether one state must be gone before the other can come. */
const needsRoom = ({ from, to }: Pick<Step, "from" | "to">): boolean =>
  from !== undefined &&
  (!to || (from.kind === "folder") !== (to.kind === "folder") || isOnlyCopy(from) || isOnlyCopy(to));

/** The trash record of a file that an undo of this command set aside. */
export async function asideOf({ ports, permit }: Undoer, id: string, path: string): Promise<Change | undefined> {
  for await (const change of ports.history.newestFirst(permit)) {
    if (change.id <= id) break;
    if (change.asideFor === id && change.path === path && change.undoneAt === undefined) return change;
  }
  return undefined;
}

async function matches(disk: Forecast, now: Foreseen | undefined, state: EntryState | undefined): Promise<boolean> {
  if (!now || !state || now.kind !== state.kind) return !now && !state;
  if (state.kind !== "file") return state.kind === "folder" || now.target === state.target;
  if (now.size !== state.size || (now.mode ?? state.mode) !== state.mode) return false;
  return state.hash === undefined || (await disk.hashOf(now)) === state.hash;
}

const waysOf = (entries: readonly ChangedEntry[], redo: boolean): Way[] =>
  entries.map(({ path, before, after }, place) => ({
    path,
    place,
    from: redo ? before : after,
    to: redo ? after : before,
  }));

/** Each way's `top`. A folder that stays is none, since the gate may guard something else in it, such as a `.git`. */
function topsOf(disk: Forecast, ways: readonly Way[]): Map<string, string> {
  const [tops, moving] = [new Map<string, string>(), new Map<string, string>()];
  for (const { path, from, to } of ways) {
    const top = moving.get(disk.parentOf(path)) ?? path;
    tops.set(path, top);
    if ((from?.kind === "folder") !== (to?.kind === "folder")) moving.set(path, top);
  }
  return tops;
}

/**
 * What goes is taken away from the inside out, and then what comes is put there from the outside in. `avoided` are
 * paths to leave alone. When `resuming`, a kill may have left a folder with the wrong mode.
 */
export async function foreseeCommand(
  undoer: Undoer,
  disk: Forecast,
  { change, only }: Chosen,
  { redo, resuming, avoided }: { redo: boolean; resuming: boolean; avoided: ReadonlySet<string> },
): Promise<CommandPlan> {
  const { ports, permit, signal } = undoer;
  const pace = createPace(ports.clock, signal);
  const entries = await entriesOf(undoer, change);
  const standing = redo || change.undoneAt === undefined ? undefined : new Set(change.left);
  const asked = only && new Set(only);
  const [left, taken] = [new Set<number>(), new Set<number>()];
  const [steps, opening, conflicts, staying]: [Way[], Way[], string[], string[]] = [[], [], [], []];
  let withheld = false;
  const leave = ({ place, path }: Way, list?: string[]): void => {
    left.add(place);
    list?.push(path);
  };
  const ways: Way[] = [];
  for (const way of waysOf(entries, redo)) {
    await pace();
    if (standing && !standing.has(way.place)) continue;
    const isHidden = !sees(undoer, way.path);
    withheld ||= isHidden;
    if (isHidden || (asked && !asked.has(way.place)) || avoided.has(way.path)) leave(way);
    else ways.push(way);
  }
  const known = new Set(ways.map(({ path }) => path).filter((path) => disk.isAsToday(path)));
  const take = ({ path, place }: Way, from: EntryState | undefined, to: EntryState | undefined, list = steps): void => {
    list.push({ path, place, from, to });
    taken.add(place);
  };

  for (const way of ways.filter(needsRoom).reverse()) {
    await pace();
    const { path, from, to } = way;
    const now = await disk.look(path);
    if (!now || (await matches(disk, now, to))) continue;
    if (!(await matches(disk, now, from))) leave(way, conflicts);
    else if (now.kind === "folder" && !(await disk.isEmpty(path))) leave(way, to ? conflicts : staying);
    else {
      take(way, from?.kind === "folder" ? { ...from, mode: now.mode ?? from.mode } : from, undefined);
      disk.put(path, undefined);
    }
  }

  for (const way of ways) {
    await pace();
    const { path, to, place } = way;
    if (!to || left.has(place)) continue;
    const from = needsRoom(way) ? undefined : way.from;
    const now = await disk.look(path);
    if (now?.kind === "folder" && to.kind === "folder") {
      const mode = now.mode ?? (from?.kind === "folder" ? from.mode : to.mode);
      if (mode === to.mode || (!from && !resuming)) continue;
      if (from?.kind === "folder" && mode !== from.mode && !resuming) leave(way, conflicts);
      else {
        // A folder is opened to others only once what it holds is as it should be.
        take(way, { kind: "folder", mode }, to, to.mode & ~mode & 0o077 ? opening : steps);
        disk.put(path, to, true);
      }
      continue;
    }
    if (await matches(disk, now, to)) continue;
    const aside = isOnlyCopy(to) ? await asideOf(undoer, change.id, path) : undefined;
    const hasPlace = now !== undefined || (await disk.look(disk.parentOf(path)))?.kind === "folder";
    if (!hasPlace || !(await matches(disk, now, from)) || (isOnlyCopy(to) && !aside)) {
      leave(way, conflicts);
      continue;
    }
    take(way, from, to);
    if (aside) disk.bring(path, { path, trashed: { id: aside.id, top: path } });
    else if (to.kind !== "file") disk.put(path, to);
    else
      disk.put(path, {
        ...to,
        read: (start, end) => slice(ports.history.content?.(change.id, to, permit) ?? [], start, end),
      });
  }

  const tops = topsOf(
    disk,
    ways.filter(({ place }) => !left.has(place)),
  );
  return {
    steps: [...steps, ...opening.reverse()].map(({ path, from, to }) => ({
      path,
      top: tops.get(path) ?? path,
      from,
      to,
    })),
    taken: entries.filter((_entry, place) => taken.has(place)),
    places: taken.size === entries.length ? undefined : [...taken],
    left: [...left],
    withheld,
    conflicts,
    staying: staying.filter((path) => !staying.includes(disk.parentOf(path))),
    knownTops: [...new Set(tops.values())].filter((top) => known.has(top)),
  };
}
