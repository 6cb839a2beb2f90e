import type { AuditEntry } from "../../ports/audit.js";
import type { Clock } from "../../ports/clock.js";
import type { AuditLog } from "../../ports/owner.js";
import { linkSpellings } from "./known-link.js";
import type { OwnerPorts } from "./owner-ports.js";

/** While following, a call gets a line of its own as `running` once it has taken this long. */
const SLOW_CALL_MS = 2000;

export interface AuditQuery {
  readonly since: number;
  readonly sandbox: string | undefined;
  readonly tool: string | undefined;
  readonly refused: boolean;
  readonly follow: boolean;
}

/** An entry as `audit` shows it. A call with no outcome is `running` or `unfinished`. */
export type ShownEntry = Omit<AuditEntry, "outcome"> & { readonly outcome: string };

export interface AuditNews {
  readonly entries: readonly ShownEntry[];
  /** How many lines of the history could not be read. Given once, at its end. */
  readonly torn?: number;
}

type AuditLine = AuditEntry | "torn";

/** The stock agent's lines have no `outcome`, and say only whether the call went well. */
function withOutcome(entry: AuditEntry): ShownEntry {
  return {
    ...entry,
    outcome:
      entry.outcome ??
      (entry.ok === false ? (/refus|denied|switched off/i.test(entry.detail ?? "") ? "refused" : "failed") : "ok"),
  };
}

const entriesOf = (batch: readonly AuditLine[]): AuditEntry[] => batch.filter((line) => line !== "torn");

function filterOf({ sandbox, tool, refused, since }: AuditQuery): (entry: ShownEntry) => boolean {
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
async function* live(reader: AuditLog, clock: Clock): AsyncGenerator<ShownEntry[]> {
  const started = new Map<string | undefined, AuditEntry>();
  for await (const batch of reader.follow()) {
    const entries = entriesOf(batch);
    for (const entry of entries) {
      if (entry.phase === "start") started.set(entry.call, entry);
      else started.delete(entry.call);
    }
    const slow =
      batch.length > 0 ? [] : [...started.values()].filter(({ at }) => !(clock.now() - Date.parse(at) < SLOW_CALL_MS));
    for (const { call } of slow) started.delete(call);
    yield [
      ...entries.filter(({ phase }) => phase !== "start").map(withOutcome),
      ...slow.map((entry) => ({ ...entry, outcome: "running" })),
    ];
  }
}

/** The calls on record that match, one entry each, and then the new ones if the query follows. */
export async function* readAudit(ports: OwnerPorts, query: AuditQuery): AsyncGenerator<AuditNews> {
  const { since, follow } = query;
  const wanted = filterOf(query);
  const reader = await ports.openAuditLog();
  let torn = 0;
  try {
    const livePrefixes = (await ports.daemon.reports()).flatMap(({ report }) => report?.callPrefix ?? []);
    const open = await openCalls(reader.history(since, follow));
    const withoutOutcome = (entry: AuditEntry): ShownEntry =>
      livePrefixes.some((prefix) => String(entry.call).startsWith(prefix))
        ? { ...entry, outcome: "running" }
        : {
            ...entry,
            outcome: "unfinished",
            detail: "Never finished: its agent went down before recording an outcome.",
          };
    for await (const batch of reader.history(since, follow)) {
      const entries = entriesOf(batch);
      torn += batch.length - entries.length;
      const due = entries.filter(({ phase, call }) => phase !== "start" || open.has(call));
      const shown = due.map((entry) => (entry.phase === "start" ? withoutOutcome(entry) : withOutcome(entry)));
      yield { entries: shown.filter(wanted) };
    }
    yield { entries: [], torn };
    if (follow) for await (const entries of live(reader, ports.clock)) yield { entries: entries.filter(wanted) };
  } finally {
    await reader.close();
  }
}
