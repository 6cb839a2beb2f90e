import { createHash } from "node:crypto";
import {
  close,
  closeSync,
  constants,
  type Dirent,
  fstatSync,
  lstatSync,
  openSync,
  read,
  readSync,
  type Stats,
} from "node:fs";
import { lstat, readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { codeOf } from "../../../ports/failure.js";
import type { FolderEntry, OpenFile } from "../../../ports/fs.js";
import type { PathPermit } from "../../../ports/permit.js";
import { isOnLocalDisk } from "../paths/local-disk.js";
import { explain, fileFailure, ifMissing, ignore } from "./failures.js";
import { atSpot, confirmPlace, openDescriptor, PinnedFolder } from "./pinned.js";

// Windows has none of the last three.
const READ_FLAGS =
  constants.O_RDONLY | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0) | (constants.O_NOCTTY ?? 0);
const CHUNK_BYTES = 1024 * 1024;
const ENTRIES_PER_TURN = 500;
const MANY_ENTRIES = 1000;
const KEEP_ENTRIES_MS = 60_000;
const SMALL_BYTES = 64 * 1024;

export const stampOf = (stats: Stats): string => `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;

function requireFile(stats: Stats, path: string): Stats {
  if (stats.isFile()) return stats;
  throw fileFailure(stats.isDirectory() ? "EISDIR" : stats.isSymbolicLink() ? "ELOOP" : "special", path);
}

function readAt(descriptor: number, path: string, position: number, length: number): Promise<Uint8Array> {
  const buffer = Buffer.allocUnsafe(length);
  return new Promise((resolve, reject) => {
    const fill = (filled: number): void =>
      read(descriptor, buffer, filled, length - filled, position + filled, (error, count) => {
        if (error) reject(explain(error, path));
        else if (count === 0 || filled + count === length) resolve(buffer.subarray(0, filled + count));
        else fill(filled + count);
      });
    fill(0);
  });
}

function readAtOnce(descriptor: number, path: string, position: number, length: number): Uint8Array {
  const buffer = Buffer.allocUnsafe(length);
  try {
    return buffer.subarray(0, readSync(descriptor, buffer, 0, length, position));
  } catch (error) {
    throw explain(error, path);
  }
}

/** A small file on a local disk is read faster than it is handed to a thread. */
export async function openFile(path: string, route: string = path): Promise<OpenFile> {
  let descriptor: number | undefined;
  let quick = false;
  const release = (): void => {
    if (descriptor === undefined) return;
    if (quick) closeSync(descriptor);
    else close(descriptor, ignore);
    descriptor = undefined;
  };
  try {
    // Merely opening a pipe or a device has effects.
    const local = isOnLocalDisk(path);
    const { size } = requireFile(local ? lstatSync(route) : await lstat(route), path);
    quick = local && size <= SMALL_BYTES;
    descriptor = quick ? openSync(route, READ_FLAGS) : await openDescriptor(route, READ_FLAGS);
    await confirmPlace(descriptor, path);
    const stats = requireFile(fstatSync(descriptor), path);
    return {
      size: stats.size,
      stamp: stampOf(stats),
      read: async (position, length) => (quick ? readAtOnce : readAt)(descriptor ?? -1, path, position, length),
      close: release,
    };
  } catch (error) {
    release();
    throw explain(error, path);
  }
}

export async function* contentOf(path: string, route?: string): AsyncGenerator<Uint8Array> {
  const file = await openFile(path, route);
  try {
    for (let position = 0; position < file.size; position += CHUNK_BYTES)
      yield await file.read(position, Math.min(CHUNK_BYTES, file.size - position));
  } finally {
    file.close();
  }
}

export async function fingerprintOf(path: string, hashUpTo: number): Promise<string | undefined> {
  const stats = await atSpot(path, "take", (spot) => lstat(spot.route)).catch(ifMissing);
  if (!stats?.isFile()) return stats && (stats.isDirectory() ? "folder" : "other");
  if (stats.size > hashUpTo) return `size:${stats.size}`;
  try {
    const hash = createHash("sha256");
    for await (const chunk of contentOf(path)) hash.update(chunk);
    return `sha256:${hash.digest("hex")}`;
  } catch {
    return `size:${stats.size}`;
  }
}

/** The last large folder that was read, kept a short while for its next page. */
let lastRead: { stamp: string; entries: readonly Dirent[]; expiry: NodeJS.Timeout } | undefined;

/** A listing that starts afresh always reads the disk, since not every disk marks a folder that has changed. */
async function sortedEntries(folder: PinnedFolder, continuing: boolean): Promise<readonly Dirent[]> {
  const stamp = `${folder.path} ${stampOf(await stat(folder.at(".")))}`;
  if (continuing && lastRead?.stamp === stamp) return lastRead.entries;
  const entries = await readdir(folder.at("."), { withFileTypes: true });
  entries.sort((a, b) => (a.name < b.name ? -1 : 1));
  if (entries.length >= MANY_ENTRIES) {
    clearTimeout(lastRead?.expiry);
    lastRead = { stamp, entries, expiry: setTimeout(forgetLastRead, KEEP_ENTRIES_MS).unref() };
  }
  return entries;
}

function forgetLastRead(): void {
  lastRead = undefined;
}

/** Entries that sort before `from` are left out, and cost no question to the permit. */
export async function* listFolder(permit: PathPermit, path: string, from = ""): AsyncGenerator<FolderEntry> {
  if (!permit.reveals(path)) throw fileFailure("EACCES", path);
  let folder: PinnedFolder | undefined;
  try {
    const pinned = (folder = await PinnedFolder.take(path));
    let looked = 0;
    for (const entry of await sortedEntries(pinned, from !== "")) {
      if (entry.name < from) continue;
      if (++looked % ENTRIES_PER_TURN === 0) await nextTurn();
      if (!permit.reveals(join(path, entry.name))) continue;
      // Windows lists every reparse point as a link, OneDrive's files among them.
      const type =
        process.platform === "win32" && entry.isSymbolicLink()
          ? await lstat(pinned.at(entry.name)).catch(() => entry)
          : entry;
      yield {
        name: entry.name,
        kind: type.isFile() ? "file" : type.isDirectory() ? "directory" : "other",
        details: () =>
          lstat(pinned.at(entry.name)).then(({ size, mtimeMs }) => ({ size, modifiedMs: mtimeMs }), ignore),
      };
    }
  } catch (error) {
    throw codeOf(error) === "ENOTDIR" ? fileFailure("notFolder", path) : explain(error, path);
  } finally {
    folder?.release();
  }
}
