import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Failure } from "../../ports/failure.js";
import { isRunning } from "../state/file-lock.js";
import { type ProcessFacts, processFacts } from "../process/facts.js";
import type { Machine } from "../../ports/machine.js";
import type { ProcessRunner } from "../process/runner.js";
import type { Log } from "../../ports/audit.js";
import { OWN_PID_FILE, removePidFiles, STOCK_PID_FILE } from "./pid-files.js";
import { askAgent } from "./requests.js";

export interface PidDeps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
  readonly log: Log;
}

const MAX_PID_FILE_BYTES = 64;
const CLOCK_SLACK_MS = 3000;
const EXIT_DEADLINE_MS = 5000;
const POLL_MS = 50;
const REAP_POLLS = 20;

const INTERPRETER = /(^|[\\/])(node|nodejs|bun|sh|bash)(\.exe)?$/i;
const AGENT_PROGRAM = /(^|[\\/])intentic-host[^\\/]*$|[\\/]@intentic[\\/]host[\\/]/i;

/** A process that started after the pid file was written only inherited the number. */
export function isAgentProcess({ argv, startedAt }: ProcessFacts, pidWrittenAt: number): boolean {
  const [program = "", ...args] = INTERPRETER.test(argv[0] ?? "") ? argv.slice(1) : argv;
  return startedAt <= pidWrittenAt + CLOCK_SLACK_MS && AGENT_PROGRAM.test(program) && args.includes("run");
}

interface PidFile {
  readonly pid: number;
  readonly writtenAt: number;
}

async function readPidFile({ machine }: PidDeps, name: string): Promise<PidFile | undefined> {
  const file = join(machine.stateDir, name);
  const stats = await stat(file).catch(() => undefined);
  if (!stats?.isFile() || stats.size > MAX_PID_FILE_BYTES) return undefined;
  const pid = Number((await readFile(file, "utf8").catch(() => "")).trim());
  return Number.isInteger(pid) && pid > 1 && pid !== process.pid ? { pid, writtenAt: stats.mtimeMs } : undefined;
}

async function isThere(deps: PidDeps, { pid, writtenAt }: PidFile): Promise<boolean> {
  const facts = isRunning(pid) ? await processFacts(deps, pid) : undefined;
  return facts !== undefined && isAgentProcess(facts, writtenAt);
}

/** Our agent writes `host.pid` too. It is told by its own pid file, written with it, or else by its answer. */
async function stockPidFile(deps: PidDeps): Promise<PidFile | undefined> {
  const [named, own] = await Promise.all([readPidFile(deps, STOCK_PID_FILE), readPidFile(deps, OWN_PID_FILE)]);
  if (!named || (named.pid === own?.pid && named.writtenAt <= own.writtenAt + CLOCK_SLACK_MS)) return undefined;
  if (!(await isThere(deps, named))) return undefined;
  const ours = await askAgent(deps.machine, { op: "status" }).catch(() => undefined);
  return ours?.pid === named.pid ? undefined : named;
}

/** The first release has this one's version number, and is told by keeping no `host.pid`. */
export async function isEarlierRelease(deps: PidDeps, pid: number | undefined): Promise<boolean> {
  const [named, own] = await Promise.all([readPidFile(deps, STOCK_PID_FILE), readPidFile(deps, OWN_PID_FILE)]);
  return own !== undefined && own.pid === pid && named?.pid !== pid && isThere(deps, own);
}

export const findStockAgent = async (deps: PidDeps): Promise<number | undefined> => (await stockPidFile(deps))?.pid;

/** Two agents on one token keep replacing each other. */
export const stopStockAgent = async (deps: PidDeps): Promise<number | undefined> =>
  stopNamed(deps, await stockPidFile(deps), "the stock agent");

export const stopStuckAgent = async (deps: PidDeps): Promise<number | undefined> =>
  stopNamed(deps, await readPidFile(deps, OWN_PID_FILE), "the agent that did not answer");

/** Stops the agent that a pid file names, once sure that the pid is still its. Returns that pid. */
async function stopNamed(deps: PidDeps, named: PidFile | undefined, who: string): Promise<number | undefined> {
  if (!named || !(await isThere(deps, named))) return undefined;
  const { pid } = named;
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    try {
      process.kill(pid, signal);
    } catch (error) {
      if (codeOf(error) !== "ESRCH") break;
    }
    for (const deadline = performance.now() + EXIT_DEADLINE_MS; performance.now() < deadline; await sleep(POLL_MS)) {
      if (await isThere(deps, named)) continue;
      // A process loses its command line a moment before it is gone. One that its parent never reaps stays for good.
      for (let polls = 0; polls < REAP_POLLS && isRunning(pid); polls++) await sleep(POLL_MS);
      removePidFiles(deps.machine.stateDir, pid);
      deps.log(`Stopped ${who}, pid ${pid}.`);
      return pid;
    }
  }
  throw new Failure(`Process ${pid}, ${who}, could not be stopped. End it yourself, then run \`intentic-host run\`.`);
}
