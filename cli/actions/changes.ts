import { thisMachine } from "../../adapters/system/machine.js";
import { listChanges, undoAsOwner } from "../../domain/owner/changes.js";
import { assemble } from "../container.js";
import { localTime, say, sayJson } from "../print/output.js";

export async function printChanges(json: boolean): Promise<void> {
  const rows = await listChanges(assemble(thisMachine()).ports);
  if (json) return sayJson(rows);
  if (rows.length === 0) return say("No file changes are recorded, and the trash is empty.");
  const stray = rows.filter(({ path }) => path === undefined);
  for (const { id, at, sandbox, kind, path, to, undoneAt } of rows) {
    if (path !== undefined)
      say(
        `${id}  ${localTime(at)}  ${sandbox}  ${kind.padEnd(9)}  ${path}${to === undefined ? "" : ` -> ${to}`}${undoneAt === undefined ? "" : "  (undone)"}`,
      );
  }
  if (stray.length > 0) say("In the trash with no record of where it came from, so move it back yourself:");
  for (const { at, savedAt } of stray) say(`  ${localTime(at)}  ${savedAt}`);
}

export async function undo(id: string | undefined): Promise<void> {
  say(await undoAsOwner(assemble(thisMachine()).ports, id));
}
