import type { Approvals, OwnerAnswer, OwnerRequest } from "../../ports/asking.js";
import type { HostProcess } from "../../ports/daemon.js";
import { Failure } from "../../ports/failure.js";
import { recordOutcome } from "../audit/entry.js";
import { quote } from "../common/text.js";
import type { OwnerPorts } from "./owner-ports.js";

const FROM_A_COMMAND =
  "Only the owner can answer, and this was started by a sandbox's command or job. Use a terminal of your own.";

export interface ApprovalsReport extends Approvals {
  /** What the list may be missing. */
  readonly gaps: readonly string[];
}

export async function listApprovals({ daemon }: OwnerPorts, whole?: string): Promise<ApprovalsReport> {
  const processes: readonly HostProcess[] = await daemon.approvals(whole);
  const all = processes.flatMap(({ report }) => report?.approvals ?? []);
  return {
    waiting: all.flatMap(({ waiting }) => waiting).sort((one, other) => one.askedAt.localeCompare(other.askedAt)),
    standing: all.flatMap(({ standing }) => standing),
    gaps: processes
      .filter(({ report }) => !report)
      .map(({ name }) => `The process "${name}" did not answer, so what waits there is not listed.`),
  };
}

const notWaiting = (typed: string): string =>
  `No request ${quote(typed)} is waiting: it may have been answered or cancelled, or have run out. ` +
  "`intentic-host approvals` lists those that are.";

export async function findRequest(ports: OwnerPorts, typed: string): Promise<OwnerRequest> {
  const id = typed.trim().toLowerCase();
  const { waiting, gaps } = await listApprovals(ports, id);
  const request = waiting.find((each) => each.id === id);
  if (!request) throw new Failure([notWaiting(typed), ...gaps].join("\n"));
  return request;
}

/** Returns the request that was answered. The process that holds it records the answer. */
export async function answerRequest(ports: OwnerPorts, answer: OwnerAnswer): Promise<OwnerRequest> {
  if (await ports.daemon.isStartedByHost()) {
    const subject = { tool: answer.allow ? "approve" : "deny", door: "cli", args: { request: answer.id } } as const;
    recordOutcome(ports, subject, "refused", FROM_A_COMMAND);
    throw new Failure(FROM_A_COMMAND);
  }
  const request = await findRequest(ports, answer.id);
  if (!(await ports.daemon.answer({ ...answer, id: request.id }))) throw new Failure(notWaiting(answer.id));
  return request;
}
