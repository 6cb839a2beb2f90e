import { basename, dirname, join, resolve } from "node:path/posix";
import type { Confinement, GitCode } from "../../ports/permit.js";
import { withoutCredentials } from "./git-settings.js";
import { readPlainFile, storedFile } from "./git-store.js";
import { isWithin, statsOf, trace } from "./links.js";
import type { Mounts } from "./mounts.js";

const isAllowed = ({ folders }: Confinement, path: string): boolean => folders.some((top) => isWithin(top, path));

const isSecret = (confinement: Confinement, path: string): boolean =>
  confinement.isHidden(path) || confinement.concealed.some((place) => isWithin(place, path));

/** Where a file that holds one path leads. */
function pointerIn(file: string): string | undefined {
  try {
    return resolve(dirname(file), readPlainFile(file).replace(/^gitdir: |[\r\n]+$/g, ""));
  } catch {
    return undefined;
  }
}

/**
 * Shows the repository of each linked worktree in an allowed folder. A command can write a `.git` file that points
 * anywhere, so only the repository's own word counts: it must list that worktree.
 */
export function showRepositories(mounts: Mounts, confinement: Confinement, code: readonly GitCode[]): void {
  const worktrees = code
    .filter(({ role, path }) => role === "backLink" && basename(dirname(dirname(path))) === "worktrees")
    .map(({ path }) => ({ folder: dirname(path), dotGit: pointerIn(path) }))
    .flatMap(({ folder, dotGit }) => (dotGit && statsOf(dotGit) ? { folder, dotGit: trace(dotGit).real } : []))
    .filter(({ folder, dotGit }) => trace(pointerIn(dotGit) ?? "/").real === folder);
  for (const { folder, dotGit } of worktrees) {
    const common = dirname(dirname(folder));
    if (
      !isAllowed(confinement, dotGit) ||
      !mounts.isShown(dotGit) ||
      isAllowed(confinement, common) ||
      isSecret(confinement, common)
    )
      continue;
    if (!statsOf(join(common, "objects"))) continue;
    mounts.kinds.set(common, mounts.kindAt(dotGit) === "write" ? "write" : "read");
    // These belong to the main working tree, which is not allowed.
    for (const name of ["HEAD", "index", "modules", "rebase-merge", "sequencer"])
      if (statsOf(join(common, name))?.isSymbolicLink() === false) mounts.guard(join(common, name), "read");
  }
  // Git would take a worktree that it can't see for deleted, and prune it.
  for (const { folder, dotGit } of worktrees)
    if (mounts.isShown(folder) && !mounts.isShown(dotGit) && !isSecret(confinement, dotGit))
      mounts.kinds.set(dotGit, "cover");
}

/** Shows the user's settings with all that they include, without credentials, and the rule files that they name. */
export function showUserFiles(mounts: Mounts, confinement: Confinement, code: readonly GitCode[], store: string): void {
  for (const { role, ...named } of code) {
    if (role !== "userSettings" && role !== "userRules") continue;
    const { real: path, stats, links: followed } = trace(named.path);
    const links = [...named.links, ...followed.map((link) => link.path)];
    const way = [path, ...links];
    const isUsable = stats?.isFile() || (role === "userRules" && stats?.isDirectory() && !mounts.kinds.has(path));
    if (!isUsable || way.some((each) => isSecret(confinement, each))) continue;
    if (links.some((link) => isAllowed(confinement, link))) continue;
    for (const link of links.flatMap((each) => trace(each).links)) mounts.links.set(link.path, link.target);
    if (isAllowed(confinement, path)) continue;
    // Secrets were covered before this, so a folder that holds one must stay out of sight.
    if ([...confinement.concealed, ...(confinement.hiddenTargets ?? [])].some((each) => isWithin(path, each))) continue;
    try {
      if (role === "userRules") mounts.kinds.set(path, "read");
      else mounts.bind(path, storedFile(store, withoutCredentials(readPlainFile(path))), "read");
    } catch {
      // Without a clean copy, as on a full disk, git does without these settings.
      if (mounts.kinds.get(path) === "read") mounts.kinds.delete(path);
    }
  }
}
