import type { Machine } from "../../ports/machine.js";
import { expandHome, pathRules } from "../paths/path-rules.js";

export type IsHidden = (path: string) => boolean;

/**
 * Compiles `--hide` globs. One that starts at `/` or `~` is anchored; any other matches at every depth.
 * What lies below a hidden folder is hidden too. Case is ignored on every platform, which can only hide more.
 */
export async function compileHidden(
  globs: readonly string[],
  machine: Machine,
  realPath: (path: string) => Promise<string>,
): Promise<IsHidden> {
  if (globs.length === 0) return () => false;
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
    return [start, await realPath(start)].flatMap((base) =>
      rest.length > 0 ? readings(rest.join("/")).map((reading) => `${literal(base)}/${reading}`) : literal(base),
    );
  };

  const patterns = (await Promise.all(globs.map(spellings))).flat();
  const matches = picomatch(patterns.flatMap((pattern) => [pattern, `${pattern}/**`]).filter(Boolean), {
    dot: true,
    nocase: true,
    nonegate: true,
    flags: "is",
  });
  // The library's wildcards stop at a line break, which a file name may hold.
  return (path) => matches(slashed(path).replace(/[\r\n\u2028\u2029]/g, " "));
}
