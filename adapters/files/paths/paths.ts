import { existsSync, lstatSync } from "node:fs";
import { lstat, opendir, readlink, realpath } from "node:fs/promises";
import path from "node:path";
import { codeOf } from "../../../ports/failure.js";
import type { PathPort } from "../../../ports/paths.js";
import { createInspector } from "./inspector.js";
import { isOnLocalDisk, slowMountOf } from "./local-disk.js";
import { MountQueue } from "./mount-queue.js";
import { type LinkReader, realPathOn } from "./real-path.js";

/** Any other error leaves open where the path leads, so it must reach the gate. */
function absent(error: unknown): undefined {
  if (["ENOENT", "ENOTDIR", "EINVAL", "ELOOP", "EACCES", "EPERM"].includes(codeOf(error) ?? "")) return undefined;
  throw error;
}

const reader: LinkReader = {
  existingRealPath: (entry) => realpath(entry).catch(absent),
  // Windows answers UNKNOWN for an ordinary file.
  linkTarget: (entry) =>
    readlink(entry).catch((error: unknown) => (codeOf(error) === "UNKNOWN" ? undefined : absent(error))),
};

async function* below(folder: string): AsyncGenerator<string> {
  for await (const entry of await opendir(folder)) {
    const child = path.join(folder, entry.name);
    yield child;
    if (entry.isDirectory()) yield* below(child);
  }
}

/**
 * The usual case, answered without a thread:
 * a plain spelling on a local disk, with no link on the way, is its own real path.
 */
function isOwnRealPath(start: string): boolean {
  if (/\/\.{0,2}(\/|$)/.test(start) || !isOnLocalDisk(start)) return false;
  try {
    for (let end = 0; end < start.length;) {
      const slash = start.indexOf("/", end + 1);
      end = slash < 0 ? start.length : slash;
      const stats = lstatSync(start.slice(0, end), { throwIfNoEntry: false });
      if (!stats) return true;
      if (stats.isSymbolicLink()) return false;
    }
    return true;
  } catch {
    return false;
  }
}

const slowLookups = new MountQueue();

export const nodePaths: PathPort = {
  inspector: createInspector(slowLookups),
  async realPath(start, followLast) {
    if (isOwnRealPath(start)) return start;
    const mount = slowMountOf(start);
    const lookUp = (): Promise<string> => realPathOn(reader, path, start, followLast);
    return mount === undefined ? lookUp() : slowLookups.inTurn(mount, lookUp);
  },
  async *descendants(folder) {
    if (isOnLocalDisk(folder) && !existsSync(folder)) return;
    if ((await lstat(folder).catch(absent))?.isDirectory()) yield* below(folder);
  },
};
