import { type ChildProcess, execFile, spawn, type StdioOptions } from "node:child_process";
import { after } from "./timer.js";
import { randomUUID } from "node:crypto";
import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";
import type { Environment, Machine } from "../../ports/machine.js";
import { systemProgram } from "./windows-programs.js";
import { ProcessLedger } from "./ledger.js";
import type { UnattendedTree } from "../../ports/running.js";
import { type OwnedTree, ownTree } from "./owned-tree.js";
import { linuxProcess, type ProcessTable, procTable, PS_COLUMNS, psTable, TREE_MARK } from "./table.js";
import { endTree, type Tree } from "./tree.js";

export interface StartSpec {
  readonly file: string;
  readonly args: readonly string[];
  readonly cwd?: string;
  /** The whole environment. The agent's own by default. */
  readonly env?: Environment;
  /** No stdin, and pipes for the output, by default. */
  readonly stdio?: StdioOptions;
  /** The child is not ours to end: it outlives the agent, and does not keep it running. */
  readonly independent?: boolean;
  /** What the child leaves behind stays ours to end after it has exited, until `release`. */
  readonly keepTree?: boolean;
}

export interface Exit {
  readonly code: number | null;
  readonly signal: string | null;
}

export interface Child extends OwnedTree {
  readonly process: ChildProcess;
  readonly pid: number;
  readonly exited: Promise<Exit>;
}

export interface RunSpec extends Omit<StartSpec, "stdio" | "independent" | "keepTree"> {
  readonly input?: string | Uint8Array;
  readonly timeoutMs: number;
  /** For each stream; past it the program is ended. 8 MiB by default. */
  readonly maxBytes?: number;
  readonly signal?: AbortSignal;
}

export interface RunResult extends Exit {
  readonly stdout: Buffer;
  readonly stderr: Buffer;
  /** Why the program was ended before it finished. */
  readonly cutShort?: "deadline" | "overflow" | "signal";
}

export class StartFailure extends Failure {
  readonly code: string | undefined;

  constructor(file: string, cause: unknown) {
    super(`${file} could not be started: ${codeOf(cause) === "ENOENT" ? "it was not found" : messageOf(cause)}.`);
    this.code = codeOf(cause);
  }
}

/** A program may leave a background child holding its pipes; its own output has long arrived by then. */
const PIPE_LINGER_MS = 500;

/** The mark of a child that belongs to no tree, not even that of the command which started this program. */
const FREE = "free";

/** Starts every child of this program, so that hidden windows, deadlines and ending the tree are written once. */
export class ProcessRunner {
  readonly #machine: Machine;
  readonly #table: ProcessTable;
  readonly #ledger: ProcessLedger;
  readonly #trees = new Set<OwnedTree>();
  readonly #withheld = new Set<number>();

  constructor(machine: Machine) {
    this.#machine = machine;
    this.#ledger = new ProcessLedger(machine.stateDir);
    const ps = {
      file: "/bin/ps",
      args: ["-axwwE", "-o", PS_COLUMNS],
      env: { LC_ALL: "C", TZ: "UTC" },
      timeoutMs: 3000,
      maxBytes: 64 * 1024 * 1024,
    };
    this.#table =
      machine.platform === "darwin"
        ? psTable(async () => (await this.#helper(ps)).stdout.toString("latin1"))
        : procTable();
  }

  /** Rejects with a `StartFailure`. */
  async start({
    file,
    args,
    cwd,
    env = this.#machine.env,
    stdio = ["ignore", "pipe", "pipe"],
    independent = false,
    keepTree = false,
  }: StartSpec): Promise<Child> {
    const marked = this.mark(env);
    let blank: number | undefined;
    try {
      if (this.#withheld.size > 0) blank = openSync(devNull, "r");
      const process = spawn(file, args, {
        cwd,
        stdio: blank === undefined ? stdio : this.#covering(stdio, blank),
        // On POSIX a session of its own means no controlling terminal.
        detached: independent || this.#machine.platform !== "win32",
        windowsHide: true,
        env: independent ? { ...env, [TREE_MARK]: FREE } : marked.env,
      });
      const exited = new Promise<Exit>((resolve) => process.once("exit", (code, signal) => resolve({ code, signal })));
      const spawned = new Promise((resolve, reject) => process.once("spawn", resolve).on("error", reject));
      if (process.pid === undefined) await spawned;
      process.stdin?.on("error", () => undefined);
      const pid = process.pid as number;
      const tree = marked.own(pid, exited, !independent);
      const release = (): void => {
        tree.release();
        process.unref();
      };
      if (independent) release();
      else if (!keepTree) void exited.then(release);
      await spawned;
      return { process, pid, exited, release, tree: tree.tree, endTree: () => tree.endTree() };
    } catch (error) {
      throw new StartFailure(file, error);
    } finally {
      if (blank !== undefined) closeSync(blank);
    }
  }

  /** For a child that a terminal library starts: give it `env`, then hand it to `own`. */
  mark(env: Environment): {
    env: Environment;
    own(pid: number, exited: Promise<unknown>, record?: boolean): OwnedTree;
  } {
    const mark = randomUUID();
    // The marks of outer trees are kept, so that ending a command also ends what an agent inside it runs.
    const marks = [this.#machine.env[TREE_MARK], mark].filter(Boolean).join(",");
    return {
      env: { ...env, [TREE_MARK]: marks },
      own: (pid, exited, record = true) => this.#own(pid, mark, exited, record),
    };
  }

  /**
   * Keeps a descriptor that was opened without close-on-exec from every child, until the returned function is
   * called.
   */
  withhold(descriptor: number): () => void {
    this.#withheld.add(descriptor);
    return () => this.#withheld.delete(descriptor);
  }

  #covering(stdio: StdioOptions, blank: number): StdioOptions {
    const given = typeof stdio === "string" ? [stdio, stdio, stdio] : stdio;
    const length = Math.max(given.length, ...[...this.#withheld].map((descriptor) => descriptor + 1));
    return Array.from(
      { length },
      (_, descriptor) => given[descriptor] ?? (this.#withheld.has(descriptor) ? blank : "ignore"),
    );
  }

  #own(pid: number, mark: string, exited: Promise<unknown>, record: boolean): OwnedTree {
    const { platform } = this.#machine;
    const windows = platform === "win32";
    const owned = ownTree({
      root: { pid, mark, started: platform === "linux" ? linuxProcess(pid)?.started : undefined },
      exited,
      table: this.#table,
      // Windows ends a program's own children with it, and offers no sure way to recognise theirs later.
      ledger: record && !windows ? this.#ledger : undefined,
      end: (tree) => (windows ? this.#taskkill(tree) : endTree(this.#table, tree)),
      disown: () => this.#trees.delete(owned),
    });
    this.#trees.add(owned);
    return owned;
  }

  async #taskkill(tree: Tree): Promise<void> {
    if (!tree.isRunning()) return;
    await this.#helper({
      file: systemProgram(this.#machine, "taskkill.exe"),
      args: ["/PID", String(tree.pid), "/T", "/F"],
      timeoutMs: 5000,
    }).catch(() => undefined);
    try {
      if (tree.isRunning()) process.kill(tree.pid);
    } catch {
      // taskkill got there first.
    }
  }

  /** Runs a program that ending a tree relies on, and which therefore can't be ended as a tree itself. */
  #helper({ file, args, env = this.#machine.env, timeoutMs, maxBytes }: RunSpec): Promise<{ stdout: Buffer }> {
    const options = {
      env,
      timeout: timeoutMs,
      maxBuffer: maxBytes ?? 1024 * 1024,
      encoding: "buffer",
      killSignal: "SIGKILL",
      windowsHide: true,
    } as const;
    return new Promise((resolve, reject) =>
      execFile(file, args, options, (error, stdout) => (error ? reject(error) : resolve({ stdout }))),
    );
  }

  /** Runs a program to its end and collects its output. */
  async run({ input, timeoutMs, maxBytes = 8 * 1024 * 1024, signal, ...spec }: RunSpec): Promise<RunResult> {
    signal?.throwIfAborted();
    const child = await this.start({ ...spec, stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"] });
    let cutShort: RunResult["cutShort"];
    let ending: Promise<void> | undefined;
    const cut = (why: RunResult["cutShort"]): void => {
      cutShort ??= why;
      ending ??= child.endTree();
    };
    const streams = [child.process.stdout, child.process.stderr];
    const [stdout = [], stderr = []] = streams.map((stream) => {
      const chunks: Buffer[] = [];
      let size = 0;
      stream?.on("data", (chunk: Buffer) => {
        if (size < maxBytes) chunks.push(chunk.subarray(0, maxBytes - size));
        size += chunk.length;
        if (size > maxBytes) cut("overflow");
      });
      return chunks;
    });
    const closed = new Promise((resolve) => child.process.once("close", resolve));
    const onAbort = (): void => cut("signal");
    if (signal?.aborted) onAbort();
    signal?.addEventListener("abort", onAbort);
    let cancel = after(timeoutMs, () => cut("deadline"));
    child.process.stdin?.end(input);

    const exit = await child.exited;
    cancel();
    signal?.removeEventListener("abort", onAbort);
    await Promise.race([closed, new Promise<void>((resolve) => (cancel = after(PIPE_LINGER_MS, resolve)))]);
    cancel();
    for (const stream of streams) stream?.destroy();
    await ending;
    return { ...exit, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr), cutShort };
  }

  /** Ends every child that is still running, for an orderly stop. */
  async endAll(): Promise<void> {
    await Promise.all([...this.#trees].map((tree) => tree.endTree()));
  }

  /**
   * Whether this process would be ended with the work of the process `owner`. Windows has no ledger, so there any
   * tree counts.
   */
  isInTreeOf(owner: number): boolean {
    const marks = (this.#machine.env[TREE_MARK] ?? FREE).split(",").filter((mark) => mark !== FREE);
    return (
      marks.length > 0 &&
      (this.#machine.platform === "win32" || this.#ledger.marksOf(owner).some((mark) => marks.includes(mark)))
    );
  }

  /** The same for several owners and the trees that none holds, also where this process has lost its mark. */
  async isStartedByAny(owners: readonly number[]): Promise<boolean> {
    if (owners.some((owner) => this.isInTreeOf(owner))) return true;
    return this.#machine.platform !== "win32" && this.#ledger.holdsThisProcess(this.#table);
  }

  unattended(): Promise<UnattendedTree[]> {
    return this.#ledger.unattended(this.#table);
  }

  /** Ends what was running when an agent was killed. What finished commands had left stays. */
  endLeftovers(): Promise<void> {
    return this.#ledger.endLeftovers(this.#table);
  }
}
