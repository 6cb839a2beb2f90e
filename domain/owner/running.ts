import { Failure } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";
import type { Tell } from "../../ports/owner.js";
import type { RunningEntry } from "../../ports/running.js";
import { recordOutcome } from "../audit/entry.js";
import { quote, shorten } from "../common/text.js";
import type { OwnerPorts } from "./owner-ports.js";

const STOPPED_BY_OWNER = "The owner stopped it with `intentic-host stop`. Ask them before starting it again.";

export interface RunningReport {
  /** Oldest first. */
  readonly entries: readonly RunningEntry[];
  /** What the list may be missing. */
  readonly gaps: readonly string[];
}

export function platformGaps({ platform }: Machine): string[] {
  return platform === "win32"
    ? ["On Windows, what a finished command left in the background is not listed or ended. Task Manager shows it."]
    : [];
}

export async function listRunning({ daemon, machine }: OwnerPorts): Promise<RunningReport> {
  const { entries, unlisted } = await daemon.running();
  const gaps = unlisted.map(({ name, isAgent, report }) => {
    const who = isAgent ? "The agent" : `The \`intentic-host mcp\` process ${name}`;
    if (!report) return `${who} did not answer, so what it runs is not listed.`;
    const remedy = isAgent ? "`intentic-host run` restarts it." : "Restart its client.";
    return `${who} is an older version, which can't list or stop what it runs. ${remedy}`;
  });
  return {
    entries: [...entries].sort((one, other) => one.startedAt.localeCompare(other.startedAt)),
    gaps: [...gaps, ...platformGaps(machine)],
  };
}

export async function stopRunning(ports: OwnerPorts, typed: string, tell: Tell): Promise<void> {
  const { entries, gaps } = await listRunning(ports);
  const entry = entries.find(({ id }) => id === typed.trim().toLowerCase());
  if (!entry) {
    const unknown = `Nothing with the id ${quote(typed)} is running. \`intentic-host ps\` lists what is.`;
    throw new Failure([unknown, ...gaps].join("\n"));
  }
  const { id, kind, command, sandbox } = entry;
  const hasStopped = await ports.daemon.end(id, STOPPED_BY_OWNER);
  const what = `${kind} ${id}: ${shorten(command, 200)}`;
  const detail = hasStopped
    ? `Stopped the ${what}`
    : `Some of its processes still run: they may be another user's, or stuck on a disk. It is the ${what}`;
  const subject = { tool: "stop", sandbox, door: "cli", args: { id, kind, command } } as const;
  recordOutcome(ports, subject, hasStopped ? "ok" : "failed", detail);
  if (!hasStopped) throw new Failure(detail);
  tell(detail);
}

/** Ends what one link, or every link, left behind and no removal of a link has ended. */
export async function endLeftovers(ports: OwnerPorts, link: string | undefined, tell: Tell): Promise<void> {
  const left = (await ports.daemon.running()).entries.filter(
    ({ sandbox, kind, unattended }) => (link ?? sandbox) === sandbox && (unattended || kind === "leftover"),
  );
  const ending = left.map(async ({ id, command }) => {
    const hasStopped = await ports.daemon.end(id, "The owner ran `intentic-host uninstall`.");
    return `${hasStopped ? "Ended" : "Could not end"} what ${quote(command)} left running.`;
  });
  for (const line of [...(await Promise.all(ending)), ...platformGaps(ports.machine)]) tell(line);
}
