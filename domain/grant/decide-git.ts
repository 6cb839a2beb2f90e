import { isOnlyMentioned } from "../../ports/permit.js";
import type { Ports } from "../../ports/ports.js";
import { joinPath, splitPath } from "../paths/names.js";
import { contains, type PathRules } from "../paths/path-rules.js";
import type { Target } from "./decide-path.js";
import { inspectorOf, withAncestors } from "./disk-view.js";
import { type FoundGitCode, GIT_FOLDER_MARKERS, isGitFolder, markersIn } from "./git-layout.js";

/** Whether a change touches what git runs, or the way to it. A repository may move whole, with all that it runs. */
export function touchesGitCode(rules: PathRules, code: readonly FoundGitCode[], { real, access }: Target): boolean {
  const holds = (inner: string): boolean => contains(rules, real, inner);
  const closed = code.filter((each) => !isOnlyMentioned(each));
  return closed.some(({ path, links, repository, configured }) => {
    if (access === "remove" && repository !== undefined && holds(repository)) return configured && !holds(path);
    return contains(rules, path, real) || (access !== "write" && [path, ...links].some(holds));
  });
}

/** Whether this name can help to make its folder a git folder. */
export const isGitMarker = (rules: PathRules, name: string): boolean =>
  GIT_FOLDER_MARKERS.some((marker) => rules.fold(marker) === rules.fold(name));

/**
 * Whether a change would make or unmake a git folder, which decides if its `config` and `hooks` count as code.
 * `coming` are the folded paths that are written along with it.
 */
export async function remakesGitFolder(
  { paths }: Ports,
  rules: PathRules,
  target: Target,
  coming?: ReadonlySet<string>,
): Promise<boolean> {
  const { real, access } = target;
  for (const path of withAncestors(rules, real)) {
    const { folder, name } = splitPath(rules, path);
    const added = GIT_FOLDER_MARKERS.find((marker) => rules.fold(marker) === rules.fold(name));
    if (added === undefined) continue;
    const has = await markersIn(inspectorOf(paths), rules, folder);
    // Restoring from the trash is asked for as a removal too.
    const after = access === "remove" && path === real ? !has(added) : true;
    const willHave = (marker: string): boolean =>
      marker === added ? after : has(marker) || Boolean(coming?.has(rules.fold(joinPath(rules, folder, marker))));
    if (isGitFolder(has) !== isGitFolder(willHave)) return true;
  }
  return false;
}
