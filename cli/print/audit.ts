import { mainArgument } from "../../domain/audit/entry.js";
import { localTime } from "./output.js";
import { printable } from "../../adapters/text/printable.js";
import type { AuditNews, ShownEntry } from "../../domain/owner/audit.js";

/** Events whose arguments only repeat their detail. */
const SAID_IN_DETAIL = ["setScopes", "limit", "pause", "gap"];

function shownValue(value: unknown): string {
  return typeof value === "string" && /^[^\s"]+$|^\[\d+ characters\]$/.test(value) ? value : JSON.stringify(value);
}

function auditLine({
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

/** Waits for the reader, so that a slow one costs no memory. False once it has gone. */
function write(text: string): Promise<boolean> {
  return new Promise((resolve) => process.stdout.write(text, (error) => resolve(!error)));
}

export async function printAudit(news: AsyncIterable<AuditNews>, json: boolean): Promise<void> {
  let shown = 0;
  for await (const { entries, torn = 0, hint } of news) {
    const lines = entries.map((entry) => `${printable(json ? JSON.stringify(entry) : auditLine(entry))}\n`);
    shown += lines.length;
    if (lines.length > 0 && !(await write(lines.join("")))) return;
    if (hint !== undefined && shown === 0)
      process.stderr.write(`No call of that tool is on record. ${printable(hint)}\n`);
    if (torn > 0)
      process.stderr.write(`${torn} ${torn === 1 ? "line was" : "lines were"} torn or unreadable, and skipped.\n`);
  }
  if (shown === 0 && !json) process.stderr.write("Nothing on record matches.\n");
}
