import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { chmod, lchown, mkdir, writeFile } from "node:fs/promises";
import type { CopyOptions } from "../../../ports/fs.js";
import type { EntryToSave, StateToSave } from "../../../ports/history.js";
import { mayHaveAcls } from "./attributes.js";
import { makeLink } from "./copying.js";
import { type Disk, until, withPrivateDraft } from "./drafts.js";
import { explained, fileFailure, ignore } from "./failures.js";
import { bringOut } from "./moving.js";
import { holding, Spot } from "./pinned.js";
import { contentOf } from "./reading.js";

const NOTES = {
  acls: "The copy is private to its owner, since ACLs there or on the original could have let others in.",
  group: "The group could not be kept everywhere. There, the new group and others get only what both had.",
  setId: "Set-user-id and set-group-id bits were left off the copied files.",
  mode: "The new disk does not keep all permissions, so check who can read the copy there.",
};

/** Gives the copy the original's mode, as far as that opens it to nobody new. Resolves to the mode that it has. */
async function keepMode(original: Stats, copy: Spot, allowed: number, note: (text: string) => void): Promise<number> {
  let mode = original.mode & (original.isFile() ? 0o777 : 0o3777) & allowed;
  if (original.isFile() && original.mode & 0o6000) note(NOTES.setId);
  if (lstatSync(copy.route).gid !== original.gid) await lchown(copy.route, -1, original.gid).catch(ignore);
  if (lstatSync(copy.route).gid !== original.gid) {
    const both = (mode >> 3) & mode & 0o7;
    if ((mode & 0o77) !== both * 0o11) note(NOTES.group);
    mode = (mode & 0o1700) | (both * 0o11);
  }
  await chmod(copy.route, mode).catch(ignore);
  const now = lstatSync(copy.route).mode & 0o7777;
  if ((now & 0o777) !== (mode & 0o777) && process.platform !== "win32") note(NOTES.mode);
  return now;
}

/** The copy is made where nobody else can enter, and gets its name in one step. */
export function duplicate(disk: Disk, from: Spot, to: Spot, options: CopyOptions): Promise<void> {
  const { namesIn, signal, onNote, beforeCommit } = options;
  const notes = new Set<string>();
  const note = (text: string): void => void notes.add(text);
  return withPrivateDraft(disk, to.folder, async (draft) => {
    const entries: { path: string; after?: StateToSave }[] = [];
    async function copy(source: Spot, target: Spot): Promise<void> {
      signal?.throwIfAborted();
      const stats = lstatSync(source.route, { throwIfNoEntry: false });
      if (!stats) throw fileFailure("changed", source.path);
      const { path } = target;
      const entry: (typeof entries)[number] = { path: to.path + path.slice(draft.path.length) };
      entries.push(entry);
      if (stats.isSymbolicLink()) {
        await makeLink(readlinkSync(source.route), target);
        entry.after = { kind: "link", target: readlinkSync(target.route) };
        return;
      }
      if (stats.isDirectory()) {
        await mkdir(target.route, { mode: 0o700 });
        await holding(explained(source.path, source.folder.child(source.name)), (outer) =>
          holding(target.folder.child(target.name), async (inner) => {
            for (const name of namesIn(source.path)) await copy(new Spot(outer, name), new Spot(inner, name));
          }),
        );
      } else
        await writeFile(target.route, until(signal, contentOf(source.path, source.route)), { flag: "wx", mode: 0o600 });
      // Closing the top closes all that it holds.
      const isClosed = target === draft && (await mayHaveAcls(disk.runner, [from, draft], signal));
      if (isClosed) note(NOTES.acls);
      const mode = await keepMode(stats, target, isClosed ? 0o700 : 0o7777, note);
      entry.after = stats.isDirectory()
        ? { kind: "folder", mode }
        : { kind: "file", mode, size: lstatSync(target.route).size, content: until(signal, contentOf(path)) };
    }
    await copy(from, draft);
    await beforeCommit(entries satisfies EntryToSave[]);
    signal?.throwIfAborted();
    await bringOut(draft, to);
    await to.folder.flush();
    for (const text of notes) onNote?.(text);
  });
}
