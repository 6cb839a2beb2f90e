import { createHash } from "node:crypto";
import {
  chmod,
  type FileHandle,
  lstat,
  mkdir,
  open,
  readdir,
  readFile,
  rename,
  rm,
  rmdir,
  unlink,
  writeFile,
} from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../../../ports/failure.js";
import type { Chunks } from "../../../ports/fs.js";
import type { ProcessRunner } from "../../process/runner.js";
import { makeFolders } from "../../state/make-folders.js";
import { dropInherited } from "./attributes.js";
import { fileFailure, ifMissing, ignore } from "./failures.js";
import { isAbandoned, withMark } from "./marks.js";
import { holding, PinnedFolder, Spot } from "./pinned.js";

export interface Disk {
  readonly stateDir: string;
  readonly runner: ProcessRunner;
}

const notesFolder = (stateDir: string): string => join(stateDir, "drafts");
const draftName = (mark: string): string => `.intentic-${mark}.tmp`;

/** Writes a file that must not exist yet, through to the disk, and resolves to its fingerprint. */
export async function writeNew(
  route: string,
  mode: number,
  content: Chunks,
  finish?: (handle: FileHandle) => Promise<void>,
): Promise<string> {
  const hash = createHash("sha256");
  const handle = await open(route, "wx", mode);
  try {
    for await (const chunk of content) {
      hash.update(chunk);
      for (let written = 0; written < chunk.length;)
        written += (await handle.write(chunk, written, chunk.length - written)).bytesWritten;
    }
    await finish?.(handle);
    await handle.sync();
  } finally {
    await handle.close();
  }
  return `sha256:${hash.digest("hex")}`;
}

export async function* until(signal: AbortSignal | undefined, content: Chunks): AsyncGenerator<Uint8Array> {
  for await (const chunk of content) {
    signal?.throwIfAborted();
    yield chunk;
  }
}

export async function removeDraft(spot: Spot): Promise<void> {
  const stats = await lstat(spot.route).catch(ifMissing);
  if (!stats) return;
  if (!stats.isDirectory()) return unlink(spot.route);
  await holding(spot.folder.child(spot.name), async (folder) => {
    await chmod(folder.at("."), 0o700).catch(ignore);
    for (const name of await readdir(folder.at("."))) await removeDraft(new Spot(folder, name));
  });
  await rmdir(spot.route);
}

/**
 * Lends a free name in a folder and clears it afterwards.
 * A note in the state folder lets `sweepDrafts` do that after a kill.
 */
export function withDraft<T>(stateDir: string, folder: PinnedFolder, use: (draft: Spot) => Promise<T>): Promise<T> {
  return withMark(async (mark) => {
    const note = join(notesFolder(stateDir), mark);
    const draft = new Spot(folder, draftName(mark));
    // A full state folder must not stop a restore, which is what frees it.
    await makeFolders(notesFolder(stateDir))
      .then(() => writeFile(note, folder.path, { mode: 0o600 }))
      .catch(ignore);
    try {
      return await use(draft);
    } finally {
      await removeDraft(draft)
        .then(() => unlink(note))
        .catch(ignore);
    }
  });
}

/** A draft inside a folder that nobody else can enter, whatever the draft itself inherits or is given. */
export function withPrivateDraft<T>(
  { stateDir, runner }: Disk,
  folder: PinnedFolder,
  use: (draft: Spot) => Promise<T>,
): Promise<T> {
  return withDraft(stateDir, folder, async (cover) => {
    await mkdir(cover.route, { mode: 0o700 }).catch((error: unknown) => {
      throw codeOf(error) === "EACCES" ? fileFailure("EACCES", folder.path) : error;
    });
    return holding(folder.child(cover.name), async (inside) => {
      await dropInherited(runner, inside.path);
      return use(new Spot(inside, cover.name));
    });
  });
}

/**
 * The draft loses its name first.
 * If it is in use after all, its call then fails instead of taking what is left for a whole copy.
 */
async function sweepDraft(folder: PinnedFolder, mark: string): Promise<void> {
  const swept = new Spot(folder, draftName(`${mark}-swept`));
  await rename(folder.at(draftName(mark)), swept.route).catch(ifMissing);
  await removeDraft(swept);
}

export async function sweepDrafts(stateDir: string): Promise<void> {
  for (const mark of (await readdir(notesFolder(stateDir)).catch(ifMissing)) ?? []) {
    const note = join(notesFolder(stateDir), mark);
    try {
      if (!(await isAbandoned(mark, note))) continue;
      await holding(PinnedFolder.take(await readFile(note, "utf8")), (folder) => sweepDraft(folder, mark)).catch(
        ifMissing,
      );
      await rm(note, { force: true });
    } catch {
      // The note stays, so the next sweep tries again.
    }
  }
}
