import type { OwnerAnswer, Peers } from "../../ports/asking.js";
import type { HostReport } from "../../ports/daemon.js";
import type { Machine } from "../../ports/machine.js";
import { controlNames } from "./control-address.js";
import { askControl } from "./control-socket.js";
import type { DaemonDeps } from "./lifecycle.js";
import { askEveryHost, type ControlRequest } from "./requests.js";

/** A process that is suspended with its client must not hold up every click. */
const LOOK_DEADLINE_MS = 1000;
const STOP_DEADLINE_MS = 6000;

export function peersOf(machine: Machine, ownName: string): Peers {
  const askOthers = async (request: ControlRequest, deadlineMs: number): Promise<unknown[]> => {
    const others = (await controlNames(machine).catch(() => [])).filter((name) => name !== ownName);
    return Promise.all(others.map((name) => askControl(machine, name, request, deadlineMs).catch(() => undefined)));
  };
  return {
    isAsking: async () =>
      (await askOthers({ op: "report" }, LOOK_DEADLINE_MS)).some((report) => (report as HostReport)?.isAsking),
    async stopInput() {
      await askOthers({ op: "report", stopInput: true }, STOP_DEADLINE_MS);
    },
  };
}

export async function answerEverywhere(machine: Machine, answer: OwnerAnswer): Promise<boolean> {
  const holder = (await askEveryHost(machine)).find(({ report }) => report && answer.id.startsWith(report.callPrefix));
  const report = holder && (await askControl(machine, holder.name, { op: "report", answer }));
  return (report as HostReport | undefined)?.wasAnswered ?? false;
}

/** Whether a command or job of the agent, or of an `intentic-host mcp` process, started this process. */
export async function isStartedByHost({ machine, runner }: DaemonDeps): Promise<boolean> {
  return runner.isStartedByAny((await askEveryHost(machine)).flatMap(({ report }) => report?.pid ?? []));
}
