import { Failure } from "../../ports/failure.js";
import { type Chunks, isFault, type OpenFile } from "../../ports/fs.js";
import type { Change } from "../../ports/history.js";
import { type Access, covers, type PathPermit, type Permit } from "../../ports/permit.js";
import { pathRules } from "../paths/path-rules.js";
import { quote } from "../common/text.js";
import { chunksOf, MIB } from "../common/bytes.js";
import { MOVE_HASH_BYTES, openIfThere, type FileContext } from "./changes.js";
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
export function isVisible({ permit, reveals }: Viewer, { link, path, to, from }: Change): boolean {
  return covers(permit, link) && [path, to, from].every((each) => each === undefined || reveals(each));
}

/** What taking one change in either direction did. It is `idle` if the disk was that way already. */
export interface Reversal {
  readonly said: string;
  readonly idle?: boolean;
}

const already = (path: string, how: string): Reversal => ({ said: `${quote(path)} was already ${how}`, idle: true });

/** What the change had written, as its undo saved it. */
export function undoneVersion({ ports: { history }, permit }: FileContext, id: string): Chunks {
  if (!history.version) throw new Failure("This history can't give back what an undo replaced.");
  return history.version(id, "undone", permit);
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
async function undoAppend(context: FileContext, change: Change, permit: PathPermit<"write">): Promise<Reversal> {
  const { ports, signal, onNote, mayChange } = context;
  const { fs, history } = ports;
  const { id, path, keptBytes = 0, added, addedBytes = 0 } = change;
  const file = await openIfThere(context, permit);
  try {
    if (file?.size === keptBytes) return already(path, "as it had been before");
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
    return { said: `restored ${quote(path)} to what it held before the append` };
  } finally {
    file?.close();
  }
}

async function undoWrite(context: FileContext, change: Change, permit: PathPermit<"write">): Promise<Reversal> {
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
        return already(path, "as it had been before");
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
      return { said: `removed ${quote(path)}, which it had created` };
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
    return { said: `restored ${quote(path)} to what it held before the ${kind}` };
  } finally {
    file?.close();
  }
}

/** A moved file that was recorded by its size is recognised by its size. */
export const hashedUpTo = ({ after }: Change): number => (after?.startsWith("size:") ? -1 : MOVE_HASH_BYTES);

async function undoMove(
  context: FileContext,
  change: Change,
  moved: PathPermit<"remove">,
  origin: PathPermit<"place">,
): Promise<Reversal> {
  const {
    ports: { fs, machine },
    signal,
  } = context;
  const now = await fs.fingerprint(moved, hashedUpTo(change));
  if (now === undefined && (await fs.fingerprint(origin, hashedUpTo(change))) === change.after) {
    await fs.removeEmptyFolders(moved, change.madeFolders ?? 0);
    return already(change.path, "back in its place");
  }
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
  return { said: `moved ${quote(moved.path)} back to ${quote(change.path)}` };
}

async function undoTrash(
  { ports: { fs }, signal, onNote }: FileContext,
  { id, path }: Change,
  origin: PathPermit<"remove">,
): Promise<Reversal> {
  try {
    await fs.restore(origin, id, signal, onNote);
    return { said: `restored ${quote(path)} from the trash` };
  } catch (error) {
    if (isFault(error, "missing") && (await fs.fingerprint(origin, 0)) !== undefined)
      return already(path, "out of the trash");
    throw error;
  }
}

async function redoWrite(context: FileContext, change: Change, permit: PathPermit<"write">): Promise<Reversal> {
  const { ports, signal, onNote, mayChange } = context;
  const { id, path, kind, keptBytes, addedBytes = 0 } = change;
  const file = await openIfThere(context, permit);
  try {
    const now = kind === "append" && change.added ? undefined : await ports.fs.fingerprint(permit, Infinity);
    if (change.added ? file?.size === (keptBytes ?? 0) + addedBytes : now === change.after)
      return already(path, "as the change had left it");
    if (kind === "append" ? file?.size !== keptBytes : now !== change.before) throw changedSince(context, change, file);
    async function* content(): AsyncGenerator<Uint8Array> {
      if (file && kind === "append") yield* chunksOf(file, file.size, signal);
      yield* undoneVersion(context, id);
    }
    const beforeCommit = async (): Promise<void> => file?.close();
    await ports.fs.write(permit, content(), { replacing: file?.stamp, signal, onNote, mayChange, beforeCommit });
    return { said: `made the ${kind} of ${quote(path)} again` };
  } finally {
    file?.close();
  }
}

async function redoTrash(context: FileContext, { id, path }: Change, entry: PathPermit<"remove">): Promise<Reversal> {
  const { ports, signal, onNote } = context;
  if ((await ports.fs.fingerprint(entry, 0)) === undefined) return already(path, "gone");
  await ports.fs.trash(entry, id, signal, onNote);
  return { said: `moved ${quote(path)} to the trash again` };
}

/** Refuses a path that has come to lead through a link. */
export function requireSamePlace<P extends PathPermit>({ ports }: FileContext, path: string, permit: P): P {
  const rules = pathRules(ports.machine.platform);
  if (rules.fold(permit.path) === rules.fold(path)) return permit;
  throw new Failure(`${quote(path)} now leads somewhere else, through a link.`);
}

/** Takes a file tool's change back, or with `redo` makes it again. */
export async function reverse(
  context: FileContext,
  change: Change,
  redo: boolean,
  permitter: Permitter,
): Promise<Reversal> {
  const permit: Permitter = async (path, access) => requireSamePlace(context, path, await permitter(path, access));
  const { kind, path, to = path } = change;
  try {
    if (kind === "trash") return await (redo ? redoTrash : undoTrash)(context, change, await permit(path, "remove"));
    if (kind === "move") {
      const move = redo ? { ...change, path: to, to: path, madeFolders: 0 } : { ...change, to };
      return await undoMove(context, move, await permit(move.to, "remove"), await permit(move.path, "place"));
    }
    const act = redo ? redoWrite : kind === "append" ? undoAppend : undoWrite;
    return await act(context, change, await permit(path, "write"));
  } catch (error) {
    if (!isFault(error, "exists")) throw error;
    throw blocked(context, change, `something else is now at ${quote(redo ? to : path)}. Move that away first.`);
  }
}
