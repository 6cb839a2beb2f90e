import {
  closeSync,
  constants,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { hostname, uptime } from "node:os";
import { join } from "node:path";
import { codeOf } from "../../ports/failure.js";
import type { TreeNote, UnattendedTree } from "../../ports/running.js";
import { linuxProcess, type ProcessTable } from "./table.js";
import { endTree, type Member, membersOf, type Tree } from "./tree.js";

const ENTRY = /^([\w-]+)\.(\d+)\.(\d*)\.(\d+)\.(\d*)\.([\w-]{36})$/;

/** Pids mean something only within one boot and one pid namespace, and containers may share a state folder. */
function pidSpace(): string {
  try {
    return (
      `${readFileSync("/proc/sys/kernel/random/boot_id", "latin1").slice(0, 8)}-` +
      `${readlinkSync("/proc/self/ns/pid").replace(/\D/g, "")}`
    );
  } catch {
    return hostname().replace(/\W/g, "").slice(0, 40) || "local";
  }
}

/** Stands for the owner of a tree that was left to run on. */
const NOBODY = 0;

interface Saved extends TreeNote {
  readonly known?: readonly Member[] | undefined;
}

/** One tree's file. */
export interface LedgerEntry {
  save(saved: Saved): void;
  /** Gives it up to whichever process looks next. False if that one could not tell what it is. */
  disown(): boolean;
  strikeOut(): void;
}

function succeeds(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}

/** Never makes the file, which may have been struck out. Appending spares the flush that a rewrite can cause. */
function append(file: string, saved: Saved): void {
  const descriptor = openSync(file, constants.O_WRONLY | constants.O_APPEND);
  try {
    writeFileSync(descriptor, `\n${JSON.stringify(saved)}`);
  } finally {
    closeSync(descriptor);
  }
}

/** The last whole line counts. */
function savedIn(file: string): Saved | undefined {
  let last: Saved | undefined;
  succeeds(() => {
    for (const line of readFileSync(file, "utf8").split("\n"))
      succeeds(() => {
        const saved = JSON.parse(line) as Saved;
        if (saved.entry.kind !== "leftover" || Array.isArray(saved.admissions)) last = saved;
      });
  });
  return last;
}

interface Orphan {
  readonly tree: Tree;
  readonly saved: Saved | undefined;
  readonly strikeOut: () => void;
}

/** A file for each tree that is ours to end. Its name says whose it is, so that part is never half written. */
export class ProcessLedger {
  readonly #folder: string;
  #owner: string | undefined;

  constructor(stateDir: string) {
    this.#folder = join(stateDir, "running");
  }

  /** Without its entry, as on a full disk, a tree can't be found after a kill. */
  record({ pid, started, mark }: Tree): LedgerEntry {
    this.#owner ??= [pidSpace(), process.pid, linuxProcess(process.pid)?.started].join(".");
    const fileOf = (owner: string): string => join(this.#folder, [owner, pid, started, mark].join("."));
    const file = fileOf(this.#owner);
    succeeds(() => {
      try {
        writeFileSync(file, "", { mode: 0o600 });
      } catch (error) {
        if (codeOf(error) !== "ENOENT") throw error;
        mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
        writeFileSync(file, "", { mode: 0o600 });
      }
    });
    return {
      save: (saved) => void succeeds(() => append(file, saved)),
      disown: () =>
        savedIn(file)?.entry.kind === "leftover" &&
        succeeds(() => renameSync(file, fileOf(`${pidSpace()}.${NOBODY}.`))),
      strikeOut: () => void succeeds(() => unlinkSync(file)),
    };
  }

  #names(): string[] {
    try {
      return readdirSync(this.#folder);
    } catch {
      return [];
    }
  }

  /** The marks of the trees that the process `owner` would end. */
  marksOf(owner: number): string[] {
    return this.#names().flatMap((name) => {
      const [, , ownerPid, , , , mark] = ENTRY.exec(name) ?? [];
      return mark !== undefined && Number(ownerPid) === owner ? [mark] : [];
    });
  }

  /** Whether this process is in any of the trees, or descends from one of their members, whoever holds them. */
  async holdsThisProcess(table: ProcessTable): Promise<boolean> {
    const running = await table.all();
    const lineage = new Set([process.pid]);
    for (const pid of lineage) {
      const info = running.find((each) => each.pid === pid);
      if (info) lineage.add(info.parent).add(info.session);
    }
    const snapshot = { ...table, all: async () => running };
    const ownSpace = pidSpace();
    for (const name of this.#names()) {
      const [, space, , , pid, started, mark] = ENTRY.exec(name) ?? [];
      if (mark === undefined || space !== ownSpace) continue;
      const tree = { pid: Number(pid), mark, started: started ? Number(started) : undefined, isRunning: () => false };
      const members = await membersOf(snapshot, tree);
      if (tree.pid === process.pid || members.some((member) => lineage.has(member.pid))) return true;
    }
    return false;
  }

  /** The trees whose owner has gone. Entries from before this boot are cleared away. */
  async #orphans(table: ProcessTable): Promise<Orphan[]> {
    const names = this.#names();
    const running = names.length > 0 ? await table.all() : [];
    if (running.length === 0) return [];
    const ownSpace = pidSpace();
    return names.flatMap((name): Orphan[] => {
      const [, space, ownerPid, ownerStarted, pid, started, mark] = ENTRY.exec(name) ?? [];
      if (mark === undefined) return [];
      const file = join(this.#folder, name);
      const strikeOut = (): void => void succeeds(() => rmSync(file, { force: true }));
      if (space !== ownSpace) {
        succeeds(() => statSync(file).mtimeMs <= Date.now() - uptime() * 1000 && strikeOut());
        return [];
      }
      const isOwner = (info: Member): boolean =>
        info.pid !== NOBODY &&
        info.pid === Number(ownerPid) &&
        (!ownerStarted || info.started === Number(ownerStarted));
      if (running.some(isOwner)) return [];
      const saved = savedIn(file);
      const root = { pid: Number(pid), mark, started: started ? Number(started) : undefined };
      return [{ tree: { ...root, known: saved?.known, isRunning: () => false }, saved, strikeOut }];
    });
  }

  /** Ends the trees whose owner has died, but for what finished commands left. */
  async endLeftovers(table: ProcessTable): Promise<void> {
    const settle = async ({ tree, saved, strikeOut }: Orphan): Promise<void> => {
      if (saved?.entry.kind !== "leftover") await endTree(table, tree);
      else if ((await membersOf(table, tree)).length > 0) return;
      strikeOut();
    };
    await Promise.allSettled((await this.#orphans(table)).map(settle));
  }

  /** The commands, jobs and leftovers that still run after their owner has gone. */
  async unattended(table: ProcessTable): Promise<UnattendedTree[]> {
    const look = async ({ tree, saved, strikeOut }: Orphan): Promise<UnattendedTree[]> => {
      const pids = async (): Promise<number[]> => (await membersOf(table, tree)).map(({ pid }) => pid);
      const found = await pids();
      if (!saved || found.length === 0) return [];
      const end = async (): Promise<void> => {
        await endTree(table, tree);
        if ((await pids()).length === 0) strikeOut();
      };
      const kept = { pids, end, forget: strikeOut, note: () => undefined, leave: async () => undefined };
      return [{ entry: { ...saved.entry, pids: found }, admissions: saved.admissions, tree: kept }];
    };
    return (await Promise.all((await this.#orphans(table)).map(look))).flat();
  }
}
