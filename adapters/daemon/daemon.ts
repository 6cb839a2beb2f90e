import type { AgentStatus } from "../../domain/host.js";
import type { Access, DaemonPort } from "../../ports/daemon.js";
import { folderProblems } from "./access.js";
import { answerEverywhere, isStartedByHost } from "./asking.js";
import { askControl } from "./control-socket.js";
import { type DaemonDeps, ensureAgent, isCommandOf, stopAgent } from "./lifecycle.js";
import { AGENT, askAgent, askEveryHost } from "./requests.js";
import { endEverywhere, limitUnattended, runningEverywhere } from "./running.js";

export function createDaemon(deps: DaemonDeps): DaemonPort<AgentStatus> {
  const { machine } = deps;
  const status = (): Promise<AgentStatus | undefined> => askAgent(machine, { op: "status" });
  return {
    status,
    async access(folders) {
      const report = await askControl(machine, AGENT, { op: "report", accessTo: folders }).catch(() => undefined);
      return (report as { access?: Access } | undefined)?.access ?? { folders: await folderProblems(machine, folders) };
    },
    reload: (redial) => askAgent(machine, { op: "reload", redial }),
    start: (redial) => ensureAgent(deps, redial),
    stop: () => stopAgent(deps),
    isOwnCommand: async () => isCommandOf(deps, await status().catch(() => undefined)),
    isStartedByHost: () => isStartedByHost(deps),
    approvals: (whole) => askEveryHost(machine, undefined, undefined, { op: "report", approvals: { whole } }),
    answer: (answer) => answerEverywhere(machine, answer),
    reports: () => askEveryHost(machine),
    async checkpoint(except) {
      const answering = (await askEveryHost(machine)).filter(({ report }) => report);
      await Promise.allSettled(answering.map(({ name }) => askControl(machine, name, { op: "checkpoint", except })));
    },
    running: () => runningEverywhere(deps),
    end: (id, why) => endEverywhere(deps, id, why),
    async applyLimits(news) {
      const processes = await askEveryHost(machine, news);
      if (news.hold) await limitUnattended(deps, news.hold);
      return processes;
    },
  };
}
