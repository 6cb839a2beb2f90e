import type { AuditEntry } from "../../ports/audit.js";
import type { Clock } from "../../ports/clock.js";
import type { AuditLog } from "../../ports/owner.js";
import { quote } from "../common/text.js";
import { editDistance } from "../files/near-miss.js";
import { linkCalled, linkSpellings } from "./known-link.js";
import type { OwnerPorts } from "./owner-ports.js";

/** While following, a call gets a line of its own as `running` once it has taken this long. */
const SLOW_CALL_MS = 2000;
const MAX_TOOL_NAMES = 100;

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
  /** Why a filter may have matched nothing. */
  readonly hint?: string;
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

function linksMeant({ config }: OwnerPorts, sandbox: string): string[] {
  let links: ReturnType<typeof config.read> = [];
  try {
    links = config.read();
  } catch {
    // The log must stay readable while the config is damaged.
  }
  return [...linkSpellings(sandbox), linkCalled(sandbox, links) ?? []].flat();
}

function toolHint(typed: string | undefined, onRecord: ReadonlySet<string>): string | undefined {
  const wanted = typed?.trim().toLowerCase().slice(0, 100);
  const names = [...onRecord];
  if (wanted === undefined || names.length === 0 || names.some((name) => name.toLowerCase() === wanted))
    return undefined;
  const distance = (name: string): number => editDistance(wanted, name.toLowerCase());
  const near = names.filter((name) => distance(name) <= 2 || name.includes(wanted));
  return near.length > 0
    ? `Did you mean ${near
        .sort((a, b) => distance(a) - distance(b))
        .slice(0, 3)
        .map(quote)
        .join(" or ")}?`
    : `The tools on record are: ${names.sort().map(quote).join(", ")}.`;
}

/** A call has a further `start` line for each path or input that it came to while running. */
function merged(first: AuditEntry | undefined, more: AuditEntry): AuditEntry {
  if (!first) return more;
  const input = [first.args?.["input"], more.args?.["input"]].filter((text) => typeof text === "string").join("\n");
  return {
    ...first,
    ...(input !== "" && { args: { ...first.args, input } }),
    ...(more.paths && { paths: [...(first.paths ?? []), ...more.paths] }),
  };
}

function filterOf(ports: OwnerPorts, { sandbox, tool, refused, since }: AuditQuery): (entry: ShownEntry) => boolean {
  const links = sandbox === undefined ? undefined : linksMeant(ports, sandbox);
  return (entry) =>
    !(Date.parse(entry.at) < since) &&
    (!links || links.includes(entry.sandbox ?? "")) &&
    (tool === undefined || entry.tool.toLowerCase() === tool.trim().toLowerCase()) &&
    (!refused || entry.outcome === "refused");
}

/** The calls that started and have no outcome. */
async function openCalls(history: AsyncIterable<AuditLine[]>): Promise<Map<string | undefined, AuditEntry>> {
  const open = new Map<string | undefined, AuditEntry>();
  for await (const batch of history) {
    for (const entry of entriesOf(batch)) {
      if (entry.phase === "start") open.set(entry.call, merged(open.get(entry.call), entry));
      else open.delete(entry.call);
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
      if (entry.phase === "start") started.set(entry.call, merged(started.get(entry.call), entry));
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
  const wanted = filterOf(ports, query);
  const reader = await ports.openAuditLog();
  let torn = 0;
  const tools = new Set<string>();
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
      const shown = entries.flatMap((entry) => {
        if (entry.outcome !== "malformed" && tools.size < MAX_TOOL_NAMES) tools.add(entry.tool);
        if (entry.phase !== "start") return withOutcome(entry);
        const whole = open.get(entry.call);
        open.delete(entry.call);
        return whole ? withoutOutcome(whole) : [];
      });
      yield { entries: shown.filter(wanted) };
    }
    yield { entries: [], torn, hint: toolHint(query.tool, tools) };
    if (follow) for await (const entries of live(reader, ports.clock)) yield { entries: entries.filter(wanted) };
  } finally {
    await reader.close();
  }
}
