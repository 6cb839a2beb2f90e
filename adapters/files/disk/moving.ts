import { constants, renameSync, type Stats, unlinkSync } from "node:fs";
import { access, lstat, mkdir, open, readdir, readlink, rmdir, stat, symlink } from "node:fs/promises";
import { codeOf, messageOf } from "../../../ports/failure.js";
import { FileFailure } from "../../../ports/fs.js";
import { takeAfter, until, withDraft, writeNew } from "./drafts.js";
import { explain, explained, fileFailure, ifMissing, ignore, quoted } from "./failures.js";
import { holding, type PinnedFolder, sameButForCase, Spot } from "./pinned.js";
import { contentOf } from "./reading.js";
import { atOnce, renameNew, requireVacant } from "./renaming.js";

/** What was copied, so that only that is removed. A folder has children. */
interface Copied {
  readonly stats: Stats;
  readonly children?: ReadonlyMap<string, Copied>;
}

const requireWritableFolder = (folder: PinnedFolder): Promise<void> =>
  explained(folder.path, access(folder.at("."), constants.W_OK));

async function copyFolder(
  from: Spot,
  to: Spot,
  stats: Stats,
  signal: AbortSignal | undefined,
): Promise<Map<string, Copied>> {
  const children = new Map<string, Copied>();
  await mkdir(to.route, { mode: 0o700 });
  await holding(from.folder.child(from.name), (source) =>
    holding(to.folder.child(to.name), async (target) => {
      const names = await readdir(source.at("."));
      // Found out now, a folder that can't be emptied leaves the original whole.
      if (names.length > 0) await requireWritableFolder(source);
      for (const name of names) children.set(name, await copy(new Spot(source, name), new Spot(target, name), signal));
      await target.flush();
      const handle = await open(target.at("."), "r").catch(ignore);
      if (handle) await takeAfter(handle, stats).finally(() => handle.close());
    }),
  );
  return children;
}

async function copy(from: Spot, to: Spot, signal: AbortSignal | undefined): Promise<Copied> {
  signal?.throwIfAborted();
  const stats = await lstat(from.route);
  if (stats.isDirectory()) return { stats, children: await copyFolder(from, to, stats, signal) };
  if (stats.isSymbolicLink()) {
    // Without special rights, Windows makes a link to a folder only as a junction.
    const junction = process.platform === "win32" && (await stat(from.route).catch(ignore))?.isDirectory();
    await symlink(await readlink(from.route), to.route, junction ? "junction" : undefined);
  } else {
    await writeNew(to.route, 0o600, until(signal, contentOf(from.path, from.route)), async (handle) => {
      await handle.utimes(stats.atimeMs / 1000, stats.mtimeMs / 1000).catch(ignore);
      await takeAfter(handle, stats);
    });
  }
  return { stats };
}

async function removeCopied(spot: Spot, { stats, children }: Copied): Promise<void> {
  if (children) {
    await holding(spot.folder.child(spot.name), async (folder) => {
      for (const [name, child] of children) await removeCopied(new Spot(folder, name), child);
    });
    return rmdir(spot.route);
  }
  const now = await lstat(spot.route).catch(ifMissing);
  if (!now) return;
  // Not by stamp: removing one name of a file alters the change time under its other names.
  if (now.ino !== stats.ino || now.size !== stats.size || now.mtimeMs !== stats.mtimeMs)
    throw fileFailure("changed", spot.path);
  await atOnce(() => unlinkSync(spot.route));
}

async function moveAcrossDisks(stateDir: string, from: Spot, to: Spot, signal: AbortSignal | undefined): Promise<void> {
  await Promise.all([from.folder, to.folder].map(requireWritableFolder));
  const copied = await withDraft(stateDir, to.folder, async (draft) => {
    const made = await copy(from, draft, signal);
    await renameNew(draft, to);
    return made;
  });
  await to.folder.flush();
  try {
    await removeCopied(from, copied);
  } catch (error) {
    const cause = messageOf(explain(error, from.path));
    throw new FileFailure(
      "other",
      `${quoted(from.path)} was copied whole to ${quoted(to.path)}, but some of the original is still there: ${cause}`,
    );
  }
}

/** Whether `to` is only another spelling of `from`, on a disk that ignores case. */
async function isRespelling(from: Spot, to: Spot): Promise<boolean> {
  if (from.folder.path !== to.folder.path || !sameButForCase(from.name, to.name)) return false;
  const names = await readdir(to.folder.at("."));
  return names.filter((name) => sameButForCase(name, to.name)).length === 1 && !names.includes(to.name);
}

async function respell(from: Spot, to: Spot): Promise<void> {
  await atOnce(() => renameSync(from.route, to.route));
  if (!(await isRespelling(from, to))) return;
  // Some disks take that for a rename onto itself and do nothing.
  // The name in between is no draft, which a sweep would delete.
  const between = new Spot(to.folder, `${to.name}.renaming`);
  await renameNew(from, between);
  await renameNew(between, to);
}

/** Never replaces anything. Between disks, the original goes only once its copy is safe. */
export async function moveEntry(
  stateDir: string,
  from: Spot,
  to: Spot,
  signal: AbortSignal | undefined,
): Promise<void> {
  if (await isRespelling(from, to)) return respell(from, to);
  requireVacant(to);
  try {
    await renameNew(from, to);
  } catch (error) {
    // The system does not say which of the two folders it means.
    if (codeOf(error) === "EACCES") await requireWritableFolder(to.folder);
    if (codeOf(error) !== "EXDEV") throw error;
    await moveAcrossDisks(stateDir, from, to, signal);
  }
}
