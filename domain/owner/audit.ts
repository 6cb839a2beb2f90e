import { type AuditLine, AuditReader } from "../../adapters/state/audit-reader.js";
import { thisMachine } from "../../adapters/system/machine.js";
import { printable } from "../../adapters/text/printable.js";
import { quote } from "../common/text.js";
import type { AuditEntry } from "../../ports/audit.js";
import { Failure } from "../../ports/failure.js";
import { askEveryHost } from "../../adapters/daemon/requests.js";
import { linkSpellings } from "./known-link.js";
import { auditLine, type ShownEntry, withOutcome } from "../../cli/print/audit.js";
import { typedMoment } from "../../cli/flags/values.js";

/** While following, a call gets a line of its own as `running` once it has taken this long. */
const SLOW_CALL_MS = 2000;

export interface AuditOptions {
  readonly since: string | undefined;
  readonly sandbox: string | undefined;
  readonly tool: string | undefined;
  readonly refused: boolean;
  readonly follow: boolean;
  readonly json: boolean;
}

const entriesOf = (batch: readonly AuditLine[]): AuditEntry[] => batch.filter((line) => line !== "torn");

function sinceOf(typed: string | undefined): number {
  const since = typed === undefined ? -Infinity : typedMoment(typed, Date.now());
  if (since === undefined)
    throw new Failure(
      `--since takes a time with its unit (90s, 30m, 1h, 7d) or a date such as 2026-01-31, not ${quote(typed ?? "")}.`,
    );
  return since;
}

function filterOf({ sandbox, tool, refused }: AuditOptions, since: number): (entry: ShownEntry) => boolean {
  const links = sandbox === undefined ? undefined : linkSpellings(sandbox);
  return (entry) =>
    !(Date.parse(entry.at) < since) &&
    (!links || links.includes(entry.sandbox ?? "")) &&
    (tool === undefined || entry.tool.toLowerCase() === tool.trim().toLowerCase()) &&
    (!refused || entry.outcome === "refused");
}

/** The calls that started and have no outcome. Only their ids are held. */
async function openCalls(history: AsyncIterable<AuditLine[]>): Promise<Set<string | undefined>> {
  const open = new Set<string | undefined>();
  for await (const batch of history) {
    for (const { phase, call } of entriesOf(batch)) {
      if (phase === "start") open.add(call);
      else open.delete(call);
    }
  }
  return open;
}

/** Each entry that is due a line: outcomes at once, and starts once they have been waiting a while. */
async function* live(reader: AuditReader): AsyncGenerator<ShownEntry[]> {
  const started = new Map<string | undefined, AuditEntry>();
  for await (const batch of reader.follow()) {
    const entries = entriesOf(batch);
    for (const entry of entries) {
      if (entry.phase === "start") started.set(entry.call, entry);
      else started.delete(entry.call);
    }
    const slow =
      batch.length > 0 ? [] : [...started.values()].filter(({ at }) => !(Date.now() - Date.parse(at) < SLOW_CALL_MS));
    for (const { call } of slow) started.delete(call);
    yield [
      ...entries.filter(({ phase }) => phase !== "start").map(withOutcome),
      ...slow.map((entry) => ({ ...entry, outcome: "running" })),
    ];
  }
}

export async function audit(options: AuditOptions): Promise<void> {
  const machine = thisMachine();
  const since = sinceOf(options.since);
  const wanted = filterOf(options, since);
  let shown = 0;
  let torn = 0;
  /** Waits for the reader, so that a slow one costs no memory. False once it has gone. */
  const print = async (entries: readonly ShownEntry[]): Promise<boolean> => {
    const lines = entries
      .filter(wanted)
      .map((entry) => `${printable(options.json ? JSON.stringify(entry) : auditLine(entry))}\n`);
    shown += lines.length;
    return (
      lines.length === 0 || new Promise((resolve) => process.stdout.write(lines.join(""), (error) => resolve(!error)))
    );
  };

  const reader = await AuditReader.open(machine.stateDir);
  try {
    const livePrefixes = (await askEveryHost(machine, "report")).flatMap(({ report }) => report?.callPrefix ?? []);
    const open = await openCalls(reader.history(since, options.follow));
    const withoutOutcome = (entry: AuditEntry): ShownEntry =>
      livePrefixes.some((prefix) => String(entry.call).startsWith(prefix))
        ? { ...entry, outcome: "running" }
        : {
            ...entry,
            outcome: "unfinished",
            detail: "Never finished: its agent went down before recording an outcome.",
          };
    for await (const batch of reader.history(since, options.follow)) {
      const entries = entriesOf(batch);
      torn += batch.length - entries.length;
      const due = entries.filter(({ phase, call }) => phase !== "start" || open.has(call));
      if (!(await print(due.map((entry) => (entry.phase === "start" ? withoutOutcome(entry) : withOutcome(entry))))))
        return;
    }
    if (torn > 0)
      process.stderr.write(`${torn} ${torn === 1 ? "line was" : "lines were"} torn or unreadable, and skipped.\n`);
    if (options.follow) for await (const entries of live(reader)) if (!(await print(entries))) return;
    if (shown === 0 && !options.json) process.stderr.write("Nothing on record matches.\n");
  } finally {
    await reader.close();
  }
}
