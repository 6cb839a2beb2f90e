import type { Approvals } from "../../ports/asking.js";
import type { HostProcess } from "../../ports/daemon.js";
import { STDIO_LINK } from "../common/sandbox-url.js";
import type { EffectiveGrant } from "../grant/effective-grant.js";
import { heldBy, UNSAVED_WARNING } from "../limits/held.js";
import type { AgentStatus } from "../link/agent-status.js";
import type { Links } from "../link/link.js";
import { type LinkStatus, linkStatus } from "../link/link-keeper.js";
import { listApprovals } from "./approvals.js";
import { trashedStateWarnings } from "./other-agents.js";
import type { OwnerPorts } from "./owner-ports.js";

export interface StatusReport {
  /** Its warnings include those of the `intentic-host mcp` processes. */
  readonly agent: AgentStatus;
  /** How many things `intentic-host ps` lists. */
  readonly runningCount: number;
  readonly approvals: Approvals;
  readonly stdio: { readonly running: number; readonly grant: EffectiveGrant };
}

/** The running agent's own word, or else what is saved. */
export async function agentStatus({ daemon, config, audit }: OwnerPorts, host: Links): Promise<AgentStatus> {
  const live = await daemon.status();
  if (live) return live;
  return {
    running: false,
    links: await Promise.all(config.read().map((link) => linkStatus(host, link))),
    warnings: [audit.fault() ?? []].flat(),
  };
}

export function howToStart(links: readonly LinkStatus[]): string {
  return links.length > 0
    ? "Start it with `intentic-host run`."
    : "No sandbox is linked: run the `intentic-host setup` command that the sandbox shows.";
}

/** What the agent's own status does not tell. */
export function processWarnings(processes: readonly HostProcess[]): string[] {
  return [
    ...(heldBy(processes).length > 0 ? [UNSAVED_WARNING] : []),
    ...processes
      .filter(({ isAgent }) => !isAgent)
      .flatMap(({ name, report }) =>
        [report?.auditFault, report?.programChange].flatMap((fault) => (fault ? `${name}: ${fault}` : [])),
      ),
  ];
}

export async function readStatus(ports: OwnerPorts, host: Links): Promise<StatusReport> {
  const [agent, processes, { entries }, { waiting, standing }, grant] = await Promise.all([
    agentStatus(ports, host),
    ports.daemon.reports(),
    ports.daemon.running(),
    listApprovals(ports),
    host.link(STDIO_LINK).effectiveGrant(),
  ]);
  const servers = processes.filter(({ isAgent }) => !isAgent);
  const warnings = [...agent.warnings, ...processWarnings(processes), ...(await trashedStateWarnings(ports))];
  return {
    agent: { ...agent, warnings },
    runningCount: entries.length,
    approvals: { waiting, standing },
    stdio: { running: servers.length, grant },
  };
}
