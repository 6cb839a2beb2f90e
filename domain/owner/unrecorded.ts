import { readAudit } from "./audit.js";
import type { OwnerPorts } from "./owner-ports.js";

const MAX_NAMED = 3;

/** A warning if commands of this time left something running, since no checkpoint covers what that changed. */
export async function unrecordedWork(ports: OwnerPorts, since: number, sandbox?: string): Promise<string[]> {
  const details: string[] = [];
  for await (const { entries } of readAudit(ports, { since, sandbox, tool: "leftover", refused: false, follow: false }))
    for (const { ok, detail } of entries) if (ok && detail) details.push(detail);
  if (details.length === 0) return [];
  const more = details.length > MAX_NAMED ? [`So did ${details.length - MAX_NAMED} more.`] : [];
  return [
    ...details.slice(0, MAX_NAMED),
    ...more,
    "What that changed is not on record, and can't be undone. `intentic-host ps` lists what still runs.",
  ];
}
