import type { Machine } from "../../ports/machine.js";
import type { Pins } from "../../ports/paths.js";
import { withAncestors } from "./disk-view.js";
import { expandHome, type PathRules, pathRules } from "../paths/path-rules.js";

export type IsHidden = (path: string) => boolean;

export interface Globs {
  readonly matches: IsHidden;
  /** Whether a path matches the first folders of a glob, so that something below it may be hidden. */
  readonly matchesStart: IsHidden;
}

/** Hides, besides what the globs match, whatever one of these links gives a name that they match. */
export function throughLinks(rules: PathRules, { matches }: Globs, links: Pins["hiddenLinks"]): IsHidden {
  if (links.length === 0) return matches;
  const linksTo = new Map<string, string[]>();
  for (const [link, target] of links)
    linksTo.set(rules.fold(target), [...(linksTo.get(rules.fold(target)) ?? []), link]);
  return (path) =>
    matches(path) ||
    withAncestors(rules, path).some((above) =>
      linksTo.get(rules.fold(above))?.some((link) => matches(link + path.slice(above.length))),
    );
}

/**
 * Compiles `--hide` globs. One that starts at `/` or `~` is anchored; any other matches at every depth.
 * What lies below a hidden folder is hidden too. Case is ignored on every platform, which can only hide more.
 */
export async function compileHidden(
  globs: readonly string[],
  machine: Machine,
  leadsTo: (path: string) => Promise<string[]>,
): Promise<Globs> {
  if (globs.length === 0) return { matches: () => false, matchesStart: () => false };
  const { default: picomatch } = await import("picomatch/posix.js");
  const rules = pathRules(machine.platform);
  const slashed = (path: string): string => path.replaceAll(rules.separator, "/").normalize("NFC");
  const literal = (path: string): string =>
    slashed(path)
      .replace(/[*?[\]{}()!+@|^$"]/g, "\\$&")
      .replace(/\/$/, "");
  // Brackets may be a wildcard or part of a name, so both readings hide. Parentheses and the rest are never special.
  const readings = (glob: string): string[] => [
    glob.replace(/[()+@|^$"]/g, "\\$&"),
    glob.replace(/[[\]{}()!+@|^$"]/g, "\\$&"),
  ];

  const spellings = async (typed: string): Promise<string[]> => {
    const glob = slashed(typed.trim())
      .replace(/^\.\//, "")
      .replace(/(.)\/+$/, "$1");
    if (!rules.isAbsolute(expandHome(rules, machine.home, glob)))
      return readings(glob).map((reading) => `**/${reading}`);
    // Paths are judged by where they lead, so the fixed start of a glob has to be resolved too.
    const parts = glob.split("/");
    const firstWild = parts.findIndex((part) => /[*?[{]/.test(part));
    const rest = firstWild < 0 ? [] : parts.splice(firstWild);
    const start = rules.absolute(expandHome(rules, machine.home, `${parts.join("/")}/`), "");
    return [start, ...(await leadsTo(start))].flatMap((base) =>
      rest.length > 0 ? readings(rest.join("/")).map((reading) => `${literal(base)}/${reading}`) : literal(base),
    );
  };

  const patterns = (await Promise.all(globs.map(spellings))).flat();
  const matcher = (all: readonly string[]): IsHidden => {
    const matches = picomatch(all.filter(Boolean), { dot: true, nocase: true, nonegate: true, flags: "is" });
    // The library's wildcards stop at a line break, which a file name may hold.
    return (path) => matches(slashed(path).replace(/[\r\n\u2028\u2029]/g, " "));
  };
  const starts = patterns
    .flatMap((pattern) => [...pattern.matchAll(/\//g)].map(({ index }) => pattern.slice(0, index)))
    .filter((start) => !/^(\*\*\/?)*$/.test(start));
  return {
    matches: matcher(patterns.flatMap((pattern) => [pattern, `${pattern}/**`])),
    matchesStart: matcher(starts),
  };
}
