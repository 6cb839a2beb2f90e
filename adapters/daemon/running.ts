import { mayRuleOut } from "../../domain/host.js";
import type { RunningEverywhere } from "../../ports/daemon.js";
import { codeOf } from "../../ports/failure.js";
import type { HeldLimit } from "../../ports/limits.js";
import { askControl } from "./control-socket.js";
import type { DaemonDeps } from "./lifecycle.js";
import { askEveryHost, LIST } from "./requests.js";

/** What each process says that it runs, and what the ledger holds of processes that have gone. */
export async function runningEverywhere({ machine, runner }: DaemonDeps): Promise<RunningEverywhere> {
  const [processes, unattended] = await Promise.all([
    askEveryHost(machine, undefined, undefined, LIST),
    runner.unattended(),
  ]);
  const held = processes.flatMap(({ report }) => report?.entries ?? []);
  const others = unattended.filter(({ entry }) => !held.some(({ id }) => id === entry.id));
  return {
    entries: [...held, ...others.map(({ entry }) => ({ ...entry, unattended: true }))],
    unlisted: processes.filter(({ report }) => !report?.entries),
  };
}

/** Such as one that was started with `sudo`. */
function isOutOfReach(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

export async function endEverywhere(deps: DaemonDeps, id: string, why: string): Promise<boolean> {
  const { machine, runner } = deps;
  const processes = await askEveryHost(machine, undefined, undefined, LIST);
  const pids = processes.flatMap(({ report }) => report?.entries?.find((entry) => entry.id === id)?.pids ?? []);
  const holders = processes.filter(({ report }) => report?.entries?.some((entry) => entry.id === id));
  await Promise.all(holders.map(({ name }) => askControl(machine, name, { op: "report", end: { id, why } })));
  await (await runner.unattended()).find(({ entry }) => entry.id === id)?.tree.end();
  return !pids.some(isOutOfReach) && (await runningEverywhere(deps)).entries.every((entry) => entry.id !== id);
}

/** Applies new limits to the trees that no running process holds. */
export async function limitUnattended(deps: DaemonDeps, limits: readonly HeldLimit[]): Promise<void> {
  await deps.runner.endLeftovers();
  const ruledOut = (await deps.runner.unattended()).filter(({ entry }) =>
    limits.some((limit) => mayRuleOut(limit, entry)),
  );
  if (ruledOut.length === 0) return;
  const ids = (await runningEverywhere(deps)).entries.filter(({ unattended }) => unattended).map(({ id }) => id);
  await Promise.all(ruledOut.filter(({ entry }) => ids.includes(entry.id)).map(({ tree }) => tree.end()));
}
