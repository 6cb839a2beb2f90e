import {
  chmodSync,
  type FSWatcher,
  mkdirSync,
  readlinkSync,
  renameSync,
  symlinkSync,
  watch,
  writeFileSync,
} from "node:fs";
import { basename, dirname } from "node:path/posix";
import { type Confinement, type GitCode, isOnlyMentioned } from "../../ports/permit.js";
import { showRepositories, showUserFiles } from "./git-shown.js";
import { wrapGit } from "./git-wrapper.js";
import { isShut, statsOf, trace } from "./links.js";
import type { Mounts } from "./mounts.js";

const CHECK_EVERY_MS = 500;

/** An empty file or folder means nothing to git, and can carry a mount. */
function makeEmpty({ path, ifMissing }: GitCode): void {
  try {
    mkdirSync(ifMissing === "folder" ? path : dirname(path), { recursive: true });
    if (ifMissing === "file") writeFileSync(path, "", { flag: "wx" });
  } catch {
    // It is still missing, so its folder is frozen.
  }
}

/** Each entry that is being kept, with the commands that it is kept from. */
const kept = new Map<string, Set<() => boolean>>();

/**
 * Nothing can be mounted on a link or on a name that must stay missing, and git can't work in a frozen folder. So
 * while a command runs, what appears there is set aside at once, and the link is put back.
 */
function keepAsItIs(path: string, inUse: () => boolean): void {
  if (kept.get(path)?.add(inUse)) return;
  const linkNow = (): string | undefined => (statsOf(path)?.isSymbolicLink() ? readlinkSync(path) : undefined);
  const link = linkNow();
  const restore = (): void => {
    try {
      if (trace(dirname(path)).links.length > 0 || (link === undefined ? !statsOf(path) : linkNow() === link)) return;
      chmodSync(dirname(path), (statsOf(dirname(path))?.mode ?? 0) | 0o700);
      if (statsOf(path)) renameSync(path, `${path}.refused-${Date.now()}`);
      if (link !== undefined) symlinkSync(link, path);
    } catch {
      // The command is changing it just now. The next check tries again.
    }
  };
  const users = new Set([inUse]);
  let watcher: FSWatcher | undefined;
  try {
    watcher = watch(dirname(path), { persistent: false }, (_event, name) => name === basename(path) && restore());
    watcher.on("error", restore);
  } catch {
    // The system is out of watches, which leaves the timer.
  }
  kept.set(path, users);
  const timer = setInterval(() => {
    restore();
    for (const isUsing of users) if (!isUsing()) users.delete(isUsing);
    if (users.size > 0) return;
    clearInterval(timer);
    watcher?.close();
    kept.delete(path);
  }, CHECK_EVERY_MS).unref();
}

/** Git needs to write in its folders, so only what the gate found to name programs is closed. */
function closeCode(mounts: Mounts, git: NonNullable<Confinement["git"]>): void {
  const keep = (path: string): void => {
    if (!mounts.isOpen(dirname(path))) return;
    mounts.holdInPlace(path);
    keepAsItIs(path, git.inUse);
  };
  const missing = git.code.filter(({ path }) => !statsOf(path));
  for (const { path } of git.code) if (statsOf(path)) mounts.guard(path, "read");
  for (const code of missing) {
    const { path, ifMissing } = code;
    const { real: nearest, stats } = trace(path);
    if (!stats && (ifMissing === "ignored" || !mounts.isOpen(nearest))) continue;
    if (ifMissing === "absent" && nearest === dirname(path) && !isShut(nearest)) keep(path);
    else {
      if (ifMissing !== "absent") makeEmpty(code);
      mounts.protect(path, "read");
    }
  }
  const made = missing.filter(({ path }) => statsOf(path) && !path.includes("/.git/")).map(({ path }) => path);
  if (made.length > 0) {
    const notes = [
      `Not this command's doing: git's settings name ${[...new Set(made)].join(", ")}, ` +
        `which the confinement made empty in order to keep it closed.`,
    ];
    mounts.attendants.push(() => ({ notes: async () => notes.splice(0) }));
  }
  for (const link of git.code.flatMap(({ links }) => links)) keep(link);
}

/** Lets git work as it does for the owner, while what would make it run code outside stays closed. */
export function guardGit(mounts: Mounts, confinement: Confinement, places: readonly string[]): void {
  const { git } = confinement;
  if (!git) return;
  showRepositories(mounts, confinement, git.code);
  const settings = git.code
    .filter(({ role, path }) => role === "settings" && mounts.kindAt(dirname(path)) === "write")
    .map(({ path }) => path);
  closeCode(mounts, { ...git, code: git.code.filter((each) => !isOnlyMentioned(each)) });
  const store = git.code.find(({ role }) => role === "wrapper")?.path;
  if (store === undefined) return;
  showUserFiles(mounts, confinement, git.code, store);
  wrapGit(mounts, confinement, { ...git, store, places, settings: [...new Set(settings)] });
}
