import { constants, renameSync, type Stats, unlinkSync } from "node:fs";
import { access, lstat, mkdir, realpath, rmdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { type Chunks, FileFailure, type FsPort, isFault, type WriteOptions } from "../../../ports/fs.js";
import { withLock } from "../../state/file-lock.js";
import { takeAfter, until, withDraft, writeNew } from "./drafts.js";
import { explained, fileFailure, ifMissing, ignore, quoted } from "./failures.js";
import { moveEntry } from "./moving.js";
import { atSpot, sameButForCase, type Spot } from "./pinned.js";
import { fingerprintOf, listFolder, openFile } from "./reading.js";
import { atOnce, renameNew, requireStamp } from "./renaming.js";

export const trashFolder = (stateDir: string): string => join(stateDir, "trash");

/** A rename needs no right to the file it replaces, so that right is asked for here. */
async function requireWritable(spot: Spot): Promise<Stats> {
  const stats = await lstat(spot.route).catch(ifMissing);
  if (!stats?.isFile()) throw fileFailure("changed", spot.path);
  const denied = await access(spot.route, constants.W_OK).then(
    () => false,
    () => true,
  );
  if (denied || (stats.mode & 0o222) === 0) throw fileFailure("readOnly", spot.path);
  return stats;
}

async function missingFolders(path: string): Promise<number> {
  const parent = dirname(path);
  return parent === path || (await lstat(parent).catch(ifMissing)) ? 0 : 1 + (await missingFolders(parent));
}

async function removeEmptyFolders(path: string, count: number): Promise<void> {
  if (count === 0) return;
  await atSpot(dirname(path), "take", (spot) => rmdir(spot.route)).catch(ignore);
  await removeEmptyFolders(dirname(path), count - 1);
}

export function createNodeFs(stateDir: string): FsPort {
  let lastCommit: Promise<unknown> = Promise.resolve();

  /** The lock keeps the agent, `mcp` processes and the CLI from slipping in between each other's check and step. */
  const ifUnchanged = (spot: Spot, stamp: string, step: () => void): Promise<void> => {
    const commit = lastCommit.then(() =>
      withLock(join(stateDir, "files.lock"), () =>
        atOnce(() => {
          requireStamp(spot, stamp);
          step();
        }),
      ),
    );
    lastCommit = commit.catch(ignore);
    return commit;
  };

  const write = async (spot: Spot, content: Chunks, options: WriteOptions): Promise<void> => {
    const { replacing, signal } = options;
    const old = replacing === undefined ? undefined : await requireWritable(spot);
    await withDraft(stateDir, spot.folder, async (draft) => {
      const fingerprint = await writeNew(
        draft.route,
        old ? 0o600 : 0o666,
        until(signal, content),
        old && ((handle) => takeAfter(handle, old)),
      );
      await options.beforeCommit?.(fingerprint);
      signal?.throwIfAborted();
      if (replacing !== undefined) return ifUnchanged(spot, replacing, () => renameSync(draft.route, spot.route));
      await renameNew(draft, spot).catch((error: unknown) => {
        throw isFault(error, "exists") ? fileFailure("changed", spot.path) : error;
      });
    });
  };

  const move = (from: string, to: string, signal: AbortSignal | undefined): Promise<void> =>
    atSpot(from, "take", async (source) => {
      await lstat(source.route);
      await explained(
        to,
        atSpot(to, "make", (target) => explained(from, moveEntry(stateDir, source, target, signal))),
      );
    });

  const trash = async (path: string, id: string, signal: AbortSignal | undefined): Promise<void> => {
    const folder = join(trashFolder(stateDir), id);
    await explained(folder, mkdir(folder, { recursive: true, mode: 0o700 }));
    // The folder goes again if nothing arrived in it.
    await move(path, join(await realpath(folder), basename(path)), signal).finally(() => rmdir(folder).catch(ignore));
  };

  const restore = async (path: string, id: string, signal: AbortSignal | undefined): Promise<void> => {
    const folder = join(trashFolder(stateDir), id);
    if (!(await lstat(join(folder, basename(path))).catch(ifMissing)))
      throw new FileFailure("missing", `${quoted(path)} is no longer in the trash.`);
    await move(join(await realpath(folder), basename(path)), path, signal);
    await rmdir(folder).catch(ignore);
  };

  return {
    open: ({ path }) => openFile(path),
    list: listFolder,
    fingerprint: ({ path }, hashUpTo) => explained(path, fingerprintOf(path, hashUpTo)),
    missingFolders: ({ path }) => explained(path, missingFolders(path)),
    removeEmptyFolders: ({ path }, count) => removeEmptyFolders(path, count),
    write: ({ path }, content, options) =>
      explained(
        path,
        atSpot(path, "make", (spot) => write(spot, content, options)),
      ),
    discard: ({ path }, stamp) =>
      explained(
        path,
        atSpot(path, "take", (spot) => ifUnchanged(spot, stamp, () => unlinkSync(spot.route))),
      ),
    move(from, to, { name, signal } = {}) {
      const respelled = name !== undefined && from.path === to.path && sameButForCase(name, basename(to.path));
      return explained(from.path, move(from.path, respelled ? join(dirname(to.path), name) : to.path, signal));
    },
    trash: ({ path }, id, signal) => explained(path, trash(path, id, signal)),
    restore: ({ path }, id, signal) => explained(path, restore(path, id, signal)),
  };
}
