import { controlNames, dropControlAddress } from "./control-address.js";
import { askControl } from "./control-socket.js";
import { isRunning } from "../state/file-lock.js";
import type { AgentStatus, Host } from "../../domain/host.js";
import type { AuditPort } from "../../ports/audit.js";
import type { Machine } from "../../ports/machine.js";
import type { HostProcess, HostReport } from "../../ports/daemon.js";

export const AGENT = "agent";

/** A newer CLI must be able to ask an older agent for `status` and `stop`, so those two never change. */
export type ControlRequest =
  | { op: "status" }
  | { op: "stop" }
  | { op: "limits" }
  | { op: "report" }
  | { op: "reload"; redial?: string };

const STATUS_DEADLINE_MS = 10_000;
const REPORT_DEADLINE_MS = 3000;

/** The running agent's status once it has done what was asked, or undefined when none is running. */
export async function askAgent(machine: Machine, request: ControlRequest): Promise<AgentStatus | undefined> {
  return (await askControl(machine, AGENT, request, request.op === "status" ? STATUS_DEADLINE_MS : undefined)) as
    | AgentStatus
    | undefined;
}

/** The requests that the agent and each `intentic-host mcp` process answer alike. */
export async function answerHostRequest(host: Host, audit: AuditPort, { op }: ControlRequest): Promise<HostReport> {
  return {
    callPrefix: host.callPrefix,
    settled: op !== "limits" || (await host.applyLimits()),
    auditFault: audit.fault(),
  };
}

/** Asks the agent and every `intentic-host mcp` process. */
export async function askEveryHost(machine: Machine, op: "limits" | "report"): Promise<HostProcess[]> {
  const ask = async (name: string): Promise<HostProcess[]> => {
    const isAgent = name === AGENT;
    const pid = /^mcp-(\d+)$/.exec(name)?.[1];
    if (pid !== undefined && !isRunning(Number(pid))) return dropControlAddress(machine, name).then(() => []);
    const [alive, answer] = [
      askControl(machine, name, { op: "report" }, REPORT_DEADLINE_MS),
      op === "limits" ? askControl(machine, name, { op }) : undefined,
    ];
    try {
      const reports = await Promise.all([alive, answer]);
      return reports[0] === undefined ? [] : [{ name, isAgent, report: (reports[1] ?? reports[0]) as HostReport }];
    } catch {
      return [{ name, isAgent }];
    }
  };
  return (await Promise.all((await controlNames(machine)).map(ask))).flat();
}
