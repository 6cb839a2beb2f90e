import { unlinkSync } from "node:fs";
import { lstat, realpath, rmdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { FileFailure, type FsPort, type MoveOptions } from "../../../ports/fs.js";
import type { PathPermit } from "../../../ports/permit.js";
import type { ProcessRunner } from "../../process/runner.js";
import { withLock } from "../../state/file-lock.js";
import { makeFolders } from "../../state/make-folders.js";
import { append, truncate } from "./appending.js";
import { duplicate } from "./duplicating.js";
import { explained, ifMissing, ignore, quoted } from "./failures.js";
import { mendInterrupted } from "./mending.js";
import { moveEntry } from "./moving.js";
import { atSpot, PinnedFolder, sameButForCase, type Spot } from "./pinned.js";
import { fingerprintOf, listFolder, openFile } from "./reading.js";
import { atOnce, requireStamp } from "./renaming.js";
import { createTree } from "./tree.js";
import { writeContent } from "./writing.js";

export const trashFolder = (stateDir: string): string => join(stateDir, "trash");

async function missingFolders(path: string): Promise<number> {
  const parent = dirname(path);
  return parent === path || (await lstat(parent).catch(ifMissing)) ? 0 : 1 + (await missingFolders(parent));
}

async function removeEmptyFolders(path: string, count: number): Promise<void> {
  if (count === 0) return;
  await atSpot(dirname(path), "take", (spot) => rmdir(spot.route)).catch(ignore);
  await removeEmptyFolders(dirname(path), count - 1);
}

const change = <T>({ path }: PathPermit, how: "take" | "make", use: (spot: Spot) => Promise<T>): Promise<T> =>
  explained(path, atSpot(path, how, use));

export function createNodeFs(stateDir: string, runner: ProcessRunner): FsPort {
  let lastCommit: Promise<unknown> = Promise.resolve();

  const exclusively = (work: () => Promise<void>): Promise<void> => {
    const commit = lastCommit.then(() => withLock(join(stateDir, "files.lock"), work));
    lastCommit = commit.catch(ignore);
    return commit;
  };

  const writer = { stateDir, runner, exclusively };

  const ifUnchanged = (spot: Spot, stamp: string, step: () => void): Promise<void> =>
    exclusively(() =>
      atOnce(() => {
        requireStamp(spot, stamp);
        step();
      }),
    );

  const move = (from: string, to: string, options: MoveOptions): Promise<void> =>
    atSpot(from, "take", async (source) => {
      await lstat(source.route);
      await explained(
        to,
        atSpot(to, "make", (target) => explained(from, moveEntry({ stateDir, runner }, source, target, options))),
      );
    });

  const trash = async (path: string, id: string, options: MoveOptions): Promise<void> => {
    const folder = join(trashFolder(stateDir), id);
    await explained(folder, makeFolders(folder));
    // The folder goes again if nothing arrived in it.
    await move(path, join(await realpath(folder), basename(path)), options).finally(() => rmdir(folder).catch(ignore));
  };

  const restore = async (path: string, id: string, options: MoveOptions): Promise<void> => {
    const folder = join(trashFolder(stateDir), id);
    await mendInterrupted(stateDir);
    if (!(await lstat(join(folder, basename(path))).catch(ifMissing)))
      throw new FileFailure("missing", `${quoted(path)} is no longer in the trash.`);
    await move(join(await realpath(folder), basename(path)), path, options);
    await rmdir(folder).catch(ignore);
  };

  return {
    tree: createTree(trashFolder(stateDir), runner),
    open: ({ path, access }) =>
      access === "write" ? mendInterrupted(stateDir).then(() => openFile(path)) : openFile(path),
    list: listFolder,
    // Every move and undo looks first, and must not judge by what a kill left half done.
    fingerprint: ({ path }, hashUpTo) =>
      mendInterrupted(stateDir).then(() => explained(path, fingerprintOf(path, hashUpTo))),
    missingFolders: ({ path }) => explained(path, missingFolders(path)),
    removeEmptyFolders: ({ path }, count) => removeEmptyFolders(path, count),
    write: (permit, content, options) =>
      change(permit, "make", (spot) => writeContent(writer, permit, spot, content, options)),
    append: (permit, bytes, options) => change(permit, "take", (spot) => append(writer, permit, spot, bytes, options)),
    truncate: (permit, size, options) =>
      change(permit, "take", (spot) => truncate(writer, permit, spot, size, options)),
    discard: ({ path }, stamp) =>
      explained(
        path,
        atSpot(path, "take", (spot) => ifUnchanged(spot, stamp, () => unlinkSync(spot.route))),
      ),
    move(from, to, { name, ...options } = {}) {
      const respelled = name !== undefined && from.path === to.path && sameButForCase(name, basename(to.path));
      return explained(from.path, move(from.path, respelled ? join(dirname(to.path), name) : to.path, options));
    },
    moveBack: (from, to) => explained(to.path, move(to.path, from.path, {})),
    copy: (from, to, options) =>
      change(from, "take", (source) =>
        change(to, "make", (target) => duplicate({ stateDir, runner }, source, target, options)),
      ),
    async makeFolder({ path }, confirm) {
      const inside = join(path, "_");
      const count = await explained(path, missingFolders(inside));
      try {
        (await explained(path, PinnedFolder.make(path))).release();
        await confirm();
      } catch (error) {
        await removeEmptyFolders(inside, count);
        throw error;
      }
    },
    trash: ({ path }, id, signal, onNote) => explained(path, trash(path, id, { signal, onNote })),
    restore: ({ path }, id, signal, onNote) => explained(path, restore(path, id, { signal, onNote })),
  };
}
