import { lstatSync, renameSync } from "node:fs";
import { chmod, readdir } from "node:fs/promises";
import { codeOf, messageOf } from "../../../ports/failure.js";
import type { MoveOptions } from "../../../ports/fs.js";
import { copyEntry, requireAsCopied, requireWritableFolder } from "./copying.js";
import { type Disk, removeDraft, withDraft, withPrivateDraft } from "./drafts.js";
import { explain, explained, ignore } from "./failures.js";
import { setAside, withKit } from "./mending.js";
import { identityOf } from "./other-names.js";
import { holding, sameButForCase, Spot } from "./pinned.js";
import { atOnce, renameNew, requireVacant } from "./renaming.js";

/** For the moment in which an entry is in both places. `arriving` is what will be at `to`. */
function handingOver(stateDir: string, from: Spot, arriving: Spot, to: Spot, work: () => Promise<void>): Promise<void> {
  return withKit(stateDir, async (kit) => {
    // Without the note a kill leaves both places whole, which is no reason to refuse a restore from a full disk.
    await kit
      .announce({
        from: { path: from.path, identity: identityOf(from.route) },
        to: { path: to.path, identity: identityOf(arriving.route) },
      })
      .catch(ignore);
    await work();
  });
}

/** A folder can only change its parent while it is writable. */
export async function bringOut(draft: Spot, to: Spot): Promise<void> {
  const stats = lstatSync(draft.route);
  if (!stats.isDirectory() || stats.mode & 0o200) return renameNew(draft, to);
  await chmod(draft.route, stats.mode | 0o200);
  await holding(draft.folder.child(draft.name), async (folder) => {
    await renameNew(draft, to);
    await chmod(folder.descriptor === undefined ? to.route : folder.at("."), stats.mode).catch(ignore);
  });
}

async function moveAcrossDisks(disk: Disk, from: Spot, to: Spot, { signal, onNote }: MoveOptions): Promise<void> {
  const { stateDir, runner } = disk;
  await Promise.all([from.folder, to.folder].map(requireWritableFolder));
  const handOver = async (draft: Spot, aside: Spot): Promise<void> => {
    const { copied, notes } = await copyEntry(runner, from, draft, to.path, signal);
    await requireAsCopied(from, copied, from.path);
    await handingOver(stateDir, from, draft, to, async () => {
      await explained(to.path, bringOut(draft, to));
      await to.folder.flush();
      let original = from;
      try {
        original = await setAside(from, aside);
        await requireAsCopied(original, copied, from.path);
      } catch (error) {
        // If its place was taken meanwhile, the original stays beside it, under a name that no sweep removes.
        if (original !== from)
          await renameNew(original, from).catch(() => renameNew(original, new Spot(from.folder, `${aside.name}.kept`)));
        await renameNew(to, draft);
        throw error;
      }
      await removeDraft(original).catch((error: unknown) =>
        notes.add(`Some of the original is left over: ${messageOf(explain(error, original.path))}`),
      );
    });
    for (const note of notes) onNote?.(note);
  };
  await explained(
    to.path,
    withPrivateDraft(disk, to.folder, (draft) =>
      explained(
        from.path,
        withDraft(stateDir, from.folder, (aside) => handOver(draft, aside)),
      ),
    ),
  );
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
export async function moveEntry(disk: Disk, from: Spot, to: Spot, options: MoveOptions): Promise<void> {
  if (await isRespelling(from, to)) return respell(from, to);
  requireVacant(to);
  try {
    // A file gets its new name before it loses the old one.
    if (lstatSync(from.route).isFile()) await handingOver(disk.stateDir, from, from, to, () => renameNew(from, to));
    else await renameNew(from, to);
  } catch (error) {
    // The system does not say which of the two folders it means.
    if (codeOf(error) === "EACCES") await requireWritableFolder(to.folder);
    if (codeOf(error) === "ENOSPC") throw explain(error, to.path);
    if (codeOf(error) !== "EXDEV") throw error;
    await moveAcrossDisks(disk, from, to, options);
  }
}
