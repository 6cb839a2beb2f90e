import { setTimeout as sleep } from "node:timers/promises";
import type { ShellProcess } from "./launch/launch.js";

export interface Prepared<Shell> {
  readonly shell: Shell;
  /** Names the confinement that it runs under. */
  readonly key: string;
  /** Whether a shell started now would be the same. */
  isFresh(): boolean;
}

type Plan<Shell> = () => Promise<() => Promise<Prepared<Shell>>>;

interface Slot<Shell> {
  ready?: Prepared<Shell>;
  settle(taken: boolean): void;
}

/** Shells started ahead of their commands, oldest first. Each is used once, so nothing carries over. */
export class Spares<Shell extends ShellProcess> {
  readonly #slots = new Set<Slot<Shell>>();
  readonly #count: number;
  readonly #headStartMs: number;

  /** Starting a process blocks for a moment, and `headStartMs` lets the last command's answer go out first. */
  constructor(count: number, headStartMs: number) {
    this.#headStartMs = headStartMs;
    this.#count = count;
  }

  take(key: string): Shell | undefined {
    for (const slot of this.#slots) {
      const { ready } = slot;
      const usable = ready?.key === key && ready.isFresh();
      slot.settle(usable);
      if (usable) return ready.shell;
    }
    return undefined;
  }

  discard(): void {
    for (const slot of this.#slots) slot.settle(false);
  }

  /**
   * Resolves once the shells that this started have been taken, or are gone. `plan` does the waiting; what it
   * returns starts a shell.
   */
  async fill(plan: Plan<Shell>, until: AbortSignal): Promise<void> {
    if (until.aborted) return;
    const results = await Promise.allSettled(
      Array.from({ length: this.#count - this.#slots.size }, () => this.#keep(plan, until)),
    );
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  async #keep(plan: Plan<Shell>, until: AbortSignal): Promise<void> {
    let resolve!: (taken: boolean) => void;
    const settled = new Promise<boolean>((settle) => (resolve = settle));
    const slot: Slot<Shell> = {
      settle: (taken) => {
        this.#slots.delete(slot);
        resolve(taken);
      },
    };
    const drop = (): void => slot.settle(false);
    this.#slots.add(slot);
    until.addEventListener("abort", drop);
    try {
      if (this.#headStartMs > 0) await sleep(this.#headStartMs);
      const start = this.#slots.has(slot) ? await plan() : undefined;
      if (!start || !this.#slots.has(slot)) return;
      slot.ready = await start();
      void slot.ready.shell.exited.then(drop);
      if (!(await settled)) await slot.ready.shell.end();
    } finally {
      drop();
      until.removeEventListener("abort", drop);
    }
  }
}
