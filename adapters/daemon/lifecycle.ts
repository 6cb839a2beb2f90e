import { closeSync, openSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { trustInEnvironment } from "../network/settings.js";
import { withLock } from "../state/file-lock.js";
import { logPath } from "../state/log-file.js";
import { processFacts } from "../process/facts.js";
import { selfCommand, VERSION } from "../system/program.js";
import { isEarlierRelease, stopStockAgent, stopStuckAgent } from "./stop-by-pid.js";
import type { AutostartPort, Supervisor } from "../../ports/autostart.js";
import { Failure } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";
import { askAgent } from "./requests.js";
import type { AgentStatus } from "../../domain/host.js";
import type { Log } from "../../ports/audit.js";
import type { Started } from "../../ports/daemon.js";
import type { Lazy } from "../../ports/lazy.js";
import type { ProcessRunner } from "../process/runner.js";

const START_DEADLINE_MS = 20_000;
const SUPERVISED_START_DEADLINE_MS = 10_000;
const START_TIME_SLACK_MS = 1000;
const POLL_MS = 50;

export interface DaemonDeps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
  readonly log: Log;
  readonly autostart: Lazy<AutostartPort>;
  readonly secureStateFolder: () => Promise<void>;
}

/** Whether this process is one of the agent's commands or jobs, which end when it stops. */
export const isCommandOf = ({ runner }: DaemonDeps, agent: AgentStatus | undefined): boolean =>
  agent?.pid !== undefined && runner.isInTreeOf(agent.pid);

/**
 * Whether an agent was running, ours or the stock one. When this returns, its commands have ended and nothing will
 * restart it.
 */
export async function stopAgent(deps: DaemonDeps): Promise<boolean> {
  const { machine } = deps;
  const supervisor = await (await deps.autostart()).supervisor();
  const wasSupervised = (await supervisor?.isActive()) ?? false;
  await supervisor?.stop();
  const stockPid = await stopStockAgent(deps);
  try {
    if (!(await askAgent(machine, { op: "status" }))) return wasSupervised || stockPid !== undefined;
    await askAgent(machine, { op: "stop" });
  } catch (error) {
    if ((await stopStuckAgent(deps)) === undefined) throw error;
    await deps.runner.endLeftovers();
  }
  return true;
}

async function awaitAgent(
  machine: Machine,
  deadlineMs: number,
  isStarting: () => Promise<boolean>,
): Promise<AgentStatus | undefined> {
  for (const deadline = performance.now() + deadlineMs; performance.now() < deadline; await sleep(POLL_MS)) {
    const status = await askAgent(machine, { op: "status" });
    if (status || !(await isStarting())) return status;
  }
  return undefined;
}

async function startDetached({ machine, runner }: DaemonDeps): Promise<AgentStatus> {
  const { file, args } = selfCommand();
  const output = openSync(logPath(machine.stateDir), "a", 0o600);
  const env = {
    ...machine.env,
    ...trustInEnvironment(machine),
    ...(machine.env["INTENTIC_HOST_HOME"] && { INTENTIC_HOST_HOME: machine.stateDir }),
  };
  const child = await runner
    .start({
      file,
      args: [...args, "run", "--foreground"],
      cwd: machine.stateDir,
      env,
      stdio: ["ignore", output, output],
      independent: true,
    })
    .finally(() => closeSync(output));
  // Exit code 0 means that another agent won the race, which is as good.
  const status = await awaitAgent(
    machine,
    START_DEADLINE_MS,
    async () => !child.process.exitCode && !child.process.signalCode,
  );
  if (status) return status;
  throw new Failure(`The agent did not start. The cause is at the end of ${logPath(machine.stateDir)}.`);
}

async function startSupervised(machine: Machine, supervisor: Supervisor): Promise<AgentStatus | undefined> {
  // Made here, or systemd would make it readable by all.
  closeSync(openSync(logPath(machine.stateDir), "a", 0o600));
  const status = (await supervisor.start())
    ? await awaitAgent(machine, SUPERVISED_START_DEADLINE_MS, () => supervisor.isActive())
    : undefined;
  if (!status) await supervisor.stop();
  return status;
}

/** Another build of the same version counts too. */
async function isOutdated(deps: DaemonDeps, running: AgentStatus): Promise<boolean> {
  if (running.version !== VERSION || (await isEarlierRelease(deps, running.pid))) return true;
  const { file, args } = selfCommand();
  const [{ ctimeMs: replacedAt }, facts] = await Promise.all([
    stat(args[0] ?? file),
    processFacts(deps, running.pid ?? 0),
  ]);
  return facts !== undefined && replacedAt > facts.startedAt + START_TIME_SLACK_MS && replacedAt <= Date.now();
}

async function replaceAgent(deps: DaemonDeps, notes: string[]): Promise<AgentStatus> {
  const supervisor = await (await deps.autostart()).supervisor();
  await stopAgent(deps);
  const status = supervisor && (await startSupervised(deps.machine, supervisor));
  if (supervisor && !status)
    notes.push(
      "systemd did not start the agent, so it runs without being restarted after a crash. " +
        "`intentic-host doctor` checks the unit.",
    );
  return status ?? startDetached(deps);
}

/** Leaves this program's agent running in the background, and no other, with the config as it is now. */
export async function ensureAgent(deps: DaemonDeps, redial?: string): Promise<Started<AgentStatus>> {
  const { machine } = deps;
  await deps.secureStateFolder();
  // Without the lock, the second of two callers would stop the agent that the first is starting.
  return withLock(join(machine.stateDir, "start.lock"), async () => {
    const stockPid = await stopStockAgent(deps);
    const notes =
      stockPid === undefined
        ? []
        : [`Stopped the stock agent (pid ${stockPid}). Its links, audit log and trash are kept.`];
    const running = await askAgent(machine, { op: "status" });
    const outdated = running !== undefined && (await isOutdated(deps, running));
    // Stopping the agent ends its commands, and nothing would be left to start the new one.
    const isItsCommand = isCommandOf(deps, running);
    if (outdated && isItsCommand)
      notes.push(
        "The older agent keeps running, because this is one of its commands. " +
          "Run `intentic-host run` in a terminal to restart it.",
      );
    const started = !running || (outdated && !isItsCommand);
    const status = started ? await replaceAgent(deps, notes) : running;
    return {
      status: (await askAgent(machine, { op: "reload", redial: started ? undefined : redial })) ?? status,
      started,
      notes,
    };
  });
}
