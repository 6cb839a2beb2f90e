import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import { lstat, readdir, rmdir } from "node:fs/promises";
import { basename, dirname } from "node:path";
import type { Change, Move } from "../../../ports/history.js";
import { ignore } from "../disk/failures.js";
import { atSpot, sameButForCase } from "../disk/pinned.js";
import { fingerprintOf, openFile } from "../disk/reading.js";

const look = (path: string): Promise<Stats | undefined> => lstat(path).catch(ignore);

async function holdsAddition({ path, keptBytes = 0, addedBytes = 0, added }: Change): Promise<boolean> {
  const file = await openFile(path);
  try {
    const bytes = await file.read(keptBytes, addedBytes);
    return `sha256:${createHash("sha256").update(bytes).digest("hex")}` === added;
  } finally {
    file.close();
  }
}

/**
 * After a kill, whether the disk is as it was before the change: then the change did not happen, or its undo did.
 * `inTrash` is where a trashed item would be.
 */
export async function isAsBefore(change: Change, inTrash: string): Promise<boolean> {
  const { kind, path } = change;
  const stats = await look(path);
  if (kind === "move" || kind === "trash") return stats !== undefined && !(await look(change.to ?? inTrash));
  if (kind === "copy" || kind === "mkdir") return !stats || change.entries === undefined;
  if (kind === "create") return !stats || change.after === undefined;
  if (!stats?.isFile()) return false;
  if (kind !== "append") return (await fingerprintOf(path, Infinity)) === change.before;
  return stats.size === change.keptBytes || (change.added !== undefined && !(await holdsAddition(change)));
}

async function isStillToMove({ path, to }: Move): Promise<boolean> {
  // A disk that ignores case finds the entry under both spellings.
  if (sameButForCase(path, to))
    return (
      (await readdir(dirname(path)).catch(ignore))?.includes(basename(path)) === true &&
      !(await readdir(dirname(to)).catch(ignore))?.includes(basename(to))
    );
  return (await look(path)) !== undefined && !(await look(to));
}

/** The moves that came before a kill. A new place is never left again, so the first that is free marks the end. */
export async function movesMade(moves: readonly Move[]): Promise<readonly Move[]> {
  for (const [index, move] of moves.entries()) {
    if (!(await isStillToMove(move))) continue;
    await removeMadeFolders(move);
    return moves.slice(0, index);
  }
  return moves;
}

/** Only those that are empty. */
export async function removeMadeFolders({
  kind,
  path,
  to,
  madeFolders = 0,
}: Pick<Change, "path"> & Partial<Change>): Promise<void> {
  for (
    let left = madeFolders, folder = kind === "mkdir" ? path : dirname(to ?? path);
    left > 0;
    left--, folder = dirname(folder)
  )
    await atSpot(folder, "take", (spot) => rmdir(spot.route)).catch(ignore);
}
