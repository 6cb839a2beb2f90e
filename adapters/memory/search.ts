import picomatch from "picomatch/posix.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { FoundFile, FoundLine, SearchPort, SearchQuery } from "../../ports/search.js";
import { fileFailure } from "../files/disk/failures.js";
import type { MemoryDisk } from "./disk.js";

function compile({ pattern = "", loosePattern = pattern, ignoreCase }: SearchQuery): RegExp {
  try {
    // An error should show the pattern as it was given.
    RegExp(pattern);
    return new RegExp(loosePattern, ignoreCase ? "i" : "");
  } catch (error) {
    throw new Failure(`pattern is not a usable regular expression.\n${messageOf(error)}`);
  }
}

function linesMatching(text: string, pattern: RegExp, context: number): FoundLine[] {
  const lines = text.replace(/^\ufeff|\r?\n$/g, "").split(/\r?\n/);
  const hits = lines.map((line) => pattern.test(line));
  return lines.flatMap((line, index) =>
    hits.slice(Math.max(0, index - context), index + context + 1).includes(true)
      ? [{ number: index + 1, matches: hits[index] === true, bytes: Buffer.from(line), cut: false }]
      : [],
  );
}

/** Searches with JavaScript's regular expressions. Of .gitignore it knows plain patterns, not negation. */
export function createMemorySearch(disk: MemoryDisk): SearchPort {
  const { paths } = disk;
  const below = (folder: string, path: string): string => paths.relative(folder, path).replaceAll(paths.sep, "/");

  const ignoredFrom = (folder: string, path: string): boolean => {
    const rules = (disk.text(paths.join(folder, ".gitignore")) ?? "")
      .split(/\r?\n/)
      .filter((rule) => /^[^#!]/.test(rule));
    const globs = rules
      .map((rule) => rule.replace(/\/$/, ""))
      .map((rule) => (rule.includes("/") ? rule.replace(/^\//, "") : `**/${rule}`));
    if (
      picomatch(
        globs.flatMap((glob) => [glob, `${glob}/**`]),
        { dot: true },
      )(below(folder, path))
    )
      return true;
    return paths.dirname(folder) !== folder && ignoredFrom(paths.dirname(folder), path);
  };

  return {
    async search(permit, query) {
      const top = disk.get(permit.path);
      if (!top) throw fileFailure("ENOENT", permit.path);
      const pattern = compile(query);
      const files: FoundFile[] = [];
      let matches = 0;
      for (const path of top.kind === "file" ? [permit.path] : disk.descendants(permit.path)) {
        const [name, node] = [below(permit.path, path), disk.get(path)];
        const skipped =
          name !== "" &&
          (name.split("/").includes(".git") || (!query.includeIgnored && ignoredFrom(paths.dirname(path), path)));
        if (node?.kind !== "file" || skipped || !query.wants(name || paths.basename(path)) || !permit.reveals(path))
          continue;
        const { bytes } = node;
        const read = async (at: number, length: number): Promise<Uint8Array> => bytes.subarray(at, at + length);
        let text = "";
        if (query.pattern !== undefined)
          for await (const run of query.textOf(name, { size: bytes.length, read })) text += run;
        const lines = text === "" ? [] : linesMatching(text, pattern, query.context);
        if (query.pattern !== undefined && lines.length === 0) continue;
        files.push({ name, lines });
        matches += Math.max(1, lines.filter((line) => line.matches).length);
        if (matches > query.limit) break;
      }
      return { files, more: matches > query.limit, incomplete: false };
    },
  };
}
