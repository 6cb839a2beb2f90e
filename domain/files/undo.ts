import { Failure, messageOf } from "../../ports/failure.js";
import { isFault, type OpenFile } from "../../ports/fs.js";
import type { Change, HistoryPort } from "../../ports/history.js";
import { type Access, covers, type PathPermit, type Permit } from "../../ports/permit.js";
import { pathRules } from "../paths/path-rules.js";
import { quote } from "../common/text.js";
import { isoTime } from "../common/time.js";
import { chunksOf, MIB } from "../common/bytes.js";
import { MOVE_HASH_BYTES, openIfThere, tidyHistory, type FileContext } from "./changes.js";
import { splitPath } from "../paths/names.js";

/** Gets a permit for a path from the journal, or throws. */
export type Permitter = <A extends Access>(path: string, access: A) => Promise<PathPermit<A>>;

export function describeChange({ kind, path, to }: Change): string {
  return `${kind} ${quote(path)}${to === undefined ? "" : ` to ${quote(to)}`}`;
}

/** Whose changes are looked at, and which real paths may be named. */
export interface Viewer {
  readonly permit: Permit<"write">;
  readonly reveals: (path: string) => boolean;
}

/** The link is checked here too, since a program's own history may give every change. */
export function isVisible({ permit, reveals }: Viewer, { link, path, to }: Change): boolean {
  return covers(permit, link) && reveals(path) && (to === undefined || reveals(to));
}

/** The change with this id, or else the latest that is not undone. What the viewer may not see does not exist. */
export async function chooseChange(
  history: HistoryPort,
  id: string | undefined,
  viewer: Viewer,
): Promise<Change | undefined> {
  const { permit } = viewer;
  if (id !== undefined) {
    const change = await history.find(id.trim().toLowerCase(), permit);
    return change && isVisible(viewer, change) ? change : undefined;
  }
  for await (const change of history.notUndone?.(permit) ?? history.newestFirst(permit))
    if (change.undoneAt === undefined && isVisible(viewer, change)) return change;
  return undefined;
}

/** Why the change can't be undone, and where the earlier content is. */
function blocked({ ports }: FileContext, change: Change, why: string): Failure {
  const copy =
    change.kind === "trash"
      ? ` The trashed item is at ${quote(ports.history.locate(change))}.`
      : change.before !== undefined
        ? ` The version from before the change is saved at ${quote(ports.history.locate(change))}, ` +
          "where the owner can get it."
        : change.keptBytes !== undefined
          ? ` The file had ${change.keptBytes} bytes before the change.`
          : "";
  return new Failure(
    `Change ${change.id} was not undone: ${why}${copy} Other changes can still be undone by their id.`,
  );
}

async function* tailOf(file: OpenFile, offset: number): AsyncGenerator<Uint8Array> {
  for (let position = offset; position < file.size; position += MIB)
    yield await file.read(position, Math.min(MIB, file.size - position));
}

function changedSince(context: FileContext, change: Change, file: OpenFile | undefined): Failure {
  return blocked(context, change, `${quote(change.path)} has ${file ? "changed" : "been moved or removed"} since.`);
}

/** Only the addition is checked, saved and cut off, so the size of the file does not matter. */
async function undoAppend(context: FileContext, change: Change, permit: PathPermit<"write">): Promise<string> {
  const { ports, signal, onNote, mayChange } = context;
  const { fs, history } = ports;
  const { id, path, keptBytes = 0, added, addedBytes = 0 } = change;
  const file = await openIfThere(context, permit);
  try {
    if (file?.size === keptBytes) return `${quote(path)} was already as it had been before`;
    const fits =
      added === undefined
        ? (await fs.fingerprint(permit, Infinity)) === change.after
        : file?.size === keptBytes + addedBytes;
    if (!file || !fits) throw changedSince(context, change, file);
    const tail = await history.save(id, "undone", tailOf(file, keptBytes), context.permit);
    if (added !== undefined && tail !== added) throw changedSince(context, change, file);
    const options = { replacing: file.stamp, onNote, mayChange, signal };
    if (!(await fs.truncate?.(permit, keptBytes, options)))
      await fs.write(permit, chunksOf(file, keptBytes), { ...options, beforeCommit: async () => file.close() });
    return `restored ${quote(path)} to what it held before the append`;
  } finally {
    file?.close();
  }
}

async function undoWrite(context: FileContext, change: Change, permit: PathPermit<"write">): Promise<string> {
  const {
    ports: { fs, history },
    signal,
  } = context;
  const { id, path, kind } = change;
  const file = await openIfThere(context, permit);
  try {
    const now = await fs.fingerprint(permit, Infinity);
    if (!file || now !== change.after) {
      // Someone has put it back already, or a crash came between the record and the change.
      if (now === change.before) {
        await fs.removeEmptyFolders(permit, change.madeFolders ?? 0);
        return `${quote(path)} was already as it had been before`;
      }
      throw changedSince(context, change, file);
    }
    const keepPresent = async (): Promise<void> => {
      await history.save(id, "undone", chunksOf(file, file.size, signal), context.permit);
      file.close();
    };
    if (kind === "create") {
      await keepPresent();
      await fs.discard(permit, file.stamp);
      await fs.removeEmptyFolders(permit, change.madeFolders ?? 0);
      return `removed ${quote(path)}, which it had created`;
    }
    await fs.write(permit, history.saved(id, context.permit), {
      replacing: file.stamp,
      onNote: context.onNote,
      mayChange: context.mayChange,
      signal,
      async beforeCommit(restored) {
        if (restored !== change.before) throw blocked(context, change, "its saved version has been altered.");
        await keepPresent();
      },
    });
    return `restored ${quote(path)} to what it held before the ${kind}`;
  } finally {
    file?.close();
  }
}

async function undoMove(
  context: FileContext,
  change: Change,
  moved: PathPermit<"remove">,
  origin: PathPermit<"place">,
): Promise<string> {
  const {
    ports: { fs, machine },
    signal,
  } = context;
  const now = await fs.fingerprint(moved, MOVE_HASH_BYTES);
  if (now === undefined && (await fs.fingerprint(origin, MOVE_HASH_BYTES)) === change.after)
    return `${quote(change.path)} was already back in its place`;
  if (now !== change.after)
    throw blocked(
      context,
      change,
      `${quote(moved.path)} has ${now === undefined ? "been moved or removed" : "changed"} since.`,
    );
  await fs.move(moved, origin, {
    name: splitPath(pathRules(machine.platform), change.path).name,
    signal,
    onNote: context.onNote,
  });
  await fs.removeEmptyFolders(moved, change.madeFolders ?? 0);
  return `moved ${quote(moved.path)} back to ${quote(change.path)}`;
}

async function undoTrash(
  { ports: { fs }, signal, onNote }: FileContext,
  { id, path }: Change,
  origin: PathPermit<"remove">,
): Promise<string> {
  try {
    await fs.restore(origin, id, signal, onNote);
    return `restored ${quote(path)} from the trash`;
  } catch (error) {
    if (isFault(error, "missing") && (await fs.fingerprint(origin, 0)) !== undefined)
      return `${quote(path)} was already out of the trash`;
    throw error;
  }
}

async function reverse(context: FileContext, change: Change, permitter: Permitter): Promise<string> {
  const rules = pathRules(context.ports.machine.platform);
  const permit: Permitter = async (path, access) => {
    const given = await permitter(path, access);
    if (rules.fold(given.path) !== rules.fold(path))
      throw blocked(context, change, `${quote(path)} now leads somewhere else, through a link.`);
    return given;
  };
  if (change.kind === "trash") return undoTrash(context, change, await permit(change.path, "remove"));
  if (change.kind === "move")
    return undoMove(
      context,
      change,
      await permit(change.to ?? change.path, "remove"),
      await permit(change.path, "place"),
    );
  return (change.kind === "append" ? undoAppend : undoWrite)(context, change, await permit(change.path, "write"));
}

/** Reverses one change and says what that did. */
export function undoChange(context: FileContext, change: Change, permitter: Permitter): Promise<string> {
  const { history, clock } = context.ports;
  return context.locks.hold([change.path, change.to ?? change.path], context.signal, async () => {
    // Looked up again, since another call may have undone it while this one waited.
    const { undoneAt } = (await history.find(change.id, context.permit)) ?? change;
    if (undoneAt !== undefined) throw new Failure(`Change ${change.id} was already undone, at ${undoneAt}.`);
    const notes: string[] = [];
    const noting: FileContext = {
      ...context,
      onNote: (note) => notes.push(note),
      mayChange: (path) =>
        permitter(path, "write").then(
          () => true,
          () => false,
        ),
    };
    const { id } = change;
    // An undo must work on a full disk too, and without this note it is still harmless to repeat.
    await history.begin?.(id, "undo", context.permit).catch(() => undefined);
    let recorded = true;
    let done: string;
    try {
      done = await reverse(noting, change, permitter);
      await history.record({ ...change, undoneAt: isoTime(clock) }, context.permit).catch((error: unknown) => {
        recorded = false;
        notes.push(`It may still be listed as not undone, and undoing it again is harmless: ${messageOf(error)}`);
      });
    } catch (error) {
      throw isFault(error, "exists")
        ? blocked(context, change, `something else is now at ${quote(change.path)}. Move that away first.`)
        : error;
    } finally {
      await history.end?.(id, recorded, context.permit);
    }
    await tidyHistory(noting);
    return [`Undid change ${change.id}: ${done}.`, ...notes].join(" ");
  });
}
