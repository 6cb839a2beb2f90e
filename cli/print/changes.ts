import type { ChangeRow } from "../../domain/owner/changes.js";
import { count } from "../../domain/common/bytes.js";
import { quote, shorten } from "../../domain/common/text.js";
import { describeUndo } from "../../domain/undo/wording.js";
import { localTime, say, sayJson } from "./output.js";

const COMMAND_CHARS = 80;

function subjectOf({ path, to, from, moves, entries, command, undo }: ChangeRow): string {
  if (undo) return describeUndo(undo) + (undo.unfinished ? "  (interrupted)" : "");
  if (moves) return `${path}  (${count(moves.length, "move")})`;
  if (entries) return `${from === undefined ? "" : `${from} -> `}${path}  (${count(entries, "path")})`;
  if (!command) return `${path}${to === undefined ? "" : ` -> ${to}`}`;
  const facts = [
    count(command.entries, "path"),
    command.uncoveredCount && `${command.uncoveredCount} not covered`,
    command.head && "HEAD moved",
    command.unsure && "may be your own editing",
  ];
  return `${path}  ${quote(shorten(command.text, COMMAND_CHARS))}  (${facts.filter(Boolean).join(", ")})`;
}

export function printChanges(rows: readonly ChangeRow[], json: boolean): void {
  if (json) return sayJson(rows);
  if (rows.length === 0) return say("No file changes are recorded, and the trash is empty.");
  const stray = rows.filter(({ path }) => path === undefined);
  for (const row of rows) {
    const { id, at, sandbox, kind, path, undoneAt, partly } = row;
    if (path === undefined) continue;
    const undone = undoneAt === undefined ? "" : partly ? "  (partly undone)" : "  (undone)";
    say(`${id}  ${localTime(at)}  ${sandbox}  ${kind.padEnd(9)}  ${subjectOf(row)}${undone}`);
  }
  if (stray.length > 0) say("In the trash with no record of where it came from, so move it back yourself:");
  for (const { at, savedAt } of stray) say(`  ${localTime(at)}  ${savedAt}`);
}
