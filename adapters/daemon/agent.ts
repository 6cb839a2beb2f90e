import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Access } from "../../ports/daemon.js";
import { type ControlListener, listenForControl } from "./control-socket.js";
import { withLock } from "../state/file-lock.js";
import { programChange, VERSION } from "../system/program.js";
import { type AgentStatus, Host, type LinkKeeper } from "../../domain/host.js";
import type { Cancel } from "../../ports/clock.js";
import { Failure, messageOf } from "../../ports/failure.js";
import { peersOf } from "./asking.js";
import { cleanUpAfterKill } from "./clean-up.js";
import { AGENT, answerHostRequest, askAgent, type ControlRequest } from "./requests.js";
import { HeldLimits, inheritLimits } from "./held-limits.js";
import { removePidFiles, writePidFiles } from "./pid-files.js";
import type { Lazy } from "../../ports/lazy.js";
import type { Ports } from "../../ports/ports.js";
import type { TransportPort } from "../../ports/transport.js";
import type { ProcessRunner } from "../process/runner.js";
import type { ConfigFile } from "../state/config-file.js";

interface Deps {
  readonly ports: Ports;
  readonly runner: ProcessRunner;
  readonly config: ConfigFile;
  readonly transport: Lazy<TransportPort>;
  readonly secureStateFolder: () => Promise<void>;
}

/** A lock that a stuck process holds must not keep the agent from stopping. */
const LAST_SAVE_MS = 2000;

export class AlreadyRunning extends Failure {}

export interface Agent {
  status(): Promise<AgentStatus>;
  /** Ends every command and job, and closes every link. */
  stop(): Promise<void>;
  /** Resolves once the agent has stopped, whoever asked it to. */
  readonly stopped: Promise<void>;
}

/** Why the action failed, if it did. */
function tryTo(action: () => unknown): string | undefined {
  try {
    action();
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * Serves the links in the config from this process. Only one agent runs for each state folder. `ownsProcess` lets an
 * installer end the process, which a program that embeds the agent would not want.
 */
export async function startAgent(deps: Deps, { ownsProcess = false } = {}): Promise<Agent> {
  const { ports, runner, config } = deps;
  const { machine, log, clock } = ports;
  config.read();
  const [transport] = await Promise.all([deps.transport(), deps.secureStateFolder()]);

  const limits = new HeldLimits(ports);
  await inheritLimits(machine, limits);
  const host = new Host({ ...ports, limits }, peersOf(machine, AGENT));
  let keeper: LinkKeeper | undefined;
  let listener: ControlListener | undefined;
  let cancelCleanUp: Cancel | undefined;
  let stopping: Promise<void> | undefined;
  let announceStopped: () => void;
  const stopped = new Promise<void>((resolve) => (announceStopped = resolve));

  const status = async (): Promise<AgentStatus> => ({
    running: true,
    version: VERSION,
    pid: process.pid,
    links: (await keeper?.status()) ?? [],
    warnings: [ports.audit.fault(), tryTo(() => config.read()), programChange()].filter(
      (warning) => warning !== undefined,
    ),
  });

  const stop = (): Promise<void> =>
    (stopping ??= (async () => {
      cancelCleanUp?.();
      // Work ends before the sockets do, so that each caller still hears what became of its call.
      await host.close();
      await new Promise(setImmediate);
      keeper?.close();
      await Promise.all([runner.endAll(), Promise.race([config.flushed(), sleep(LAST_SAVE_MS, 0, { ref: false })])]);
      limits.close();
      removePidFiles(machine.stateDir, process.pid);
      listener?.close();
      log("Stopped.");
      // One turn later, so that whoever asked for the stop is answered first.
      setImmediate(announceStopped);
    })());

  const accessTo = async (paths: readonly string[]): Promise<Access> => {
    const [capture, folders] = await Promise.all([
      ports.screen().then((screen) => screen.problems()),
      import("./access.js").then(({ folderProblems }) => folderProblems(machine, paths)),
    ]);
    return { capture, folders };
  };

  const answer = async (request: ControlRequest): Promise<unknown> => {
    if (request.op === "report" && request.accessTo) return { access: await accessTo(request.accessTo) };
    if (request.op === "limits" || request.op === "report" || request.op === "checkpoint")
      return answerHostRequest(host, ports.audit, limits, request);
    // An agent on its way out must not pass for a running one.
    if (request.op === "stop" || stopping) return stop();
    if (request.op === "reload") await keeper?.reload(request.redial);
    return status();
  };

  /**
   * Deleting the state folder is how many people uninstall. It takes the limits with it, and would leave this agent
   * out of reach.
   */
  const mayGoOn = (): boolean => {
    if (!keeper?.hasLinks || config.exists()) return true;
    log(`${config.path} is gone, so this computer is no longer linked.`);
    void stop();
    return false;
  };

  await withLock(join(machine.stateDir, "agent.lock"), async () => {
    const other = await askAgent(machine, { op: "status" });
    if (other) throw new AlreadyRunning(`The agent is already running (pid ${other.pid}).`);
    listener = await listenForControl(machine, AGENT, (request) => answer(request as ControlRequest), mayGoOn);
    writePidFiles(machine.stateDir, ownsProcess);
    log(`Started version ${VERSION}, pid ${process.pid}.`);
    keeper = host.keepLinks(transport, config);
    await keeper.reload().catch(async (error: unknown) => {
      await stop();
      throw error;
    });
  });
  if (!stopping) cancelCleanUp = cleanUpAfterKill(host, { runner, log, clock });
  return { status, stop, stopped };
}
