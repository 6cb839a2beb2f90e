import { type Dirent, lstatSync, readdirSync, readlinkSync, type Stats, statSync } from "node:fs";
import { lstat, readdir, readFile, readlink, stat } from "node:fs/promises";
import { setImmediate as yieldTurn, setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../../ports/failure.js";
import type { EntryKind, Inspector } from "../../../ports/paths.js";
import { isOnLocalDisk, slowMountOf } from "./local-disk.js";
import type { MountQueue } from "./mount-queue.js";

const MAX_SETTINGS_BYTES = 16 * 1024 * 1024;
const MOUNT_WAIT_MS = 3000;
const LISTINGS_PER_TURN = 64;

const kindOf = (entry: Dirent | Stats): EntryKind =>
  entry.isSymbolicLink() ? "link" : entry.isDirectory() ? "folder" : "file";

export function createInspector(slowLookups: MountQueue): Inspector {
  const ask = async <T>(path: string, inPlace: () => T, onThread: () => Promise<T>): Promise<T | undefined> => {
    try {
      if (isOnLocalDisk(path)) return inPlace();
      const mount = slowMountOf(path);
      if (mount === undefined) return await onThread();
      return await Promise.race([slowLookups.inTurn(mount, onThread), sleep(MOUNT_WAIT_MS, undefined, { ref: false })]);
    } catch {
      return undefined;
    }
  };
  let listings = 0;
  const inspector: Inspector = {
    async kindOf(path) {
      const stats = await ask(
        path,
        () => lstatSync(path, { throwIfNoEntry: false }),
        () => lstat(path),
      );
      return stats && kindOf(stats);
    },
    async linkTarget(path) {
      if ((await inspector.kindOf(path)) !== "link") return undefined;
      return ask(
        path,
        () => readlinkSync(path),
        () => readlink(path),
      );
    },
    async entries(folder) {
      // A long search made in place must not hold up the other calls.
      if (++listings % LISTINGS_PER_TURN === 0) await yieldTurn();
      const entries = await ask(
        folder,
        () => readdirSync(folder, { withFileTypes: true }),
        () => readdir(folder, { withFileTypes: true }),
      );
      return (entries ?? []).map((entry) => ({ name: entry.name, kind: kindOf(entry) }));
    },
    async text(file) {
      const stats = await ask(
        file,
        () => statSync(file, { throwIfNoEntry: false }),
        () => stat(file),
      );
      if (!stats?.isFile()) return undefined;
      if (stats.size > MAX_SETTINGS_BYTES) throw new Failure(`${file} is too large for a file of git's settings.`);
      return readFile(file, "utf8").catch(() => undefined);
    },
  };
  return inspector;
}
