import { constants, fstatSync, ftruncateSync, readSync, renameSync } from "node:fs";
import { type FileHandle, lstat, open, readdir, readFile, readlink, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod/mini";
import { codeOf } from "../../../ports/failure.js";
import { isFault } from "../../../ports/fs.js";
import { makeFolders } from "../../state/make-folders.js";
import { removeDraft, sweepDrafts, withDraft, writeNew } from "./drafts.js";
import { explained, ifMissing, ignore } from "./failures.js";
import { isAbandoned, withMark } from "./marks.js";
import { identityOf } from "./other-names.js";
import { atSpot, confirmPlace, holding, Spot } from "./pinned.js";
import { contentOf, fingerprintOf, openFile } from "./reading.js";
import { atOnce } from "./renaming.js";

const place = z.object({ path: z.string(), identity: z.optional(z.string()) });
/**
 * A step that the system can't take at once: a write in place to `from`, an append if there are `keptBytes`,
 * or a move if there is a `to`.
 */
const step = z.object({ from: place, to: z.optional(place), keptBytes: z.optional(z.number()) });
type Step = z.infer<typeof step>;

/** A folder that holds what a later process needs to mend a step. */
export class Kit {
  readonly folder: string;
  /** Set while the step is half taken, so that the kit outlives its call. */
  needed = false;

  constructor(folder: string) {
    this.folder = folder;
  }

  at(name: "step" | "old" | "new"): string {
    return join(this.folder, name);
  }

  async announce(what: Step): Promise<void> {
    await explained(this.folder, makeFolders(this.folder));
    await explained(this.folder, writeNew(this.at("step"), 0o600, [Buffer.from(JSON.stringify(what))]));
  }

  async discard(): Promise<void> {
    await rm(this.at("step"), { force: true }).catch(ignore);
    await rm(this.folder, { recursive: true, force: true }).catch(ignore);
  }
}

const kitsFolder = (stateDir: string): string => join(stateDir, "mending");

export function withKit<T>(stateDir: string, use: (kit: Kit) => Promise<T>): Promise<T> {
  return withMark(async (mark) => {
    const kit = new Kit(join(kitsFolder(stateDir), mark));
    try {
      return await use(kit);
    } finally {
      if (!kit.needed) await kit.discard();
    }
  });
}

export async function withOpen<T>(spot: Spot, flags: number, use: (handle: FileHandle) => Promise<T>): Promise<T> {
  const handle = await open(spot.route, flags | (constants.O_NOFOLLOW ?? 0) | (constants.O_NONBLOCK ?? 0));
  try {
    await confirmPlace(handle.fd, spot.path);
    return await use(handle);
  } finally {
    await handle.close().catch(ignore);
  }
}

/** Makes an open file hold what `source` holds. */
export async function pour(source: string, handle: FileHandle): Promise<void> {
  let position = 0;
  for await (const chunk of contentOf(source)) {
    for (let done = 0; done < chunk.length;)
      done += (await handle.write(chunk, done, chunk.length - done, position + done)).bytesWritten;
    position += chunk.length;
  }
  await handle.truncate(position);
  await handle.sync();
}

export function readFrom(descriptor: number, offset: number, length: number): Buffer {
  const buffer = Buffer.alloc(Math.max(0, length));
  return buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, offset));
}

/** Cuts a file back only if all that follows the offset is the start of these bytes, and so is nobody else's. */
export function takeBack(spot: Spot, offset: number, bytes: Uint8Array): Promise<boolean> {
  return withOpen(spot, constants.O_RDWR, async ({ fd }) => {
    const { size } = fstatSync(fd);
    const length = size - offset;
    if (length < 0 || length > bytes.length) return false;
    if (!readFrom(fd, offset, length).equals(bytes.subarray(0, length)) || fstatSync(fd).size !== size) return false;
    if (length > 0) ftruncateSync(fd, offset);
    return true;
  });
}

/** Whether the file is part old and part new, and so holds nothing that someone wrote since. */
async function isTorn(spot: Spot, kit: Kit): Promise<boolean> {
  const old = await openFile(kit.at("old"));
  const fresh = await openFile(kit.at("new"));
  try {
    let position = 0;
    let allNew = true;
    for await (const chunk of contentOf(spot.path, spot.route)) {
      const [before, after] = [await old.read(position, chunk.length), await fresh.read(position, chunk.length)];
      position += chunk.length;
      if (Buffer.compare(chunk, after) === 0) continue;
      allNew = false;
      if (!chunk.every((byte, index) => byte === before[index] || byte === after[index])) return false;
    }
    return position >= old.size && !(allNew && position === fresh.size);
  } finally {
    old.close();
    fresh.close();
  }
}

/** Whether `copy` holds all that `original` does. */
async function isCovered(original: Spot, copy: Spot): Promise<boolean> {
  const [ours, theirs] = [await lstat(original.route), await lstat(copy.route).catch(ifMissing)];
  if (ours.isSymbolicLink() && theirs?.isSymbolicLink())
    return (await readlink(original.route)) === (await readlink(copy.route));
  if (ours.isFile() && theirs?.isFile()) {
    const print = await fingerprintOf(original.path, Infinity);
    return Boolean(print?.startsWith("sha256:")) && print === (await fingerprintOf(copy.path, Infinity));
  }
  if (!ours.isDirectory() || !theirs?.isDirectory()) return false;
  return holding(original.folder.child(original.name), (source) =>
    holding(copy.folder.child(copy.name), async (target) => {
      for (const name of await readdir(source.at(".")))
        if (!(await isCovered(new Spot(source, name), new Spot(target, name)))) return false;
      return true;
    }),
  );
}

/** Takes an entry from its place in one step, so it is never seen half emptied. Resolves to what is left to remove. */
export async function setAside(entry: Spot, aside: Spot): Promise<Spot> {
  try {
    await atOnce(() => renameSync(entry.route, aside.route));
    return aside;
  } catch (error) {
    // An overlay disk can't rename a folder of its lower layer.
    if (codeOf(error) === "EXDEV") return entry;
    throw error;
  }
}

function mend(stateDir: string, kit: Kit, { from, to, keptBytes }: Step): Promise<void> {
  return atSpot(from.path, "take", async (spot) => {
    if (identityOf(spot.route) !== from.identity) return;
    if (keptBytes !== undefined) {
      // One byte short, so that an append that was completed stays.
      await takeBack(spot, keptBytes, (await readFile(kit.at("new"))).subarray(0, -1));
      return;
    }
    if (!to) {
      if (await isTorn(spot, kit)) await withOpen(spot, constants.O_WRONLY, (handle) => pour(kit.at("old"), handle));
      return;
    }
    const arrived = await atSpot(
      to.path,
      "take",
      async (copy) =>
        identityOf(copy.route) === to.identity && (to.identity === from.identity || isCovered(spot, copy)),
    );
    if (arrived) await withDraft(stateDir, spot.folder, async (aside) => removeDraft(await setAside(spot, aside)));
  });
}

/** Clears up after a kill. */
export async function recover(stateDir: string): Promise<void> {
  await mendInterrupted(stateDir);
  await sweepDrafts(stateDir);
}

let mending: Promise<unknown> = Promise.resolve();

/** After a kill, puts the old content back into a half-written file, and finishes a move whose copy had arrived. */
export function mendInterrupted(stateDir: string): Promise<unknown> {
  mending = mending.then(async () => {
    for (const mark of (await readdir(kitsFolder(stateDir)).catch(ignore)) ?? []) {
      const kit = new Kit(join(await realpath(kitsFolder(stateDir)).catch(() => kitsFolder(stateDir)), mark));
      try {
        if (!(await isAbandoned(mark, kit.folder))) continue;
        await mend(stateDir, kit, step.parse(JSON.parse(await readFile(kit.at("step"), "utf8"))));
      } catch (error) {
        // A step that was never fully announced never began. After any other failure, the next look tries again.
        if (!(error instanceof SyntaxError || codeOf(error) === "ENOENT" || isFault(error, "missing"))) continue;
      }
      await kit.discard();
    }
  });
  return mending;
}
