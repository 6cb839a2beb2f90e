import { constants, type Stats } from "node:fs";
import { access, chmod, lchown, link, lstat, lutimes, mkdir, readdir, readlink, stat, symlink } from "node:fs/promises";
import type { ProcessRunner } from "../../process/runner.js";
import { copyTreeAttributes, type Kept } from "./attributes.js";
import { until, writeNew } from "./drafts.js";
import { explained, fileFailure, ifMissing, ignore } from "./failures.js";
import { identityOf } from "./other-names.js";
import { holding, type PinnedFolder, Spot } from "./pinned.js";
import { contentOf } from "./reading.js";

/** What was copied, so that a change to it is noticed. A folder has children. */
export interface Copied {
  readonly stats: Stats;
  readonly target?: string;
  readonly children?: ReadonlyMap<string, Copied>;
}

interface Copying {
  /** Where the copy will be, which is the place to blame when it can't be written. */
  readonly destination: string;
  readonly signal: AbortSignal | undefined;
  /** For each file with several names: its first copy, and how many names have not come up yet. */
  readonly linked: Map<string | undefined, { path: string; unseen: number }>;
  readonly notes: Set<string>;
}

const LOST = {
  links: "Hard links could not all be kept between the disks: some names are now separate copies.",
  owner: "The owner or group could not be kept between the disks. Where the group changed, it and ACLs give no access.",
  extended: "Extended attributes, if there were any, could not all be kept between the disks.",
  access: "ACLs, if there were any, could not be kept between the disks, so it is now private to its owner.",
  mode: "The new disk does not keep all permissions, so check who can read it there.",
  times: "Modification times could not be kept between the disks.",
};
/** FAT keeps times to two seconds. */
const TIME_GRAIN_MS = 2000;

export const requireWritableFolder = (folder: PinnedFolder): Promise<void> =>
  explained(folder.path, access(folder.at("."), constants.W_OK));

const inBoth = <T>(from: Spot, to: Spot, use: (source: PinnedFolder, target: PinnedFolder) => Promise<T>): Promise<T> =>
  holding(explained(from.path, from.folder.child(from.name)), (source) =>
    holding(to.folder.child(to.name), (target) => use(source, target)),
  );

async function copyContent(from: Spot, to: Spot, copying: Copying): Promise<Copied> {
  const { destination, signal, linked, notes } = copying;
  signal?.throwIfAborted();
  const stats = await explained(from.path, lstat(from.route));
  if (stats.isSymbolicLink()) return { stats, target: await readlink(from.route) };
  if (stats.isDirectory()) {
    const children = new Map<string, Copied>();
    await explained(destination, mkdir(to.route, { mode: 0o700 }));
    await inBoth(from, to, async (source, target) => {
      const names = await explained(from.path, readdir(source.at(".")));
      // Found out now, a folder that can't be emptied leaves the original whole.
      if (names.length > 0) await requireWritableFolder(source);
      for (const name of names)
        children.set(name, await copyContent(new Spot(source, name), new Spot(target, name), copying));
    });
    return { stats, children };
  }
  if (stats.nlink > 1) {
    const first = linked.get(identityOf(from.route));
    if (first) {
      first.unseen--;
      const failed = await link(first.path, to.route).then(ignore, () => notes.add(LOST.links));
      if (!failed) return { stats };
    } else linked.set(identityOf(from.route), { path: to.path, unseen: stats.nlink - 1 });
  }
  await explained(destination, writeNew(to.route, 0o600, until(signal, contentOf(from.path, from.route))));
  return { stats };
}

export async function makeLink(target: string, at: Spot): Promise<void> {
  // Without special rights, Windows makes a link to a folder only as a junction.
  const junction = process.platform === "win32" && (await stat(target).catch(ignore))?.isDirectory();
  await symlink(target, at.route, junction ? "junction" : undefined);
}

/** Does what the copying of attributes left undone, as far as that opens the entry to nobody new. */
async function finish(to: Spot, { stats, target, children }: Copied, kept: Kept, notes: Set<string>): Promise<void> {
  if (target !== undefined && !(await lstat(to.route).catch(ifMissing))) await makeLink(target, to);
  if (children)
    await holding(to.folder.child(to.name), async (folder) => {
      for (const [name, child] of children) await finish(new Spot(folder, name), child, kept, notes);
      await folder.flush();
    });
  let now = await lstat(to.route);
  if (now.uid !== stats.uid || now.gid !== stats.gid) {
    await lchown(to.route, stats.uid, stats.gid).catch(() => lchown(to.route, -1, stats.gid).catch(ignore));
    now = await lstat(to.route);
  }
  const owned = now.uid === stats.uid && now.gid === stats.gid;
  if (!owned) notes.add(LOST.owner);
  if (!kept.access) await lutimes(to.route, stats.atimeMs / 1000, stats.mtimeMs / 1000).catch(ignore);
  if (now.isSymbolicLink()) return;
  // Set-id bits would mean something else under another owner, and group bits under another group or without the ACL.
  const mode = stats.mode & (!kept.access ? 0o700 : owned ? 0o7777 : now.gid === stats.gid ? 0o1777 : 0o1707);
  if ((now.mode & 0o7777) !== mode) await chmod(to.route, mode).catch(ignore);
  now = await lstat(to.route);
  if ((now.mode & 0o7777) !== mode && process.platform !== "win32") notes.add(LOST.mode);
  if (Math.abs(now.mtimeMs - stats.mtimeMs) > TIME_GRAIN_MS) notes.add(LOST.times);
}

/** Copies an entry into a private folder with all that belongs to it, and says what that could not keep. */
export async function copyEntry(
  runner: ProcessRunner,
  from: Spot,
  to: Spot,
  destination: string,
  signal: AbortSignal | undefined,
): Promise<{ copied: Copied; notes: Set<string> }> {
  const copying: Copying = { destination, signal, linked: new Map(), notes: new Set() };
  const { notes, linked } = copying;
  const copied = await copyContent(from, to, copying);
  const kept = await copyTreeAttributes(runner, from, to, signal);
  signal?.throwIfAborted();
  await explained(destination, finish(to, copied, kept, notes));
  if (!kept.access) notes.add(LOST.access);
  if (!kept.extended) notes.add(LOST.extended);
  if ([...linked.values()].some(({ unseen }) => unseen > 0)) notes.add(LOST.links);
  return { copied, notes };
}

/** Throws unless the original is still what was copied. `shown` is the path to name. */
export async function requireAsCopied(spot: Spot, { stats, children }: Copied, shown: string): Promise<void> {
  const now = await lstat(spot.route).catch(ifMissing);
  if (now?.ino !== stats.ino || (!children && (now.size !== stats.size || now.mtimeMs !== stats.mtimeMs)))
    throw fileFailure("changed", shown);
  if (!children) return;
  await holding(spot.folder.child(spot.name), async (folder) => {
    if ((await readdir(folder.at("."))).length !== children.size) throw fileFailure("changed", shown);
    for (const [name, child] of children) await requireAsCopied(new Spot(folder, name), child, shown);
  });
}
