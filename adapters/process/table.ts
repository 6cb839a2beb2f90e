import { readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";

/** Set in each child's environment, so that a descendant is recognised even after it left the session. */
export const TREE_MARK = "INTENTIC_HOST_TREE";

export interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  /** The session on Linux, the process group elsewhere. Only descendants of its leader can be in it. */
  readonly session: number;
  /** With the pid, this names one process for as long as the system is up. */
  readonly started: number;
  /** The value of `TREE_MARK` that it was started with. */
  marks(): Promise<string | undefined>;
}

/** The processes that are running. A zombie is not. */
export interface ProcessTable {
  all(): Promise<readonly ProcessInfo[]>;
  /** Those of `known` that are still the same process. */
  surviving(known: readonly ProcessInfo[]): Promise<readonly ProcessInfo[]>;
}

const MARK_PATTERN = new RegExp(`(?:^|[\\0 ])${TREE_MARK}=([\\w,-]*)`);
const READS_PER_TURN = 200;
/** Reading an environment blocks while its process is stuck in the kernel. */
const ENVIRONMENT_DEADLINE_MS = 1000;

function marksOf(pid: number): Promise<string | undefined> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ENVIRONMENT_DEADLINE_MS, undefined);
    void readFile(`/proc/${pid}/environ`, "latin1")
      .then(
        (environment) => resolve(MARK_PATTERN.exec(environment)?.[1]),
        () => resolve(undefined),
      )
      .finally(() => clearTimeout(timer));
  });
}

export function linuxProcess(pid: number): ProcessInfo | undefined {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  } catch {
    return undefined;
  }
  // The name comes first, in brackets, and may itself hold brackets and spaces.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (/^[ZX]/.test(fields[0] ?? "Z") && Number(fields[17]) <= 1) return undefined;
  let marks: Promise<string | undefined> | undefined;
  return {
    pid,
    parent: Number(fields[1]),
    session: Number(fields[3]),
    started: Number(fields[19]),
    marks: () => (marks ??= marksOf(pid)),
  };
}

/** Callers in the same turn share one look, since a stop ends many trees at once. */
function shared(look: () => Promise<readonly ProcessInfo[]>): ProcessTable["all"] {
  let next: Promise<readonly ProcessInfo[]> | undefined;
  return () =>
    (next ??= nextTurn().then(() => {
      next = undefined;
      return look().catch(() => []);
    }));
}

export function procTable(): ProcessTable {
  return {
    all: shared(async () => {
      const found: ProcessInfo[] = [];
      for (const [index, name] of readdirSync("/proc").entries()) {
        const info = /^\d+$/.test(name) ? linuxProcess(Number(name)) : undefined;
        if (info) found.push(info);
        if (index % READS_PER_TURN === READS_PER_TURN - 1) await nextTurn();
      }
      return found;
    }),
    surviving: async (known) => known.filter(({ pid, started }) => linuxProcess(pid)?.started === started),
  };
}

export const PS_COLUMNS = "pid=,ppid=,pgid=,stat=,lstart=,command=";

/** For systems with no /proc. `ps` gives `PS_COLUMNS` for every process, with its environment after the command. */
export function psTable(ps: () => Promise<string>): ProcessTable {
  const all = shared(async () =>
    [...(await ps()).matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +\w+ (\w+ +\d+ [\d:]+ \d+) (.*)$/gm)].map(
      ([, pid, parent, group, started, command]) => ({
        pid: Number(pid),
        parent: Number(parent),
        session: Number(group),
        started: Date.parse(`${started} UTC`),
        marks: async () => MARK_PATTERN.exec(command ?? "")?.[1],
      }),
    ),
  );
  return {
    all,
    surviving: async (known) =>
      (await all()).filter((now) => known.some(({ pid, started }) => pid === now.pid && started === now.started)),
  };
}
