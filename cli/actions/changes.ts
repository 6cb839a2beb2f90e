import { thisMachine } from "../../adapters/system/machine.js";
import { recordOutcome } from "../../domain/audit/entry.js";
import { createPathLocks } from "../../domain/files/path-locks.js";
import { chooseChange, undoChange } from "../../domain/files/undo.js";
import { ownerPermit } from "../../domain/owner/owner-permit.js";
import { quote } from "../../domain/common/text.js";
import { isoTime } from "../../domain/common/time.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Change, HistoryPort } from "../../ports/history.js";
import type { Ports } from "../../ports/ports.js";
import { assemble } from "../container.js";
import { localTime, say, sayJson } from "../output.js";

/** One element of `changes --json`. Trash of unknown origin has no `sandbox` and no `path`. */
interface Row extends Pick<Change, "id" | "at" | "kind" | "to" | "undoneAt"> {
  readonly sandbox?: string;
  readonly path?: string;
  readonly savedAt?: string;
}

async function allRows(history: HistoryPort): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const change of history.newestFirst()) {
    const { id, at, link, kind, path, to, undoneAt } = change;
    const saved = kind === "trash" ? undoneAt === undefined : change.before !== undefined;
    rows.push({ id, at, sandbox: link, kind, path, to, undoneAt, savedAt: saved ? history.locate(change) : undefined });
  }
  const stray = (await history.strayTrash()).map(({ id, at, location }): Row => ({
    id,
    at,
    kind: "trash",
    savedAt: location,
  }));
  return [...rows, ...stray.sort((a, b) => b.at.localeCompare(a.at))];
}

export async function listChanges(json: boolean): Promise<void> {
  const rows = await allRows(assemble(thisMachine()).ports.history);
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

async function noSuchChange(history: HistoryPort, id: string | undefined): Promise<Failure> {
  if (id === undefined) return new Failure("There is nothing to undo.");
  const stray = (await history.strayTrash()).find((item) => item.id === id);
  if (stray)
    return new Failure(`${stray.location} was trashed with no record of where it came from. Move it back yourself.`);
  return new Failure(`There is no change ${quote(id)}. \`intentic-host changes\` lists their ids.`);
}

async function undoAsOwner(ports: Ports, change: Change): Promise<string> {
  const context = { ports, locks: createPathLocks({ ports }), signal: new AbortController().signal };
  return undoChange(context, change, (path, access) => ownerPermit(ports.paths, path, access));
}

export async function undo(id: string | undefined): Promise<void> {
  const { ports } = assemble(thisMachine());
  const change = await chooseChange(ports.history, id);
  const subject = {
    tool: "undo",
    door: "cli",
    sandbox: change?.link,
    call: `cli-${process.pid}-${ports.clock.now().toString(36)}`,
    args: { id: change?.id ?? id },
  } as const;
  try {
    if (!change) throw await noSuchChange(ports.history, id);
    ports.audit.record({ at: isoTime(ports.clock), ...subject, phase: "start" });
    const done = await undoAsOwner(ports, change);
    recordOutcome(ports, subject, "ok", done);
    say(done);
  } catch (error) {
    recordOutcome(ports, subject, "failed", messageOf(error));
    throw error;
  }
}
