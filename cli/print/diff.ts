import { dirname, relative, sep } from "node:path";
import { projectRoot } from "../../adapters/checkpoints/project-root.js";
import { printable } from "../../adapters/text/printable.js";
import { count } from "../../domain/common/bytes.js";
import { type FileDiff, modesDiffer } from "../../domain/diff/compare.js";
import type { Side } from "../../domain/diff/steps.js";
import type { DiffPart } from "../../domain/owner/diff.js";
import { contains, pathRules } from "../../domain/paths/path-rules.js";
import type { Change } from "../../ports/history.js";
import type { Machine } from "../../ports/machine.js";
import { localTime } from "./output.js";

const COLOURS: Readonly<Record<string, number>> = { "+": 32, "-": 31, "@": 36, "#": 33, header: 1 };
/** Git's name for no content, by which `patch` tells an empty file from a missing one. */
const EMPTY_BLOB = "e69de29";

const onTerminal = (): boolean => process.stdout.isTTY;

function paint(line: string, as: string = line.charAt(0)): string {
  const colour = onTerminal() && !process.env["NO_COLOR"] && COLOURS[as];
  return colour ? `\x1b[${colour}m${line}\x1b[m` : line;
}

/** `patch` and `git apply` pass over such a line. */
const comment = (text: string): string => paint(`# ${printable(text)}`);

/** The project around a file. Outside any, the present folder if the file is in it, and else the file's own. */
export function projectOf(path: string, { home, platform }: Machine): string {
  const root = projectRoot(path, "", home);
  if (root !== path) return root;
  return contains(pathRules(platform), process.cwd(), dirname(path)) ? process.cwd() : dirname(path);
}

/** Git's own quoting, which is harmless to show and still names the file. */
function quoted(name: string): string {
  const escaped = Array.from(name, (character) => {
    if (printable(character) === character) return character.replace(/["\\]/, "\\$&");
    return Array.from(Buffer.from(character), (byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("");
  }).join("");
  return escaped === name && !name.includes(" ") ? name : `"${escaped}"`;
}

function title({ id, at, link, kind, path, to, command, undoneAt, left }: Change): string {
  const what = command?.text ?? (to === undefined ? path : `${path} -> ${to}`);
  const undone = undoneAt === undefined ? "" : left ? "  (partly undone)" : "  (undone)";
  return `${id}  ${localTime(at)}  ${link}  ${kind}  ${what}${undone}`;
}

const octal = (side: Side | undefined): string => (side?.mode ?? 0o644).toString(8);
const gitMode = (side: Side): string => (side.kind === "link" ? "120000" : `10${octal(side).padStart(4, "0")}`);

function summary(file: FileDiff, more: readonly string[] = []): string {
  const { from, to, before, after, remarks } = file;
  const kind = (before ?? after)?.kind;
  const facts = [
    !before ? "new" : !after ? "deleted" : from !== to ? "moved" : "changed",
    ...(kind === "link" || kind === "folder" ? [kind] : []),
  ].join(" ");
  const mode = modesDiffer(file) ? [`mode ${octal(before)} -> ${octal(after)}`] : [];
  const name = from === to ? quoted(to) : `${quoted(from)} -> ${quoted(to)}`;
  return `${name}: ${[facts, ...mode, ...more, ...remarks].join("; ")}`;
}

function header(file: FileDiff): string[] {
  const { from, to, before, after, hunks = [] } = file;
  const [a, b] = [quoted(`a/${from}`), quoted(`b/${to}`)];
  const lines = [`diff --git ${a} ${b}`];
  if (!before && after) lines.push(`new file mode ${gitMode(after)}`);
  if (before && !after) lines.push(`deleted file mode ${gitMode(before)}`);
  if (before && after && (modesDiffer(file) || after.kind === "link"))
    lines.push(`old mode ${gitMode(before)}`, `new mode ${gitMode(after)}`);
  if (from !== to) lines.push(`rename from ${quoted(from)}`, `rename to ${quoted(to)}`);
  if (hunks.length > 0) lines.push(`--- ${before ? a : "/dev/null"}`, `+++ ${after ? b : "/dev/null"}`);
  else if (!before || !after) lines.push(`index ${before ? `${EMPTY_BLOB}..0000000` : `0000000..${EMPTY_BLOB}`}`);
  return lines.map((line) => paint(line, "header"));
}

function patchLines(file: FileDiff): string[] {
  if (!file.hunks) return [comment(summary(file))];
  const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`;
  const lines = file.hunks.flatMap((hunk) =>
    [`@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`].concat(hunk.lines),
  );
  // A patch needs the CR of a CRLF. A person needs to see it only where it may be the difference.
  const mixed = new Set(lines.filter((line) => /^[+-]/.test(line)).map((line) => line.endsWith("\r"))).size > 1;
  const lineEnd = !onTerminal() ? "\r" : mixed ? "\\r" : "";
  let escapes = false;
  const body = lines.map((line) => {
    const text = line.replace(/\r$/, "");
    const harmless = text.replace(/[^\t]+/g, printable);
    escapes ||= harmless !== text;
    return paint(harmless + (text === line ? "" : lineEnd));
  });
  const more = escapes ? ["control characters are shown as escapes, so not fit for patch"] : [];
  return [...(more.length + file.remarks.length > 0 ? [comment(summary(file, more))] : []), ...header(file), ...body];
}

/** Waits for the reader, so that a slow one costs no memory. False once it has gone. */
function write(lines: readonly string[]): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(`${lines.join("\n")}\n`, (error) => resolve(!error)));
}

export async function printDiff(parts: AsyncIterable<DiffPart>, stat: boolean): Promise<void> {
  const total = { changes: 0, paths: 0, added: 0, removed: 0 };
  let folder = "";
  const named = (path: string): string => (folder === "" ? path : relative(folder, path) || ".").replaceAll(sep, "/");

  function statLine(file: FileDiff): string {
    const signed = (sign: string): number =>
      (file.hunks ?? []).reduce((sum, { lines }) => sum + lines.filter((line) => line.startsWith(sign)).length, 0);
    const [added, removed] = [signed("+"), signed("-")];
    total.added += added;
    total.removed += removed;
    return summary(file, added + removed > 0 ? [`${paint(`+${added}`)} ${paint(`-${removed}`)}`] : []);
  }

  function linesOf(part: DiffPart): string[] {
    if ("change" in part) {
      total.changes++;
      return [title(part.change), ...part.notes.map((note) => `  ${note}`)].map(comment);
    }
    if ("folder" in part) {
      folder = part.folder;
      return [comment(folder === "" ? "In several drives" : `In ${folder}`)];
    }
    total.paths++;
    const file = { ...part.file, from: named(part.file.from), to: named(part.file.to) };
    return stat ? [statLine(file)] : patchLines(file);
  }

  for await (const part of parts) if (!(await write(linesOf(part)))) return;
  if (total.changes === 0) process.stderr.write("No change on record matches.\n");
  else if (total.paths === 0) await write([comment("No difference to show.")]);
  else if (stat) await write([`${count(total.paths, "path")}, +${total.added} -${total.removed}`]);
}
