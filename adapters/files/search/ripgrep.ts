import { isUtf8 } from "node:buffer";
import { access, constants, lstat } from "node:fs/promises";
import { basename, dirname, join, sep } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { Failure } from "../../../ports/failure.js";
import type { PathPermit } from "../../../ports/permit.js";
import type { Findings, FoundFile, FoundLine, SearchPort, SearchQuery } from "../../../ports/search.js";
import type { ProcessRunner } from "../../process/runner.js";
import { confirmFound } from "./confirm-found.js";
import { explained, fileFailure, ignore } from "../disk/failures.js";
import { holding, PinnedFolder } from "../disk/pinned.js";
import { openFile } from "../disk/reading.js";
import { PipedFiles } from "./piped-files.js";
import { RipgrepOutput } from "./ripgrep-output.js";
import { ripgrepPath } from "./ripgrep-path.js";

/** rg holds a whole line in memory, so it gets larger files only through us. */
const SIZE_FLAG = "--max-filesize=32M";
/** Lists the text files that rg reads right by itself: valid Unicode, no PDF, with no NUL and no lone CR. */
const PLAIN_TEXT_FLAGS = [
  SIZE_FLAG,
  "--encoding=utf-8",
  "--files-without-match",
  "--regexp=^%PDF-|\\x{FFFD}|\\r[^\\r\\n]",
];
/** How `--debug` tells of a file above that size. */
const TOO_LARGE = /: \d+ bytes$/;
/** Telling every file's kind takes twice as long as searching it. */
const MAX_CHECKED_FILES = 500;
/** Several times what an answer holds. */
const MAX_FOUND_BYTES = 256 * 1024;
const MAX_STDERR_CHARS = 4000;
const PATTERN_ERROR = /^(?:rg: )?(?:regex |the literal |PCRE2: error compiling|[Cc]ompiled regex|pattern contains)/;
/**
 * Look-around and back-references.
 * Other patterns keep to the default engine, which is linear and explains its errors better.
 */
const NEEDS_PCRE = /\(\?<?[=!]|\\[1-9]/;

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
const LINE_FLAGS = ["--line-number", "--column", "--with-filename", "--no-heading", "--no-context-separator", "--crlf"];

class BadPattern extends Failure {}

async function inRepository(folder: string): Promise<boolean> {
  return (
    (await lstat(join(folder, ".git")).catch(ignore)) !== undefined ||
    (dirname(folder) !== folder && inRepository(dirname(folder)))
  );
}

function typeFlags(type: string, endings: readonly string[]): string[] {
  const anyCase = (ending: string): string =>
    ending.replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
  return endings.map((ending) => `--type-add=${type}:*${anyCase(ending)}`);
}

/** The endings of the documents that the query may want. */
function documentEndingsOf({ pattern, endings = [], documentEndings = [] }: SearchQuery): readonly string[] {
  const wanted = endings.map((ending) => ending.toLowerCase());
  const overlaps = (ending: string): boolean => wanted.some((one) => one.endsWith(ending) || ending.endsWith(one));
  return pattern === undefined ? [] : documentEndings.filter((ending) => wanted.length === 0 || overlaps(ending));
}

/** Every value is joined to its flag, so none can be read as a flag itself. */
async function walkFlags(folder: string, { includeIgnored, endings = [] }: SearchQuery): Promise<string[]> {
  return [
    // In a repository that flag would also apply the .gitignore files above its root.
    ...(includeIgnored ? ["--no-ignore"] : (await inRepository(folder)) ? [] : ["--no-require-git"]),
    // A file type, unlike a glob, does not override .gitignore.
    ...(endings.length > 0 ? [...typeFlags("wanted", endings), "--type=wanted"] : []),
  ];
}

const matchFlags = (pattern: string, { ignoreCase, context, limit }: SearchQuery): string[] => [
  ...LINE_FLAGS,
  ...(NEEDS_PCRE.test(pattern) ? ["--engine=auto"] : []),
  ...(ignoreCase ? ["--ignore-case"] : []),
  `--context=${context}`,
  `--max-count=${limit + 1}`,
  `--regexp=${pattern}`,
];

interface Pass {
  readonly folder: PinnedFolder;
  readonly args: readonly string[];
  readonly query: SearchQuery;
  /** Is asked once for each file, and decides whether it is found. */
  readonly admits: (name: string) => boolean;
  readonly input?: AsyncIterable<string>;
}

interface Outcome extends Findings {
  readonly metLarge: boolean;
}

async function runPass(runner: ProcessRunner, { folder, args, query, admits, input }: Pass): Promise<Outcome> {
  const file = await ripgrepPath();
  const child = await runner.start({
    file,
    args: [...COMMON_FLAGS, ...args],
    cwd: folder.at("."),
    stdio: [input ? "pipe" : "ignore", "pipe", "pipe"],
  });
  // rg stops reading once it has found enough.
  const fed = input && child.process.stdin && pipeline(input, child.process.stdin).catch(ignore);
  const output = new RipgrepOutput(args.includes("--line-number"));
  const files: FoundFile[] = [];
  let current: { path: string; lines?: FoundLine[] } | undefined;
  let [matches, bytes, more, metLarge, stderr] = [0, 0, false, false, ""];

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

  if (child.process.stderr)
    createInterface(child.process.stderr).on("line", (line) => {
      metLarge ||= TOO_LARGE.test(line);
      if (!/^(?:rg: )?DEBUG\|/.test(line)) stderr = `${stderr}${line}\n`.slice(0, MAX_STDERR_CHARS);
    });
  child.process.stdout?.on("data", take);
  const closed = new Promise((resolve) => child.process.once("close", resolve));
  if (query.signal.aborted) stop();
  query.signal.addEventListener("abort", stop);
  const [{ code, signal }] = await Promise.all([child.exited, closed, fed]);
  query.signal.removeEventListener("abort", stop);

  if (code === 2 && current === undefined && PATTERN_ERROR.test(stderr)) {
    const cause = stderr.includes("multiline")
      ? "A match can't span lines."
      : stderr.replace(/^rg: |^~+\r?\n/gm, "").trim();
    throw new BadPattern(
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
  return { files, more, metLarge, incomplete: code === 2 };
}

/** Searches the text that the query makes of these files. They are opened safely, so nothing needs confirming. */
async function searchPiped(
  runner: ProcessRunner,
  { folder, args, query }: Omit<Pass, "admits">,
  names: readonly string[],
  pathOf: (name: string) => string,
): Promise<Findings> {
  if (names.length === 0) return { files: [], more: false, incomplete: false };
  const piped = new PipedFiles(query);
  const { files, more } = await runPass(runner, {
    folder,
    args: [...args, "--text", "--encoding=none", "--line-buffered", "-"],
    query,
    admits: () => true,
    input: piped.text(names, (name) => openFile(pathOf(name))),
  });
  return { files: piped.apart(files[0]?.lines ?? []), more, incomplete: piped.unread.length > 0 };
}

async function searchIn(
  runner: ProcessRunner,
  permit: PathPermit,
  query: SearchQuery,
  folder: PinnedFolder,
  only: string | undefined,
): Promise<Findings> {
  const pathOf = (name: string): string => join(folder.path, only ?? name);
  const admits = (name: string): boolean => query.wants(name) && permit.reveals(pathOf(name));
  const matching = query.pattern === undefined ? undefined : matchFlags(query.pattern, query);
  if (only !== undefined) {
    const names = admits(only) ? [""] : [];
    if (matching) return searchPiped(runner, { folder, args: matching, query }, names, pathOf);
    return { files: names.map((name) => ({ name, lines: [] })), more: false, incomplete: false };
  }
  const startedAt = Date.now();
  const endings = documentEndingsOf(query);
  const scope = [...(await walkFlags(folder.path, query)), ...typeFlags("document", endings)];
  const walk = (flags: readonly string[], take = admits, limit = query.limit): Promise<Outcome> =>
    runPass(runner, { folder, args: [...scope, ...flags, "--", `.${sep}`], query: { ...query, limit }, admits: take });
  const list = async (flags: readonly string[]): Promise<Set<string>> => {
    const names = new Set<string>();
    if (!query.signal.aborted) await walk(flags, (name) => !names.add(name));
    return names;
  };

  const noDocuments = endings.length > 0 ? ["--type-not=document"] : [];
  const [found, listed] = await Promise.all([
    walk(matching ? [SIZE_FLAG, "--debug", ...noDocuments, ...matching] : ["--files"]),
    endings.length > 0 ? list(["--files", "--type=document"]) : [],
  ]);
  const confirmed = await confirmFound(folder, found.files, startedAt);
  const incomplete = found.incomplete || confirmed.length < found.files.length;
  if (!matching) return { files: confirmed, more: found.more, incomplete };

  // What is binary, large or in another charset is read again by us. With plenty found, only what is shown matters.
  const garbled = confirmed.filter(({ lines }) => !lines.every(({ bytes }) => isUtf8(bytes))).map(({ name }) => name);
  const doubtful = query.thorough || found.metLarge || confirmed.length === 0 || garbled.length > 0;
  const unchecked = found.more || (!doubtful && (await walk(["--files"], () => true, MAX_CHECKED_FILES)).more);
  const [all, plain] = unchecked
    ? [garbled, new Set<string>()]
    : await Promise.all([list(["--files", ...noDocuments]), list([...PLAIN_TEXT_FLAGS, ...noDocuments])]);
  // Documents take the longest, so they come last.
  const documents = [...listed].filter(
    (name) => !found.more && endings.some((end) => name.toLowerCase().endsWith(end)),
  );
  const reread = [...[...all].filter((name) => !plain.has(name)).sort(), ...documents.sort()];
  const others = query.signal.aborted ? [] : reread.filter(admits);
  const piped = await searchPiped(runner, { folder, args: matching, query }, others, pathOf);
  const replaced = new Set(query.signal.aborted ? piped.files.map(({ name }) => name) : others);
  return {
    files: [...confirmed.filter(({ name }) => !replaced.has(name)), ...piped.files],
    more: found.more || piped.more,
    unchecked,
    incomplete: incomplete || piped.incomplete,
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
  const loosely = (permit: PathPermit, query: SearchQuery): Promise<Findings> =>
    search(permit, { ...query, pattern: query.loosePattern ?? query.pattern }).catch((error: unknown) => {
      if (error instanceof BadPattern) return search(permit, query);
      throw error;
    });
  return { search: (permit, query) => explained(permit.path, loosely(permit, query)) };
}
