import type { LinkConfig } from "../../ports/config.js";
import { Failure } from "../../ports/failure.js";
import { recordOutcome } from "../audit/entry.js";
import { linkName } from "../common/sandbox-url.js";
import { type Finding, finding } from "./finding.js";
import type { OwnerPorts } from "./owner-ports.js";

/** Says so while the newer agent's trash holds links or limits that the state folder lacks. */
export async function trashedStateWarnings({
  otherAgents,
  machine,
}: Pick<OwnerPorts, "otherAgents" | "machine">): Promise<string[]> {
  const { folder, lostLinks, lostLimits } = (await otherAgents.trashedState()) ?? {};
  if (!lostLinks && !lostLimits) return [];
  const files = [lostLinks && "config.json", lostLimits && "limits.json"].filter(Boolean).join(" and ");
  return [
    `intentic-machine moved this program's state folder to ${folder}` +
      `${lostLimits ? ", so the limits and pauses in it no longer apply" : ""}. ` +
      `Move what it holds back into ${machine.stateDir}, or delete its ${files} to start afresh.`,
  ];
}

/** A new link must not come online without the limits that the owner believes to hold. */
export async function requireLimitsInPlace(ports: OwnerPorts): Promise<void> {
  if (!(await ports.otherAgents.trashedState())?.lostLimits) return;
  throw new Failure(`${(await trashedStateWarnings(ports)).join(" ")} Then run this command again.`);
}

/** The owner may have meant the stock agent's `setup` to replace them. */
export function restoredLinkNotes({ config, machine }: OwnerPorts): string[] {
  const [restored = [], dropped = []] = [config.restored(), config.dropped()].map((links) =>
    links.map(({ sandboxUrl }) => linkName(sandboxUrl)),
  );
  const notes = restored.map(
    (name) =>
      `The link to ${name}, which the stock agent left out of config.json, is back. ` +
      `\`intentic-host uninstall --sandbox ${name}\` removes it.`,
  );
  if (dropped.length === 0) return notes;
  return [
    ...notes,
    `No longer linked, since config.json was removed or replaced: ${dropped.join(", ")}. ` +
      `To link again, run \`intentic-host run --restore-links\`. To forget, delete links.json in ${machine.stateDir}.`,
  ];
}

export async function restoreLinks(ports: OwnerPorts): Promise<string[]> {
  const { config } = ports;
  let back: readonly LinkConfig[] = [];
  await config.update((links) => [...links, ...(back = config.dropped())]);
  const names = back.map(({ sandboxUrl }) => linkName(sandboxUrl));
  for (const sandbox of names) recordOutcome(ports, { tool: "run", sandbox, door: "cli" }, "ok", "Restored the link.");
  return [names.length > 0 ? `Linked again: ${names.join(", ")}.` : "There is no link to restore."];
}

export async function checkOtherAgents(ports: OwnerPorts, startsAtLogin: boolean): Promise<Finding[]> {
  const { otherAgents } = ports;
  const [pid, program, trashed] = await Promise.all([
    otherAgents.stockPid(),
    otherAgents.stockProgram(),
    trashedStateWarnings(ports),
  ]);
  const newer = otherAgents.newerAgent();
  const running =
    pid &&
    `The stock agent is running (pid ${pid}), and knows nothing of your limits and pauses. ` +
      "`intentic-host run` takes over from it.";
  const overwritten =
    program &&
    `${program} is not this program: the stock installer downloads its own agent there unless AGENT_BIN is set. ` +
      "Copy this program over it or delete it, then run the sandbox's command with AGENT_BIN set to this program.";
  const installed =
    newer &&
    `intentic-machine keeps its state in ${newer}. While installed, it removes this program's autostart entry, ` +
      "and may move ~/.intentic/host, with your limits, to its trash. Uninstall it, then run `intentic-host setup`.";
  return [
    ...(running ? [finding("stock agent", running, true, "")] : []),
    ...(overwritten ? [finding("stock agent", overwritten, startsAtLogin, "")] : []),
    ...trashed.map((warning) => finding("newer agent", warning, true, "")),
    ...(installed ? [finding("newer agent", installed, false, "")] : []),
  ];
}
