import type { Machine } from "../../ports/machine.js";
import type { PathPort } from "../../ports/paths.js";
import { compileHidden, type IsHidden } from "./hidden.js";
import { containsFolded, type PathRules, pathRules } from "../paths/path-rules.js";
import type { Policy } from "./policy.js";
import type { Place } from "./protected-places.js";

/** `key` is `real` folded for comparing. */
export interface Folder {
  readonly spelled: string;
  readonly real: string;
  readonly key: string;
}

export interface KeyedPlace extends Place {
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
  readonly isHidden: IsHidden;
}

/** Each gives undefined when the disk does not answer. */
export interface Lookups {
  readonly realPath: (path: string) => Promise<string | undefined>;
  readonly linkTargets: (folder: string) => Promise<string[] | undefined>;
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
  { realPath }: Lookups,
  places: readonly KeyedPlace[],
): Promise<ResolvedPolicy> {
  const rules = pathRules(machine.platform);
  const realOrSpelled = async (path: string): Promise<string> => (await realPath(path)) ?? path;
  const locate = async (spelled: string): Promise<Folder> => {
    const real = await realOrSpelled(spelled);
    return { spelled, real, key: rules.fold(real) };
  };
  const lists = limits.damaged === undefined ? [grant.folders, ...limits.folderLists] : [[]];
  const layers = await Promise.all(lists.map((folders) => Promise.all(folders.map(locate))));
  const folders = layers.reduce((common, layer) => intersect(rules, common, layer));
  return { rules, layers, folders, places, isHidden: await compileHidden(limits.hide, machine, realOrSpelled) };
}
