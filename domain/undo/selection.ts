import type { ChangedEntry } from "../../ports/checkpoints.js";
import { Failure } from "../../ports/failure.js";
import { type Change, isSettled, placesIn, singly, type UndoPart } from "../../ports/history.js";
import { OwnerPermit } from "../../ports/permit.js";
import { isVisible } from "../files/undo.js";
import { type Chosen, sees, type Undoer, type UndoRequest } from "./request.js";
import { limitsOf, some, UNSURE } from "./wording.js";

export interface Selection {
  readonly chosen: readonly Chosen[];
  readonly redo: boolean;
  /** The undo that is reversed. */
  readonly of?: Change;
  /** The interrupted undo that is finished. */
  readonly resumed?: Change;
  /** Changes in the stretch that may be the owner's own work. */
  readonly unsure: readonly Change[];
  readonly notes: readonly string[];
}

type Reader = Pick<Undoer, "ports" | "permit" | "sight">;

export async function entriesOf({ ports, permit }: Reader, change: Change): Promise<ChangedEntry[]> {
  const entries: ChangedEntry[] = [];
  if (placesIn(change) && !change.moves)
    for await (const entry of ports.history.entries?.(change.id, permit) ?? []) entries.push(entry);
  return entries;
}

/** What the reader may not see does not exist, and nor does a command that changed only such things. */
export async function isShown(reader: Reader, change: Change): Promise<boolean> {
  const { ports, permit } = reader;
  const { id, command } = change;
  const viewer = { permit, reveals: (path: string) => sees(reader, path) };
  if (!singly(change).some((each) => isVisible(viewer, each))) return false;
  if (!command || permit instanceof OwnerPermit || limitsOf(reader, change).length > 0) return true;
  if (command.entries > 0)
    for await (const { path } of ports.history.entries?.(id, permit) ?? []) if (sees(reader, path)) return true;
  return false;
}

async function partsOf({ ports, permit }: Undoer, undo: Change, parts: readonly UndoPart[]): Promise<Chosen[]> {
  const chosen: Chosen[] = [];
  for (const { id, entries } of parts) {
    const change = await ports.history.find(id, permit);
    if (!change) throw new Failure(`Change ${id}, a part of undo ${undo.id}, is too old and has been forgotten.`);
    chosen.push({ change, only: entries });
  }
  return chosen;
}

const isTaken = (undo: Change, { by, undoneAt, left }: Change): boolean =>
  by === undo.id || (!undo.undo?.redo && undoneAt !== undefined && !left);

/** What a kill kept the latest undo from doing, if no change has been made since. */
async function interrupted(undoer: Undoer): Promise<Selection | undefined> {
  const { history } = undoer.ports;
  const { permit } = undoer;
  for await (const resumed of history.notUndone?.(permit) ?? history.newestFirst(permit)) {
    if (isSettled(resumed) || resumed.command?.unsure) continue;
    if (!resumed.undo) return undefined;
    const { parts, redo = false } = resumed.undo;
    const all = await partsOf(undoer, resumed, parts).catch(() => []);
    const chosen = all.filter(({ change }) => !isTaken(resumed, change));
    const of = resumed.undo.of === undefined ? undefined : await history.find(resumed.undo.of, permit);
    const notes = ["That finishes an undo that was interrupted."];
    if (chosen.length > 0) return { chosen, redo, of, resumed, unsure: [], notes };
    await history
      .record({ ...resumed, undo: { ...resumed.undo, unfinished: undefined } }, permit)
      .catch(() => undefined);
  }
  return undefined;
}

async function byId(undoer: Undoer, id: string, link: string | undefined): Promise<Selection> {
  const change = await undoer.ports.history.find(id, undoer.permit);
  if (!change || !(await isShown(undoer, change))) throw new Failure(await undoer.words.missing(id));
  if ((link ?? change.link) !== change.link) throw new Failure(`Change ${id} was made by ${change.link}, not ${link}.`);
  const { undo, undoneAt, left, command } = change;
  if (undoneAt !== undefined && !left) throw new Failure(`Change ${id} was already undone, at ${undoneAt}.`);
  if (command?.entries === 0)
    throw new Failure([`Change ${id} has nothing that can be undone.`, ...limitsOf(undoer, change)].join(" "));
  if (!undo) return { chosen: [{ change }], redo: false, unsure: [], notes: [] };
  const parts = await partsOf(undoer, change, undo.parts);
  const reached = undo.unfinished ? parts.findIndex((part) => !isTaken(change, part.change)) : -1;
  const chosen = (reached < 0 ? parts : parts.slice(0, reached + 1)).toReversed();
  return { chosen, redo: !undo.redo, of: change, unsure: [], notes: [] };
}

async function byTime(undoer: Undoer, { since, link, includeUnsure }: UndoRequest): Promise<Selection> {
  const { permit, ports } = undoer;
  const chosen: Chosen[] = [];
  const unsure: Change[] = [];
  const empty: Change[] = [];
  for await (const change of ports.history.notUndone?.(permit) ?? ports.history.newestFirst(permit)) {
    undoer.signal.throwIfAborted();
    const { undo, undoneAt, command, at } = change;
    if (undo || isSettled(change) || (undoneAt !== undefined && !(permit instanceof OwnerPermit))) continue;
    if ((link ?? change.link) !== change.link || Date.parse(at) < (since ?? -Infinity)) continue;
    if (!(await isShown(undoer, change))) continue;
    if (command?.entries === 0) empty.push(change);
    else if (command?.unsure && !includeUnsure) unsure.push(change);
    else if (chosen.push({ change }) > 0 && since === undefined) break;
  }
  const ids = (changes: Change[]): string => some(changes.map(({ id }) => id));
  const notes = empty.length > 0 ? [`Passed over ${ids(empty)}, with nothing that can be undone.`] : [];
  if (since !== undefined)
    return { chosen, redo: false, unsure, notes: [...notes, ...empty.flatMap((each) => limitsOf(undoer, each))] };
  if (unsure.length > 0) notes.push(`Passed over ${ids(unsure)}: ${UNSURE}. Give its id to undo it.`);
  return { chosen, redo: false, unsure: [], notes };
}

/** The changes that a request means, in the order in which to take them. */
export async function select(undoer: Undoer, request: UndoRequest): Promise<Selection> {
  const id = request.id?.trim().toLowerCase();
  if (id !== undefined && request.since !== undefined) throw new Failure("Give an id or a time, not both.");
  const open = await interrupted(undoer);
  if (id !== undefined) {
    const isMeant = open?.of ? open.of.id === id : open?.resumed?.undo?.parts.every((part) => part.id === id);
    return open && isMeant ? open : byId(undoer, id, request.link);
  }
  if (!open || open.of || open.chosen.some(({ change }) => (request.link ?? change.link) !== change.link))
    return byTime(undoer, request);
  if (request.since === undefined) return open;
  const stretch = await byTime(undoer, request);
  const known = new Set(open.chosen.map(({ change }) => change.id));
  const isNew = ({ id: other }: Change): boolean => !known.has(other);
  const chosen = [...open.chosen, ...stretch.chosen.filter(({ change }) => isNew(change))];
  return {
    ...open,
    chosen: chosen.sort((a, b) => (a.change.id < b.change.id ? 1 : -1)),
    unsure: stretch.unsure.filter(isNew),
  };
}
