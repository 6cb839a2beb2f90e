import { setTimeout as sleep } from "node:timers/promises";
import type { CommandTree, TreeNote } from "../../ports/running.js";
import type { ProcessLedger } from "./ledger.js";
import type { ProcessTable } from "./table.js";
import { membersOf, type Tree } from "./tree.js";

/** The supervisor of a shell exits a moment after it, and must not pass for something that was left behind. */
const ROOT_EXIT_MS = 200;
/** Longer than the wait for the first look, and far shorter than pids take to come round. */
const JUST_EXITED_MS = 5000;

export interface OwnedTree {
  /** Ends the child and all that it started. */
  endTree(): Promise<void>;
  /** Leaves the child and all that it started alone from now on. */
  release(): void;
  /** Only for a tree that is in the ledger. */
  readonly tree?: CommandTree | undefined;
}

interface Spec {
  readonly root: Pick<Tree, "pid" | "mark" | "started">;
  readonly exited: Promise<unknown>;
  readonly table: ProcessTable;
  readonly ledger: ProcessLedger | undefined;
  readonly end: (tree: Tree) => Promise<void>;
  /** Takes it off what an orderly stop ends. False if it was off already. */
  readonly disown: () => boolean;
}

export function ownTree({ root, exited, table, ledger, end, disown }: Spec): OwnedTree {
  let exitedAt: number | undefined;
  void exited.then(() => (exitedAt = performance.now()));
  const tree: Tree = {
    ...root,
    isRunning: () => exitedAt === undefined,
    hasJustExited: () => exitedAt !== undefined && performance.now() - exitedAt < JUST_EXITED_MS,
  };
  const entry = ledger?.record(tree);
  let ending: Promise<void> | undefined;
  let note: TreeNote | undefined;
  const forget = (): void => {
    if (disown()) entry?.strikeOut();
  };
  const endTree = (): Promise<void> => (ending ??= end(tree).finally(forget));
  const release = (): void => void (ending ?? forget());
  if (!entry) return { endTree, release };

  const pids = async (): Promise<number[]> => {
    if (tree.isRunning()) await Promise.race([exited, sleep(ROOT_EXIT_MS)]);
    let members = await membersOf(table, tree);
    if (members.length === 0) {
      // One look can miss a process that forks and exits during it, and a look that failed says nothing.
      const [all, again] = await Promise.all([table.all(), membersOf(table, tree)]);
      if (all.length === 0) return (tree.known ?? [root]).map(({ pid }) => pid);
      members = again;
    }
    const known = members.map(({ pid, started }) => ({ pid, started }));
    // Saved at the first look only, or a tree that keeps forking would grow its file for ever.
    if (note && !tree.known && known.length > 0) entry.save({ ...note, known });
    tree.known = known;
    return known.map(({ pid }) => pid);
  };
  const leave = async (): Promise<void> => {
    if (note) entry.save({ ...note, known: tree.known });
    if (entry.disown()) disown();
    else await endTree();
  };
  return {
    endTree,
    release,
    tree: { pids, leave, end: endTree, forget: release, note: (next) => entry.save((note = next)) },
  };
}
