import { readFile, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Failure } from "../../ports/failure.js";
import { isRunning } from "../state/file-lock.js";
import { type ProcessFacts, processFacts } from "../process/facts.js";
import type { Surroundings } from "../process/surroundings.js";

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

/** Two agents on one token keep replacing each other. */
export const stopStockAgent = (around: Surroundings): Promise<number | undefined> =>
  stopByPidFile(around, "host.pid", "the stock agent");

export const stopStuckAgent = (around: Surroundings): Promise<number | undefined> =>
  stopByPidFile(around, "agent.pid", "the agent that did not answer");

/** Stops the agent that a pid file names, once sure that the pid is still its. Returns that pid. */
async function stopByPidFile(around: Surroundings, name: string, who: string): Promise<number | undefined> {
  const file = join(around.machine.stateDir, name);
  const stats = await stat(file).catch(() => undefined);
  if (!stats?.isFile() || stats.size > MAX_PID_FILE_BYTES) return undefined;
  const pid = Number((await readFile(file, "utf8").catch(() => "")).trim());
  if (!Number.isInteger(pid) || pid <= 1 || pid === process.pid) return undefined;

  const isThere = async (): Promise<boolean> => {
    const facts = isRunning(pid) ? await processFacts(around, pid) : undefined;
    return facts !== undefined && isAgentProcess(facts, stats.mtimeMs);
  };
  if (!(await isThere())) return undefined;
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    try {
      process.kill(pid, signal);
    } catch (error) {
      if (codeOf(error) !== "ESRCH") break;
    }
    for (const deadline = performance.now() + EXIT_DEADLINE_MS; performance.now() < deadline; await sleep(POLL_MS)) {
      if (await isThere()) continue;
      // A process loses its command line a moment before it is gone. One that its parent never reaps stays for good.
      for (let polls = 0; polls < REAP_POLLS && isRunning(pid); polls++) await sleep(POLL_MS);
      await rm(file, { force: true });
      around.log(`Stopped ${who}, pid ${pid}.`);
      return pid;
    }
  }
  throw new Failure(`Process ${pid}, ${who}, could not be stopped. End it yourself, then run \`intentic-host run\`.`);
}
