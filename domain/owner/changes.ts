import type { AuditEntry } from "../../ports/audit.js";
import { messageOf } from "../../ports/failure.js";
import type { Change, CommandFacts, HistoryPort, UndoFacts } from "../../ports/history.js";
import type { Ports } from "../../ports/ports.js";
import { recordOutcome } from "../audit/entry.js";
import { Projects } from "../checkpoints/projects.js";
import { STDIO_LINK } from "../common/sandbox-url.js";
import { quote } from "../common/text.js";
import { isoTime } from "../common/time.js";
import { createPathLocks } from "../files/path-locks.js";
import type { Undoer, UndoRequest } from "../undo/request.js";
import { undo } from "../undo/undo.js";
import { knownLink } from "./known-link.js";
import type { OwnerPorts } from "./owner-ports.js";
import { OWNER, ownerPathPermit } from "./owner-permit.js";

/** An undo has no `start` lines with paths, so its outcome lists many. */
const MAX_AUDITED_PATHS = 10_000;

/** One element of `changes --json`. Trash of unknown origin has no `sandbox` and no `path`. */
export interface ChangeRow extends Pick<
  Change,
  "id" | "at" | "kind" | "to" | "from" | "moves" | "entries" | "undoneAt"
> {
  readonly sandbox?: string;
  readonly path?: string;
  readonly savedAt?: string;
  readonly command?: CommandFacts;
  readonly undo?: UndoFacts;
  /** Some of it is not undone, though it has `undoneAt`. */
  readonly partly?: boolean;
}

/** Every link's changes, newest first, and then what is in the trash without a record. */
export async function listChanges({ history }: Pick<Ports, "history">): Promise<ChangeRow[]> {
  const rows: ChangeRow[] = [];
  for await (const change of history.newestFirst(OWNER)) {
    const { id, at, link, kind, path, to, undoneAt } = change;
    const saved = kind === "trash" ? undoneAt === undefined : change.before !== undefined;
    const savedAt = saved ? history.locate(change) : undefined;
    const { command, undo: facts, left, from, entries } = change;
    const parts = facts?.parts.map((part) => ({ id: part.id })) ?? [];
    const moves = change.moves?.map((move) => ({ path: move.path, to: move.to }));
    const more = { from, moves, entries, command, undo: facts && { ...facts, parts }, partly: left && true };
    rows.push({ id, at, sandbox: link, kind, path, to, undoneAt, savedAt, ...more });
  }
  const stray = (await history.strayTrash(OWNER)).sort((a, b) => b.at.localeCompare(a.at));
  return [...rows, ...stray.map(({ id, at, location }): ChangeRow => ({ id, at, kind: "trash", savedAt: location }))];
}

async function noSuchChange(history: HistoryPort, id: string): Promise<string> {
  const stray = (await history.strayTrash(OWNER)).find((item) => item.id.toLowerCase() === id);
  return stray
    ? `${stray.location} was trashed with no record of where it came from. Move it back yourself.`
    : `There is no change ${quote(id)}. \`intentic-host changes\` lists their ids.`;
}

/** Puts on record what running commands have changed so far, and what those of a killed agent had. */
export async function catchUpHistory(ports: OwnerPorts): Promise<void> {
  await ports.daemon.checkpoint([]);
  if (!ports.checkpoints) return;
  await new Projects(ports, ports.checkpoints)
    .recover(OWNER)
    .catch((error: unknown) => ports.log(`Interrupted commands could not be recorded: ${messageOf(error)}`));
}

/** The link that a typed `--sandbox` means, which may be one that only the history still knows. */
export async function linkInHistory(ports: OwnerPorts, typed: string): Promise<string> {
  const links = new Set([STDIO_LINK]);
  for await (const { link } of ports.history.newestFirst(OWNER)) if (link !== OWNER.link) links.add(link);
  return knownLink(typed, ports.config.read(), [...links]);
}

/** `touched` gathers the paths that the undo asks to change. */
async function ownerUndoer(ports: Ports, touched = new Set<string>()): Promise<Undoer> {
  const permitter: Undoer["permitter"] = (path, access) => {
    if (access !== "read") touched.add(path);
    return ownerPathPermit(ports.paths, path, access);
  };
  return {
    ports,
    permit: OWNER,
    locks: createPathLocks({ ports }),
    signal: new AbortController().signal,
    sight: await permitter(ports.machine.stateDir, "read"),
    permitter,
    permitAll: (paths, access) => Promise.all(paths.map((path) => permitter(path, access))),
    mayChange: async () => true,
    words: {
      skip: "--skip-changed",
      unsure: "--include-unsure, or giving its id,",
      missing: (id) => noSuchChange(ports.history, id),
    },
  };
}

/** Undoes what the request selects, by default the latest change, and audits that. Says what it did. */
export async function undoAsOwner(
  ports: Ports & Partial<Pick<OwnerPorts, "daemon">>,
  request: UndoRequest = {},
): Promise<readonly string[]> {
  const { clock } = ports;
  if (request.dryRun) return (await undo(await ownerUndoer(ports), request)).lines;
  const { link, since, ...rest } = request;
  const args = { ...rest, since: since === undefined ? undefined : new Date(since).toISOString() };
  const call = `cli-${Math.floor(clock.random() * 36 ** 4).toString(36)}-${clock.now().toString(36)}`;
  const subject = { tool: "undo", door: "cli", sandbox: link, call, args } as const;
  const touched = new Set<string>();
  const reached = (): Pick<AuditEntry, "paths" | "morePaths"> => ({
    ...(touched.size > 0 && { paths: [...touched].slice(0, MAX_AUDITED_PATHS) }),
    ...(touched.size > MAX_AUDITED_PATHS && { morePaths: touched.size - MAX_AUDITED_PATHS }),
  });
  try {
    ports.audit.record({ at: isoTime(clock), ...subject, phase: "start" });
    const { lines, paths, links } = await undo(await ownerUndoer(ports, touched), request);
    // A job that is running there would otherwise be taken for the author.
    await ports.daemon?.checkpoint(paths);
    recordOutcome(
      ports,
      { ...subject, sandbox: links.length === 1 ? links[0] : link, ...reached() },
      "ok",
      lines.join(" "),
    );
    return lines;
  } catch (error) {
    recordOutcome(ports, { ...subject, ...reached() }, "failed", messageOf(error));
    throw error;
  }
}
