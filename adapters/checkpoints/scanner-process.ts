import { mkdir, writeFile } from "node:fs/promises";
import type { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { COVERAGE } from "../../ports/checkpoints.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";
import { explain } from "../files/disk/failures.js";
import type { Child, ProcessRunner } from "../process/runner.js";
import type { Reply, Requests } from "./requests.js";
import scannerScript from "./scanner.ts?script";
import { storeFolder } from "./store.js";

/** An idle agent should hold no scanner. One that knows a large project is slow to replace, and waits longer. */
const IDLE_MS = { small: 20_000, large: 120_000 };
/** A scan gives up by itself at its limit, unless the disk hangs. */
const STUCK_MS = COVERAGE.scanMs * 2;

export class TooLarge extends Failure {}

export interface ScannerDeps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

/** Starts the scanner when it is needed, and gives it one request at a time. */
export class ScannerProcess {
  readonly #deps: ScannerDeps;
  #running: { child: Child; replies: AsyncIterator<string> } | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #idle: NodeJS.Timeout | undefined;

  constructor(deps: ScannerDeps) {
    this.#deps = deps;
  }

  ask<Name extends keyof Requests>(
    name: Name,
    ...args: Parameters<Requests[Name]>
  ): Promise<ReturnType<Requests[Name]>> {
    return this.#inTurn(() => this.#exchange(JSON.stringify([name, ...args]))) as Promise<ReturnType<Requests[Name]>>;
  }

  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(task);
    this.#queue = done.catch(() => undefined);
    return done;
  }

  async #exchange(request: string): Promise<unknown> {
    clearTimeout(this.#idle);
    const { child, replies } = (this.#running ??= await this.#start());
    child.process.stdin?.write(`${request}\n`);
    const line = await this.#orGiveUp(child, replies.next());
    if (!line || line.done) {
      this.#running = undefined;
      throw new Failure(line ? "the scanner was ended" : "its disk does not answer");
    }
    const reply = JSON.parse(line.value) as Reply;
    const idleMs = reply.knowsLargeProject ? IDLE_MS.large : IDLE_MS.small;
    this.#idle = setTimeout(() => void this.#inTurn(() => this.#stop()), idleMs).unref();
    if ("value" in reply) return reply.value;
    throw new (reply.pastLimit ? TooLarge : Failure)(reply.problem);
  }

  /** The timer is also what keeps this process running while it waits. */
  async #orGiveUp<T>(child: Child, work: Promise<T>): Promise<T | undefined> {
    let timer: NodeJS.Timeout | undefined;
    const stuck = new Promise<undefined>((resolve) => {
      timer = setTimeout(() => (void child.endTree(), resolve(undefined)), STUCK_MS);
    });
    return Promise.race([work, stuck]).finally(() => clearTimeout(timer));
  }

  async #start(): Promise<{ child: Child; replies: AsyncIterator<string> }> {
    const { machine, runner } = this.#deps;
    const store = storeFolder(machine.stateDir);
    const script = join(store, `scanner.${process.pid}.cjs`);
    try {
      await mkdir(store, { recursive: true, mode: 0o700 });
      await writeFile(script, scannerScript, { mode: 0o600 });
    } catch (error) {
      throw new Failure(messageOf(explain(error, store)).replace(/\.$/, ""));
    }
    const child = await runner.start({
      file: process.execPath,
      args: [script, machine.stateDir, String(process.pid)],
      cwd: store,
      // BUN_BE_BUN makes the single binary run a script, as Node does.
      env: { ...machine.env, NODE_OPTIONS: undefined, BUN_BE_BUN: "1" },
      stdio: ["pipe", "pipe", "ignore"],
    });
    const { stdin, stdout } = child.process;
    for (const handle of [child.process, stdin, stdout]) (handle as Partial<Socket> | null)?.unref?.();
    const running = { child, replies: createInterface({ input: stdout as Socket })[Symbol.asyncIterator]() };
    void child.exited.then(() => this.#running === running && (this.#running = undefined));
    return running;
  }

  /** The next scanner must not start before this one has saved. */
  async #stop(): Promise<void> {
    const child = this.#running?.child;
    this.#running = undefined;
    child?.process.stdin?.end();
    if (child) await this.#orGiveUp(child, child.exited);
  }
}
