import type { Inspector, PathPort } from "../../ports/paths.js";
import { joinPath, splitPath } from "../paths/names.js";
import type { PathRules } from "../paths/path-rules.js";

const MAX_LINK_HOPS = 40;

const BLIND: Inspector = {
  kindOf: async () => undefined,
  linkTarget: async () => undefined,
  entries: async () => [],
  text: async () => undefined,
};

export const inspectorOf = (paths: PathPort): Inspector => paths.inspector ?? BLIND;

/** A path and each folder above it, deepest first. */
export function withAncestors(rules: PathRules, path: string): string[] {
  const { folder, name } = splitPath(rules, path);
  return name === "" || folder.length >= path.length || !rules.isAbsolute(folder)
    ? [path]
    : [path, ...withAncestors(rules, folder)];
}

export interface Step {
  /** Where the entry really is. */
  readonly entry: string;
  /** For a link: the whole path as it is spelled from here. */
  readonly spelling?: string;
}

/** Each entry that a path passes through. Whoever can replace one of them decides where the path leads. */
export async function wayOf(paths: PathPort, rules: PathRules, path: string): Promise<Step[]> {
  const split = (whole: string): [string, string[]] => {
    const root = rules.absolute(rules.separator, whole);
    return [root, whole.slice(root.length).split(rules.separator).filter(Boolean)];
  };
  const steps: Step[] = [];
  let [at, names] = split(path);
  for (let hops = 0, name = names.shift(); name !== undefined && hops <= MAX_LINK_HOPS; name = names.shift()) {
    if (name === "..") {
      at = splitPath(rules, at).folder;
      continue;
    }
    const entry = joinPath(rules, at, name);
    const target = await inspectorOf(paths).linkTarget(entry);
    if (target === undefined) {
      steps.push({ entry });
      at = entry;
      continue;
    }
    hops++;
    steps.push({ entry, spelling: [entry, ...names].join(rules.separator) });
    [at, names] = split([rules.absolute(target, at), ...names].join(rules.separator));
  }
  return steps;
}

export const linksOn = (way: readonly Step[]): string[] =>
  way.flatMap(({ entry, spelling }) => (spelling === undefined ? [] : [entry]));
