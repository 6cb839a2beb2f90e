import type { Outcome } from "../../ports/audit.js";
import { messageOf } from "../../ports/failure.js";
import type { FleetReport, KnownFlows } from "../../ports/fleet-report.js";
import type { Permit } from "../../ports/permit.js";
import { recordOutcome } from "../audit/entry.js";
import type { CallScope } from "../calls/dispatch.js";
import { reportFleet } from "../flows/report.js";
import { explainRefusal } from "../grant/wording.js";

const DEADLINE_MS = 40_000;
const RECORD_AGAIN_MS = 60 * 60_000;
const NEEDS = { switches: ["sandboxes", "shell"], paths: {} } as const;
const WOULD_ASK = "This computer's owner is asked before its sandboxes are listed. Refresh asks them.";

interface Memory {
  recorded?: { detail: string; at: number };
  isBusy?: boolean;
}

const createMemory = (): Memory => ({});

async function decideAndReport(scope: CallScope, known: KnownFlows): Promise<[Outcome, FleetReport]> {
  const { gate, ports, hostResources } = scope;
  if ((await scope.awaitGrant()) === false)
    return ["refused", { problem: "This connection has not been sent its grant yet." }];
  const work = gate.begin();
  const stopTimer = ports.clock.after(DEADLINE_MS, () => work.end(`It took over ${DEADLINE_MS / 1000} s.`));
  try {
    // Nobody pressed anything, so the owner is never asked.
    const verdict = await gate.admit(work, NEEDS, () => false);
    if (verdict.kind !== "allow")
      return ["refused", { problem: verdict.kind === "ask" ? WOULD_ASK : explainRefusal(verdict) }];
    const permit = verdict.permit as Permit<"sandboxes" | "shell">;
    const report = await reportFleet(
      { ports, permit, signal: work.signal, perHost: (create) => hostResources.get(create) },
      known,
    );
    if (work.ended) return ["ended", { problem: work.ended.message }];
    return [report.problem === undefined ? "ok" : "failed", report];
  } catch (error) {
    return ["failed", { problem: messageOf(error) }];
  } finally {
    stopTimer();
    work.release();
  }
}

/**
 * Decided as `list_sandboxes` is. A hub polls it while its page is open,
 * so it is on record only when its outcome changes, and once an hour.
 */
export async function answerFleetReport(scope: CallScope, known: KnownFlows): Promise<FleetReport> {
  const memory = scope.linkResources.get(createMemory);
  // It takes none of the link's slots, so this is what bounds the `docker` processes that it starts.
  if (memory.isBusy) return { problem: "The computer is still working on an earlier listing." };
  memory.isBusy = true;
  const [outcome, report] = await decideAndReport(scope, known).finally(() => (memory.isBusy = false));
  const detail = report.problem ?? "Listed the sandboxes, and this link's changes to them.";
  const at = scope.ports.clock.now();
  if (memory.recorded?.detail !== detail || at - memory.recorded.at >= RECORD_AGAIN_MS) {
    const subject = { tool: "reportFleet", sandbox: scope.link, door: "link" } as const;
    recordOutcome(scope.ports, subject, outcome, `${detail} Repeats within an hour are not recorded.`);
    memory.recorded = { detail, at };
  }
  return report;
}
