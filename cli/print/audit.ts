import { mainArgument } from "../../domain/audit/entry.js";
import type { AuditEntry } from "../../ports/audit.js";
import { localTime } from "./output.js";

/** An entry as `audit` shows it. A call with no outcome is `running` or `unfinished`. */
export type ShownEntry = Omit<AuditEntry, "outcome"> & { readonly outcome: string };

/** Events whose arguments only repeat their detail. */
const SAID_IN_DETAIL = ["setScopes", "limit", "pause"];

/** The stock agent's lines have no `outcome`, and say only whether the call went well. */
export function withOutcome(entry: AuditEntry): ShownEntry {
  return {
    ...entry,
    outcome:
      entry.outcome ??
      (entry.ok === false ? (/refus|denied|switched off/i.test(entry.detail ?? "") ? "refused" : "failed") : "ok"),
  };
}

function shownValue(value: unknown): string {
  return typeof value === "string" && /^[^\s"]+$|^\[\d+ characters\]$/.test(value) ? value : JSON.stringify(value);
}

export function auditLine({
  at,
  outcome,
  sandbox,
  tool,
  args = {},
  paths = [],
  exitCode,
  durationMs,
  detail,
}: ShownEntry): string {
  const shownArgs = SAID_IN_DETAIL.includes(tool)
    ? []
    : Object.entries(args).map(([name, value]) => `${name}=${shownValue(value)}`);
  const ledTo = paths
    .filter((path) => !Object.values(args).includes(path))
    .map((path) => `${"command" in args ? "in" : "→"} ${shownValue(path)}`);
  const figures = [
    exitCode !== undefined && `exit ${exitCode}`,
    durationMs !== undefined && (durationMs < 1000 ? `${durationMs} ms` : `${(durationMs / 1000).toFixed(1)} s`),
  ].filter(Boolean);
  return [
    localTime(at),
    String(outcome).padEnd(10),
    String(sandbox ?? "-").replace(/^https?:\/\//, ""),
    [tool, ...shownArgs, ...ledTo].join(" "),
    figures.length > 0 && `(${figures.join(", ")})`,
    typeof detail !== "string"
      ? JSON.stringify(detail)
      : !mainArgument(args).startsWith(detail.replace(/…$/, "")) && detail,
  ]
    .filter(Boolean)
    .join("  ");
}
