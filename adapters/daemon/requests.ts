import { controlNames, dropControlAddress } from "./control-address.js";
import { askControl } from "./control-socket.js";
import { isRunning } from "../state/file-lock.js";
import type { AgentStatus, Host } from "../../domain/host.js";
import type { OwnerAnswer } from "../../ports/asking.js";
import type { AuditPort } from "../../ports/audit.js";
import type { Machine } from "../../ports/machine.js";
import type { HostProcess, HostReport, LimitNews } from "../../ports/daemon.js";
import { programChange } from "../system/program.js";
import type { HeldLimits } from "./held-limits.js";

export const AGENT = "agent";

/** A newer CLI must be able to ask an older agent for `status` and `stop`, so those two never change. */
export type ControlRequest =
  | { op: "status" }
  | { op: "stop" }
  | ({ op: "limits" } & LimitNews)
  // These ride on `report`, which an older process answers as ever, where it might misread a new op.
  | {
      op: "report";
      list?: boolean;
      end?: { id: string; why: string };
      approvals?: { whole?: string };
      answer?: OwnerAnswer;
      stopInput?: boolean;
      accessTo?: readonly string[];
    }
  | { op: "checkpoint"; except: readonly string[] }
  | { op: "reload"; redial?: string };

export const LIST: ControlRequest = { op: "report", list: true };

const STATUS_DEADLINE_MS = 10_000;
const REPORT_DEADLINE_MS = 3000;

/** The running agent's status once it has done what was asked, or undefined when none is running. */
export async function askAgent(machine: Machine, request: ControlRequest): Promise<AgentStatus | undefined> {
  return (await askControl(machine, AGENT, request, request.op === "status" ? STATUS_DEADLINE_MS : undefined)) as
    | AgentStatus
    | undefined;
}

/** The requests that the agent and each `intentic-host mcp` process answer alike. */
export async function answerHostRequest(
  host: Host,
  audit: AuditPort,
  limits: HeldLimits,
  request: ControlRequest,
): Promise<HostReport> {
  if (request.op === "limits") limits.take(request);
  if (request.op === "checkpoint") await host.checkpoint(request.except);
  if (request.op === "report" && request.end) await host.end(request.end.id, request.end.why);
  const { approvals, answer, stopInput } = request.op === "report" ? request : {};
  if (stopInput) await host.stopInput();
  return {
    wasAnswered: answer && host.answer(answer, "in a terminal"),
    approvals: approvals && host.approvals(approvals.whole),
    isAsking: host.isAsking,
    pid: process.pid,
    callPrefix: host.callPrefix,
    settled: request.op !== "limits" || (await host.applyLimits()),
    auditFault: audit.fault(),
    programChange: programChange(),
    held: limits.held,
    entries: request.op === "report" && request.list ? await host.running() : undefined,
  };
}

/** Asks the agent and every `intentic-host mcp` process for a report, after giving them the news. */
export async function askEveryHost(
  machine: Machine,
  news?: LimitNews,
  deadlineMs: number = REPORT_DEADLINE_MS,
  report: ControlRequest = { op: "report" },
): Promise<HostProcess[]> {
  const ask = async (name: string): Promise<HostProcess[]> => {
    const isAgent = name === AGENT;
    const pid = /^mcp-(\d+)$/.exec(name)?.[1];
    if (pid !== undefined && !isRunning(Number(pid)))
      return dropControlAddress(machine, name).then(
        () => [],
        () => [],
      );
    const [alive, answer] = [
      askControl(machine, name, report, deadlineMs),
      news ? askControl(machine, name, { op: "limits", ...news }) : undefined,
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
