import { access, constants, lstat } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import { Failure } from "../../../ports/failure.js";
import type { PathPermit } from "../../../ports/permit.js";
import type { Findings, FoundFile, FoundLine, SearchPort, SearchQuery } from "../../../ports/search.js";
import type { ProcessRunner } from "../../process/runner.js";
import { confirmFound, confirmLegacy } from "./confirm-found.js";
import { explained, fileFailure, ignore } from "../disk/failures.js";
import { holding, PinnedFolder } from "../disk/pinned.js";
import { RipgrepOutput } from "./ripgrep-output.js";
import { ripgrepPath } from "./ripgrep-path.js";

const MAX_COLUMNS = 400;
/** Several times what an answer holds. */
const MAX_FOUND_BYTES = 256 * 1024;
const MAX_STDERR_CHARS = 4000;
const PATTERN_ERROR = /^(?:rg: )?(?:regex |the literal |PCRE2: error compiling|[Cc]ompiled regex|pattern contains)/;
/**
 * Look-around and back-references.
 * Other patterns keep to the default engine, which is linear and explains its errors better.
 */
const NEEDS_PCRE = /\(\?<?[=!]|\\[1-9]/;
const WINDOWS_1252_LETTER = /[\xa0-\xff€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]/;

// Messages about single files are off, since they would name files that the gate refuses.
const COMMON_FLAGS = [
  "--no-config",
  "--no-messages",
  "--no-ignore-messages",
  "--null",
  "--color=never",
  "--hidden",
  "--glob=!.git",
];
const LINE_FLAGS = [
  "--line-number",
  "--with-filename",
  "--no-heading",
  "--no-context-separator",
  "--crlf",
  `--max-columns=${MAX_COLUMNS}`,
  "--max-columns-preview",
];

async function inRepository(folder: string): Promise<boolean> {
  return (
    (await lstat(join(folder, ".git")).catch(ignore)) !== undefined ||
    (dirname(folder) !== folder && inRepository(dirname(folder)))
  );
}

/** Every value is joined to its flag, so none can be read as a flag itself. */
async function flagsFor(
  folder: string,
  { pattern, ignoreCase, context, includeIgnored, limit, endings = [] }: SearchQuery,
): Promise<string[]> {
  const anyCase = (ending: string): string =>
    ending.replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
  return [
    ...COMMON_FLAGS,
    // In a repository that flag would also apply the .gitignore files above its root.
    ...(includeIgnored ? ["--no-ignore"] : (await inRepository(folder)) ? [] : ["--no-require-git"]),
    // A file type, unlike a glob, does not override .gitignore.
    ...(endings.length > 0
      ? [...endings.map((ending) => `--type-add=wanted:*${anyCase(ending)}`), "--type=wanted"]
      : []),
    ...(NEEDS_PCRE.test(pattern ?? "") ? ["--engine=auto"] : []),
    ...(pattern === undefined
      ? ["--files"]
      : [
          ...LINE_FLAGS,
          `--context=${context}`,
          `--max-count=${limit + 1}`,
          ...(ignoreCase ? ["--ignore-case"] : []),
          `--regexp=${pattern}`,
        ]),
  ];
}

interface Pass {
  readonly folder: PinnedFolder;
  readonly args: readonly string[];
  readonly query: SearchQuery;
  readonly admits: (name: string) => boolean;
}

async function runPass(runner: ProcessRunner, { folder, args, query, admits }: Pass): Promise<Findings> {
  const file = await ripgrepPath();
  const child = await runner.start({ file, args, cwd: folder.at(".") });
  const output = new RipgrepOutput(query.pattern !== undefined);
  const files: FoundFile[] = [];
  let current: { path: string; lines?: FoundLine[] } | undefined;
  let [matches, bytes, more, stderr] = [0, 0, false, ""];

  // rg starts nothing itself, so there is no tree to wait for.
  const stop = (): void => void child.process.kill("SIGKILL");
  const take = (chunk: Buffer): void => {
    if (more) return;
    for (const record of output.feed(chunk)) {
      if (record.path !== current?.path) {
        const name = record.path.slice(2).replaceAll(sep, "/");
        current = { path: record.path, lines: admits(name) ? [] : undefined };
        if (current.lines) files.push({ name, lines: current.lines });
      }
      if (!current.lines) continue;
      const line = record.line?.();
      if (line) current.lines.push(line);
      matches += line?.matches === false ? 0 : 1;
      bytes += record.path.length + (line?.bytes.length ?? 0);
      if ((more = matches > query.limit || bytes > MAX_FOUND_BYTES)) break;
    }
    if ((more ||= output.overflowed)) stop();
  };

  child.process.stderr?.on("data", (chunk: Buffer) => (stderr = (stderr + String(chunk)).slice(0, MAX_STDERR_CHARS)));
  child.process.stdout?.on("data", take);
  const closed = new Promise((resolve) => child.process.once("close", resolve));
  if (query.signal.aborted) stop();
  query.signal.addEventListener("abort", stop);
  const [{ code, signal }] = await Promise.all([child.exited, closed]);
  query.signal.removeEventListener("abort", stop);

  if (code === 2 && current === undefined && PATTERN_ERROR.test(stderr)) {
    const cause = stderr.includes("multiline")
      ? "A match can't span lines."
      : stderr.replace(/^rg: |^~+\r?\n/gm, "").trim();
    throw new Failure(
      "pattern is not a usable regular expression. Put a backslash before characters such as ( [ { . " +
        `* that stand for themselves.\n${cause}`,
    );
  }
  // Status 2 with nothing on stderr only means that some file could not be read.
  const finished =
    more ||
    query.signal.aborted ||
    code === 0 ||
    code === 1 ||
    (code === 2 && (stderr === "" || current !== undefined));
  if (!finished)
    throw new Failure(
      `The search failed: ripgrep ended with ${signal ?? `status ${code}`}. ` +
        `Ask the owner to check that ${file} runs and is version 13 or newer.`,
    );
  return { files, more, incomplete: code === 2 };
}

async function searchIn(
  runner: ProcessRunner,
  permit: PathPermit,
  query: SearchQuery,
  folder: PinnedFolder,
  only: string | undefined,
): Promise<Findings> {
  const startedAt = Date.now();
  const args = [...(await flagsFor(folder.path, query)), "--", `.${sep}${only ?? ""}`];
  const admits = (name: string): boolean => query.wants(name) && permit.reveals(join(folder.path, name));
  const found = await runPass(runner, { folder, args, query, admits });
  const confirmed = await confirmFound(folder, found.files, startedAt);
  const files = new Map(confirmed.map((file) => [file.name, file]));
  let { more } = found;

  // rg takes files as UTF-8 or, with a BOM, UTF-16. Letters such as é are other bytes in Windows-1252.
  if (!more && !query.signal.aborted && WINDOWS_1252_LETTER.test(query.pattern ?? "")) {
    const again = await runPass(runner, { folder, args: ["--encoding=windows-1252", ...args], query, admits });
    for (const file of await confirmLegacy(folder, again.files)) files.set(file.name, file);
    more = again.more;
  }
  return {
    files: [...files.values()].map((file) => (only === undefined ? file : { ...file, name: "" })),
    more,
    incomplete: found.incomplete || confirmed.length < found.files.length,
  };
}

export function createRipgrep(runner: ProcessRunner): SearchPort {
  const search = async (permit: PathPermit, query: SearchQuery): Promise<Findings> => {
    const { path } = permit;
    const stats = await lstat(path);
    if (!stats.isFile() && !stats.isDirectory()) throw fileFailure(stats.isSymbolicLink() ? "ELOOP" : "special", path);
    await access(path, constants.R_OK | (stats.isFile() ? 0 : constants.X_OK));
    return holding(PinnedFolder.take(stats.isFile() ? dirname(path) : path), (folder) =>
      searchIn(runner, permit, query, folder, stats.isFile() ? basename(path) : undefined),
    );
  };
  return { search: (permit, query) => explained(permit.path, search(permit, query)) };
}
