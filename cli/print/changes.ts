import type { ChangeRow } from "../../domain/owner/changes.js";
import { localTime, say, sayJson } from "./output.js";

export function printChanges(rows: readonly ChangeRow[], json: boolean): void {
  if (json) return sayJson(rows);
  if (rows.length === 0) return say("No file changes are recorded, and the trash is empty.");
  const stray = rows.filter(({ path }) => path === undefined);
  for (const { id, at, sandbox, kind, path, to, undoneAt } of rows) {
    if (path === undefined) continue;
    const moved = to === undefined ? "" : ` -> ${to}`;
    const undone = undoneAt === undefined ? "" : "  (undone)";
    say(`${id}  ${localTime(at)}  ${sandbox}  ${kind.padEnd(9)}  ${path}${moved}${undone}`);
  }
  if (stray.length > 0) say("In the trash with no record of where it came from, so move it back yourself:");
  for (const { at, savedAt } of stray) say(`  ${localTime(at)}  ${savedAt}`);
}
