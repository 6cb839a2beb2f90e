import { shorten } from "../../domain/common/text.js";
import type { RunningReport } from "../../domain/owner/running.js";
import { localTime, say, sayJson } from "./output.js";

const HEADINGS = ["ID", "KIND", "STARTED", "SANDBOX", "COMMAND"];

export function printRunning({ entries, gaps }: RunningReport, json: boolean): void {
  for (const gap of gaps) process.stderr.write(`warning: ${gap}\n`);
  if (json) return sayJson(entries);
  if (entries.length === 0) return say(gaps.length > 0 ? "Nothing else is running." : "Nothing is running.");
  const rows = [
    HEADINGS,
    ...entries.map(({ id, kind, startedAt, sandbox, name, command }) => [
      id,
      kind,
      localTime(startedAt),
      sandbox,
      shorten(name === undefined ? command : `[${name}] ${command}`, 200),
    ]),
  ];
  const widths = HEADINGS.map((_heading, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const padded = (cell: string, column: number): string => cell.padEnd(widths[column] ?? 0);
  say(...rows.map((row) => row.map(padded).join("  ").trimEnd()));
}
