import { Failure } from "../../ports/failure.js";
import type { PathPermit } from "../../ports/permit.js";
import type { ToolPorts } from "../../ports/ports.js";
import type { Findings, FoundLine } from "../../ports/search.js";
import type { Answer } from "../calls/tool.js";
import { quote } from "../common/text.js";
import { count } from "../common/bytes.js";
import { charsetGiven, UTF8 } from "./charset.js";
import { DOCUMENT_ENDINGS } from "./documents.js";
import { isAscii } from "./encoding.js";
import { compileGlob } from "./glob.js";
import { PAGE_CHARS } from "./lines.js";
import { loosen, standIns } from "./look-alikes.js";
import { dataWithNotes } from "./reading.js";
import { SearchText } from "./search-text.js";

const DEADLINE_MS = 30_000;
const DEFAULT_MATCHES = 100;
const MAX_MATCHES = 5000;
const MAX_PATTERN_CHARS = 10_000;
/** A search can have more to say than a page leaves room for. */
const MORE_NOTE_CHARS = 2400;

export interface SearchRequest {
  readonly path: string;
  readonly pattern?: string;
  readonly glob?: string;
  readonly ignoreCase?: boolean;
  readonly context?: number;
  readonly limit?: number;
  readonly includeIgnored?: boolean;
  readonly encoding?: string;
}

/** Names start with the path as the caller gave it, so that they can be passed to other tools as they are. */
function shownName(searched: string, name: string): string {
  const path =
    name === ""
      ? searched
      : /^\.?$|^\.[\\/]$/.test(searched)
        ? name.replace(/^~/, "./~")
        : `${searched.replace(/[\\/]$/, "")}/${name}`;
  return /[\u0000-\u001f]/.test(path) ? quote(path) : path;
}

function lineRow(
  name: string,
  { number, matches, bytes, cut, cutBefore }: FoundLine,
  place: string | undefined,
): string {
  const mark = matches ? ":" : "-";
  const excerpt = `${cutBefore ? "…" : ""}${UTF8.decode(bytes)}${cut || cutBefore ? " [line cut]" : ""}`;
  return `${name}${mark}${number}${mark}${place ? `[${place}] ` : ""}${excerpt}`;
}

function* rowsOf(
  { files }: Findings,
  searched: string,
  texts: SearchText,
): Generator<{ row: string; matches: boolean }> {
  for (const file of files.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const name = shownName(searched, file.name);
    if (file.lines.length === 0) yield { row: name, matches: true };
    for (const line of file.lines)
      yield { row: lineRow(name, line, texts.placeOf(name, line.number)), matches: line.matches };
  }
}

function page(
  findings: Findings,
  searched: string,
  texts: SearchText,
  limit: number,
): { rows: string[]; shown: number; more: boolean } {
  const rows: string[] = [];
  let [shown, chars] = [0, 0];
  for (const { row, matches } of rowsOf(findings, searched, texts)) {
    chars += row.length + 1;
    if (chars > PAGE_CHARS - MORE_NOTE_CHARS || (matches && shown === limit)) return { rows, shown, more: true };
    rows.push(row);
    if (matches) shown++;
  }
  return { rows, shown, more: findings.more };
}

export async function searchFolder(
  { search, documents, clock, machine }: ToolPorts,
  permit: PathPermit<"read">,
  request: SearchRequest,
  signal: AbortSignal,
): Promise<Answer> {
  const { ignoreCase = false, context = 0, includeIgnored = false } = request;
  // Models often send an empty string for an argument that they don't use.
  const pattern = request.pattern || undefined;
  if (pattern && (pattern.length > MAX_PATTERN_CHARS || pattern.includes("\0")))
    throw new Failure(`pattern must be at most ${MAX_PATTERN_CHARS} characters, with no NUL character.`);
  const glob = request.glob
    ? compileGlob(request.glob, ignoreCase || machine.platform !== "linux", [request.path, permit.path])
    : undefined;
  const limit = Math.min(request.limit ?? DEFAULT_MATCHES, MAX_MATCHES);
  const named = await charsetGiven(request.encoding);
  const searcher = await search();

  signal.throwIfAborted();
  const stopper = new AbortController();
  const texts = new SearchText(named, documents, stopper.signal);
  const stop = (): void => stopper.abort();
  const stopTimer = clock.after(DEADLINE_MS, stop);
  signal.addEventListener("abort", stop);
  const wants = (name: string): boolean => glob?.matches(name) ?? true;
  const findings = await searcher
    .search(permit, {
      pattern,
      loosePattern: pattern && loosen(pattern),
      thorough: named !== undefined || !isAscii(pattern ?? ""),
      textOf: (name, file) => texts.of(shownName(request.path, name), file),
      ignoreCase,
      context,
      includeIgnored,
      limit,
      wants,
      endings: glob?.endings,
      documentEndings: documents && DOCUMENT_ENDINGS,
      signal: stopper.signal,
    })
    .finally(stopTimer);
  signal.throwIfAborted();

  const { rows, shown, more } = page(findings, request.path, texts, limit);
  const matched = findings.files.flatMap(({ lines }) => lines.filter(({ matches }) => matches));
  const alike = standIns(
    matched.map(({ bytes }) => UTF8.decode(bytes)),
    pattern ?? "",
  );
  return dataWithNotes(rows.length > 0 ? rows.join("\n") : "No matches.", [
    more &&
      `${count(shown, "match", "matches")} shown, and there are more. ` +
        `Narrow path, pattern or glob${shown === limit && limit < MAX_MATCHES ? ", or raise limit" : ""}.`,
    stopper.signal.aborted &&
      `The search was stopped after ${DEADLINE_MS / 1000} s, so there may be more. Narrow path or glob.`,
    alike && `Text that looks the same counts as a match, and some lines have ${alike}.`,
    ...texts.notes(),
    findings.unchecked &&
      !more &&
      "Any binary files were skipped. With encoding, all files are checked and the skipped counted.",
    findings.incomplete && "Some files could not be read, or changed during the search, and were left out.",
    rows.length === 0 &&
      !includeIgnored &&
      "Files that .gitignore names were skipped; includeIgnored searches them too.",
  ]);
}
