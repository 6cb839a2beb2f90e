import type { PathPort, Pins } from "../../ports/paths.js";
import type { Machine } from "../../ports/machine.js";
import { compileHidden, type Globs, type IsHidden } from "./hidden.js";
import { containsFolded, type PathRules, pathRules } from "../paths/path-rules.js";
import type { Policy } from "./policy.js";
import type { Place } from "./protected-places.js";
import type { MovedFolder } from "./verdict.js";

/** `key` is `real` folded for comparing. */
export interface Folder {
  readonly spelled: string;
  readonly real: string;
  readonly key: string;
  /** Where the name leads now, if that is no longer `real`. It grants nothing there. */
  readonly movedTo?: string;
}

export interface KeyedPlace extends Place {
  /** The links on the way to it. */
  readonly links?: readonly string[];
  readonly key: string;
}

/** Where a policy's folders and the protected places really are. With it, deciding needs no I/O. */
export interface ResolvedPolicy {
  readonly rules: PathRules;
  /** The pushed folders first, then each of the owner's lists. A path must pass every layer. */
  readonly layers: readonly (readonly Folder[])[];
  /** What the layers have in common. */
  readonly folders: readonly Folder[];
  readonly places: readonly KeyedPlace[];
  readonly globs: Globs;
  readonly isHidden: IsHidden;
  readonly hiddenTargets: readonly string[];
  /** Where the names lead that have no pin yet, and those that only the owner can have changed. */
  readonly toPin: { readonly fresh: Pins["names"]; readonly followed: Pins["names"] };
  /** Why a pin that is needed could not be saved. */
  readonly pinFault?: string;
}

/** Each gives undefined when the disk does not answer. */
export interface Lookups {
  readonly realPath: (path: string) => Promise<string | undefined>;
  readonly linkTargets: (folder: string) => Promise<string[] | undefined>;
  readonly linksOn: (path: string) => Promise<string[] | undefined>;
  readonly isChangeable: (name: string, pins: Pins) => Promise<boolean | undefined>;
}

const MAX_ENTRIES_CHECKED_FOR_LINKS = 300;

/** Where the links below a small real folder lead. */
export async function linkTargets(paths: PathPort, folder: string): Promise<string[]> {
  const targets: string[] = [];
  let checked = 0;
  for await (const entry of paths.descendants(folder)) {
    const real = await paths.realPath(entry, true).catch(() => entry);
    if (real !== entry) targets.push(real);
    if (++checked >= MAX_ENTRIES_CHECKED_FOR_LINKS) break;
  }
  return targets;
}

function intersect(rules: PathRules, left: readonly Folder[], right: readonly Folder[]): Folder[] {
  const inner = left.flatMap((a) =>
    right.flatMap((b) => (containsFolded(rules, b.key, a.key) ? [a] : containsFolded(rules, a.key, b.key) ? [b] : [])),
  );
  return [...new Map(inner.map((folder) => [folder.key, folder])).values()];
}

export async function resolvePolicy(
  { grant, limits }: Policy,
  machine: Machine,
  { realPath, isChangeable }: Lookups,
  places: readonly KeyedPlace[],
  pins: Pins,
): Promise<ResolvedPolicy> {
  const rules = pathRules(machine.platform);
  const fresh: Record<string, string> = {};
  const followed: Record<string, string> = {};
  const locate = async (spelled: string): Promise<Folder> => {
    const now = await realPath(spelled);
    const pinned = pins.names[spelled];
    const at = (real: string): Folder => ({ spelled, real, key: rules.fold(real) });
    if (now === undefined) return at(pinned ?? spelled);
    if (pinned === undefined) fresh[spelled] = now;
    else if (rules.fold(pinned) !== rules.fold(now)) {
      if ((await isChangeable(spelled, pins)) !== false) return { ...at(pinned), movedTo: now };
      followed[spelled] = now;
    }
    return at(now);
  };
  const lists = limits.damaged === undefined ? [grant.folders, ...limits.folderLists] : [[]];
  const layers = await Promise.all(lists.map((folders) => Promise.all(folders.map(locate))));
  const folders = layers.reduce((common, layer) => intersect(rules, common, layer));
  const hiddenTargets: string[] = [];
  const globs = await compileHidden(limits.hide, machine, async (start) => {
    const { real, movedTo } = await locate(start);
    hiddenTargets.push(real);
    return movedTo === undefined ? [real] : [real, movedTo];
  });
  return { rules, layers, folders, places, globs, isHidden: globs.matches, hiddenTargets, toPin: { fresh, followed } };
}

export function movedFolders({ layers }: ResolvedPolicy): MovedFolder[] {
  const moved = layers.flat().flatMap(({ spelled, real, movedTo }) => (movedTo ? [{ spelled, real, movedTo }] : []));
  return [...new Map(moved.map((folder) => [folder.spelled, folder])).values()];
}
