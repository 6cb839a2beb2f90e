import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { readdir, realpath } from "node:fs/promises";
import { basename, join, sep } from "node:path";
import type { EntryState, FileState } from "../../../ports/checkpoints.js";
import { codeOf, Failure } from "../../../ports/failure.js";
import { type Chunks, type Found, isFault, type Place, type TreePort } from "../../../ports/fs.js";
import type { PathPermit } from "../../../ports/permit.js";
import type { ProcessRunner } from "../../process/runner.js";
import { copyFileAttributes, holdsAcls } from "./attributes.js";
import { explained, fileFailure, ifMissing, quoted } from "./failures.js";
import { withOpen } from "./mending.js";
import { atSpot, holding, PinnedFolder, sameButForCase, Spot } from "./pinned.js";
import { contentOf, openFile, stampOf } from "./reading.js";
import { atOnce, requireStamp, requireVacant } from "./renaming.js";

const CHUNK_BYTES = 1024 * 1024;
/** A look for ACLs holds this many times as long as it took, so a large folder is not listed over and over. */
const ACLS_KNOWN_FACTOR = 30;
const modeOf = (stats: fs.Stats): number => stats.mode & 0o7777;

async function digest(content: Chunks, each?: (chunk: Uint8Array) => void): Promise<{ hash: string; size: number }> {
  const hash = createHash("sha256");
  let size = 0;
  for await (const chunk of content) {
    hash.update(chunk);
    size += chunk.length;
    each?.(chunk);
  }
  return { hash: `sha256:${hash.digest("hex")}`, size };
}

function stateOf(spot: Spot, stats: fs.Stats): Found {
  if (stats.isFile()) return { kind: "file", mode: modeOf(stats), size: stats.size };
  if (stats.isDirectory()) return { kind: "folder", mode: modeOf(stats) };
  return stats.isSymbolicLink() ? { kind: "link", target: fs.readlinkSync(spot.route) } : { kind: "other" };
}

async function holds(spot: Spot, stats: fs.Stats | undefined, state: EntryState | undefined): Promise<boolean> {
  if (!stats || !state) return !stats && !state;
  if (state.kind === "folder") return stats.isDirectory();
  if (state.kind === "link") return stats.isSymbolicLink() && fs.readlinkSync(spot.route) === state.target;
  if (!stats.isFile() || stats.size !== state.size) return false;
  return (await digest(contentOf(spot.path, spot.route))).hash === state.hash;
}

/** Unlike ".", this reaches a folder that may not be entered, as after `chmod 644 *`. */
const itself = (folder: PinnedFolder): string => folder.at("");

/** A read-only folder is opened to its owner for this one step. */
function inside<T>({ folder }: Spot, step: () => T): T {
  try {
    return step();
  } catch (error) {
    const mode = modeOf(fs.statSync(itself(folder)));
    if (codeOf(error) !== "EACCES" || mode & 0o200) throw error;
    fs.chmodSync(itself(folder), mode | 0o200);
    try {
      return step();
    } finally {
      fs.chmodSync(itself(folder), mode);
    }
  }
}

/** Gives a draft the ACL of the file that it replaces. False if there is one that could not be kept. */
type KeepAcl = (draft: number) => Promise<boolean>;

/** The draft is private until it is whole. Nothing is flushed, since the history keeps both versions. */
async function fill(
  draft: Spot,
  file: FileState,
  content: Chunks,
  old: fs.Stats | undefined,
  keepAcl: KeepAcl,
): Promise<void> {
  const descriptor = inside(draft, () => fs.openSync(draft.route, "wx", 0o600));
  try {
    const { hash } = await digest(content, (chunk) => fs.writeFileSync(descriptor, chunk));
    if (hash !== file.hash) throw new Failure(`A saved version for ${quoted(draft.folder.path)} has been altered.`);
    // Beside an ACL the group's bits are only its mask, and without it they would let the group in.
    let mode = !old?.isFile() || (await keepAcl(descriptor)) ? file.mode : file.mode & 0o700;
    const made = fs.fstatSync(descriptor);
    try {
      if (old?.isFile() && (old.uid !== made.uid || old.gid !== made.gid)) fs.fchownSync(descriptor, old.uid, old.gid);
    } catch {
      // These rights were meant for another owner or group.
      mode &= old?.gid === made.gid ? 0o777 : 0o707;
    }
    fs.fchmodSync(descriptor, mode);
  } finally {
    fs.closeSync(descriptor);
  }
}

function setFileMode(spot: Spot, stamp: string, mode: number): void {
  if (process.platform === "win32") return fs.chmodSync(spot.route, mode);
  const descriptor = fs.openSync(spot.route, fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  try {
    if (stampOf(fs.fstatSync(descriptor)) !== stamp) throw fileFailure("changed", spot.path);
    fs.fchmodSync(descriptor, mode);
  } finally {
    fs.closeSync(descriptor);
  }
}

function removeFolder(spot: Spot): boolean {
  try {
    inside(spot, () => fs.rmdirSync(spot.route));
    return true;
  } catch (error) {
    if (codeOf(error) === "ENOTEMPTY" || codeOf(error) === "EEXIST") return false;
    throw error;
  }
}

async function set(
  spot: Spot,
  from: EntryState | undefined,
  to: EntryState | undefined,
  content: Chunks,
  keepAcl: KeepAcl,
): Promise<boolean> {
  const old = fs.lstatSync(spot.route, { throwIfNoEntry: false });
  if (!(await holds(spot, old, from))) throw fileFailure("changed", spot.path);
  const ifUnchanged = (step: () => void): Promise<void> =>
    atOnce(() => {
      if (old) requireStamp(spot, stampOf(old));
      else requireVacant(spot);
      inside(spot, step);
    });
  if (!to && from?.kind === "folder") return removeFolder(spot);
  if (!to) await ifUnchanged(() => fs.unlinkSync(spot.route));
  else if (to.kind === "folder") {
    if (!old) inside(spot, () => fs.mkdirSync(spot.route, to.mode & 0o777));
    await holding(spot.folder.child(spot.name), async (folder) => fs.chmodSync(itself(folder), to.mode));
  } else if (to.kind === "file" && from?.kind === "file" && from.hash === to.hash && old?.nlink === 1)
    setFileMode(spot, stampOf(old), to.mode);
  else {
    // The name follows from the entry's, so the run that finishes a killed one clears its draft.
    const mark = createHash("sha256").update(spot.name).digest("hex").slice(0, 16);
    const draft = new Spot(spot.folder, `.intentic-${mark}.tmp`);
    const clear = (): void => {
      if (fs.lstatSync(draft.route, { throwIfNoEntry: false })) inside(spot, () => fs.unlinkSync(draft.route));
    };
    clear();
    try {
      if (to.kind === "link") inside(spot, () => fs.symlinkSync(to.target, draft.route));
      else await fill(draft, to, content, old, keepAcl);
      await ifUnchanged(() => fs.renameSync(draft.route, spot.route));
    } catch (error) {
      clear();
      throw error;
    }
  }
  return true;
}

export function createTree(trash: string, runner: ProcessRunner): TreePort {
  let acls = { folder: "", until: 0, found: false };

  async function keepAcl(spot: Spot, draft: number): Promise<boolean> {
    if (acls.folder !== spot.folder.path || performance.now() > acls.until) {
      const start = performance.now();
      const found = await holdsAcls(runner, spot.folder);
      acls = { folder: spot.folder.path, until: start + (performance.now() - start) * ACLS_KNOWN_FACTOR, found };
    }
    if (!acls.found) return true;
    return (await withOpen(spot, fs.constants.O_RDONLY, ({ fd }) => copyFileAttributes(runner, fd, draft))).access;
  }

  async function located(permit: PathPermit, { path, trashed }: Place): Promise<string> {
    if (!permit.reveals(path)) throw fileFailure("EACCES", path);
    if (!trashed) return path;
    return join(await realpath(trash), trashed.id, basename(trashed.top)) + path.slice(trashed.top.length);
  }

  async function look(permit: PathPermit, place: Place): Promise<Found | undefined> {
    if (!permit.reveals(place.path)) return { kind: "other" };
    try {
      return await atSpot(await located(permit, place), "take", async (spot) => {
        const stats = fs.lstatSync(spot.route, { throwIfNoEntry: false });
        return stats && stateOf(spot, stats);
      });
    } catch (error) {
      return isFault(error, "changed") || ["ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "")
        ? undefined
        : ifMissing(error);
    }
  }

  return {
    digest,
    look: (permit, place) => explained(place.path, look(permit, place)),
    names: async (permit, place) =>
      explained(
        place.path,
        holding(PinnedFolder.take(await located(permit, place)), (folder) => readdir(folder.at("."))),
      ),
    async *read(permit, place, start, end) {
      const file = await openFile(await located(permit, place));
      try {
        for (let at = start; at < end; at += CHUNK_BYTES) yield await file.read(at, Math.min(CHUNK_BYTES, end - at));
      } finally {
        file.close();
      }
    },
    async set(permit, path, { from, to }, content) {
      const isBelow = sameButForCase((path + sep).slice(0, permit.path.length + 1), permit.path + sep);
      if (!isBelow || !permit.reveals(path)) throw fileFailure("EACCES", path);
      return explained(
        path,
        atSpot(path, "take", (spot) => set(spot, from, to, content, (draft) => keepAcl(spot, draft))),
      );
    },
  };
}
