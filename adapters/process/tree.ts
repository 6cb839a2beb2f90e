import { setTimeout as sleep } from "node:timers/promises";
import type { ProcessInfo, ProcessTable } from "./table.js";

/** A child that leads a session of its own, and all that it started. */
export interface Tree {
  readonly pid: number;
  readonly mark: string;
  /** When the child started, where the system tells at once. */
  readonly started: number | undefined;
  /** True while the child is ours and not yet reaped, so that its pid can't be someone else's. */
  isRunning(): boolean;
  /** True so soon after the child's exit that no other session can have had its number. */
  hasJustExited?(): boolean;
  /** The members at the last look. They stay members whatever they do to their environment. */
  known?: readonly Member[];
}

export type Member = Pick<ProcessInfo, "pid" | "started">;

const POLITE_MS = 500;
const POLL_MS = 10;
/** A tree that keeps forking needs several. */
const MAX_KILL_ROUNDS = 20;

export async function membersOf(
  table: ProcessTable,
  tree: Tree,
  known: readonly Member[] = tree.known ?? [],
): Promise<ProcessInfo[]> {
  const members = new Map<number, ProcessInfo>();
  let others: ProcessInfo[] = [];
  const all = await table.all();
  const keptItsSession = tree.hasJustExited?.() && !all.some(({ pid }) => pid === tree.pid);
  for (const info of all) {
    if (info.pid === process.pid || info.started < (tree.started ?? 0)) continue;
    const marks = await info.marks();
    const isRoot = info.pid === tree.pid && (tree.isRunning() || info.started === tree.started);
    if (
      isRoot ||
      marks?.split(",").includes(tree.mark) ||
      known.some(({ pid, started }) => pid === info.pid && started === info.started)
    )
      members.set(info.pid, info);
    // One that carries only other marks was set free on purpose, such as an agent that a command started.
    else if (marks === undefined) others.push(info);
  }
  for (let size = -1; size !== members.size;) {
    size = members.size;
    const rootSessionIsOurs = keptItsSession || [...members.values()].some(({ session }) => session === tree.pid);
    others = others.filter((info) => {
      const belongs =
        members.has(info.parent) || members.has(info.session) || (rootSessionIsOurs && info.session === tree.pid);
      if (belongs) members.set(info.pid, info);
      return !belongs;
    });
  }
  return [...members.values()];
}

/** Looks again just before signalling, so that a pid which was reused meanwhile is spared. */
async function signalAll(
  table: ProcessTable,
  members: readonly ProcessInfo[],
  signals: readonly NodeJS.Signals[],
): Promise<boolean> {
  let reached = false;
  for (const { pid } of await table.surviving(members)) {
    try {
      for (const signal of signals) process.kill(pid, signal);
      reached = true;
    } catch {
      // It has just exited, or runs as another user.
    }
  }
  return reached;
}

/** SIGTERM, then SIGKILL for what is left after half a second. */
export async function endTree(table: ProcessTable, tree: Tree): Promise<void> {
  let members = await membersOf(table, tree);
  if (members.length === 0) return;
  await signalAll(table, members, ["SIGTERM", "SIGCONT"]);
  const patience = performance.now() + POLITE_MS;
  while (performance.now() < patience && (await table.surviving(members)).length > 0) await sleep(POLL_MS);
  for (let round = 0; round < MAX_KILL_ROUNDS; round++) {
    members = await membersOf(table, tree, members);
    if (!(await signalAll(table, members, ["SIGKILL"]))) return;
    await sleep(POLL_MS);
  }
}
