import { Failure, messageOf } from "../../ports/failure.js";
import type { Change, HistoryPort } from "../../ports/history.js";
import type { Ports } from "../../ports/ports.js";
import { recordOutcome } from "../audit/entry.js";
import { quote } from "../common/text.js";
import { isoTime } from "../common/time.js";
import { createPathLocks } from "../files/path-locks.js";
import { chooseChange, undoChange } from "../files/undo.js";
import { OWNER, ownerPathPermit } from "./owner-permit.js";

/** One element of `changes --json`. Trash of unknown origin has no `sandbox` and no `path`. */
export interface ChangeRow extends Pick<Change, "id" | "at" | "kind" | "to" | "undoneAt"> {
  readonly sandbox?: string;
  readonly path?: string;
  readonly savedAt?: string;
}

/** Every link's changes, newest first, and then what is in the trash without a record. */
export async function listChanges({ history }: Pick<Ports, "history">): Promise<ChangeRow[]> {
  const rows: ChangeRow[] = [];
  for await (const change of history.newestFirst(OWNER)) {
    const { id, at, link, kind, path, to, undoneAt } = change;
    const saved = kind === "trash" ? undoneAt === undefined : change.before !== undefined;
    rows.push({ id, at, sandbox: link, kind, path, to, undoneAt, savedAt: saved ? history.locate(change) : undefined });
  }
  const stray = (await history.strayTrash(OWNER)).sort((a, b) => b.at.localeCompare(a.at));
  return [...rows, ...stray.map(({ id, at, location }): ChangeRow => ({ id, at, kind: "trash", savedAt: location }))];
}

async function noSuchChange(history: HistoryPort, id: string | undefined): Promise<Failure> {
  if (id === undefined) return new Failure("There is nothing to undo.");
  const stray = (await history.strayTrash(OWNER)).find((item) => item.id === id);
  return new Failure(
    stray
      ? `${stray.location} was trashed with no record of where it came from. Move it back yourself.`
      : `There is no change ${quote(id)}. \`intentic-host changes\` lists their ids.`,
  );
}

/** Undoes the change with this id, or else the latest, and audits that. Says what it did. */
export async function undoAsOwner(ports: Ports, id: string | undefined): Promise<string> {
  const { clock, history } = ports;
  const change = await chooseChange(history, id, { permit: OWNER, reveals: () => true });
  const call = `cli-${Math.floor(clock.random() * 36 ** 4).toString(36)}-${clock.now().toString(36)}`;
  const subject = { tool: "undo", door: "cli", sandbox: change?.link, call, args: { id: change?.id ?? id } } as const;
  try {
    if (!change) throw await noSuchChange(history, id);
    ports.audit.record({ at: isoTime(clock), ...subject, phase: "start" });
    const context = { ports, permit: OWNER, locks: createPathLocks({ ports }), signal: new AbortController().signal };
    const done = await undoChange(context, change, (path, access) => ownerPathPermit(ports.paths, path, access));
    recordOutcome(ports, subject, "ok", done);
    return done;
  } catch (error) {
    recordOutcome(ports, subject, "failed", messageOf(error));
    throw error;
  }
}
