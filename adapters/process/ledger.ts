import {
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { hostname, uptime } from "node:os";
import { join } from "node:path";
import { codeOf } from "../../ports/failure.js";
import { linuxProcess, type ProcessTable } from "./table.js";
import { endTree, type Tree } from "./tree.js";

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

/** An empty file for each tree that is ours to end. Its name says whose it is, so it is never half written. */
export class ProcessLedger {
  readonly #folder: string;
  #owner: string | undefined;

  constructor(stateDir: string) {
    this.#folder = join(stateDir, "running");
  }

  /** Returns what strikes the entry out. A full disk costs only the clean-up after a kill. */
  record({ pid, started, mark }: Tree): () => void {
    this.#owner ??= [pidSpace(), process.pid, linuxProcess(process.pid)?.started].join(".");
    const entry = join(this.#folder, [this.#owner, pid, started, mark].join("."));
    try {
      try {
        writeFileSync(entry, "", { mode: 0o600 });
      } catch (error) {
        if (codeOf(error) !== "ENOENT") throw error;
        mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
        writeFileSync(entry, "", { mode: 0o600 });
      }
    } catch {
      return () => undefined;
    }
    return () => {
      try {
        unlinkSync(entry);
      } catch {
        // The state folder was removed meanwhile.
      }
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

  /** Ends the trees whose owner has died. */
  async endLeftovers(table: ProcessTable): Promise<void> {
    const names = this.#names();
    if (names.length === 0) return;
    const running = await table.all();
    const ownSpace = pidSpace();
    const settle = async (name: string): Promise<void> => {
      const [, space, ownerPid, ownerStarted, pid, started, mark] = ENTRY.exec(name) ?? [];
      if (mark === undefined) return;
      const entry = join(this.#folder, name);
      if (space === ownSpace) {
        if (
          running.some(
            (info) => info.pid === Number(ownerPid) && (!ownerStarted || info.started === Number(ownerStarted)),
          )
        )
          return;
        await endTree(table, {
          pid: Number(pid),
          mark,
          started: started ? Number(started) : undefined,
          isRunning: () => false,
        });
      } else if (statSync(entry).mtimeMs > Date.now() - uptime() * 1000) {
        return;
      }
      rmSync(entry, { force: true });
    };
    if (running.length > 0) await Promise.allSettled(names.map(settle));
  }
}
