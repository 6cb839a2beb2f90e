import { setImmediate as nextTurn } from "node:timers/promises";
import type { Clock } from "../../ports/clock.js";
import type { FlowBook, FlowEnd, FlowEnding, FlowTicket, OpenedFlow, StoredFlow } from "../../ports/flow-book.js";
import type { Permit } from "../../ports/permit.js";

/** What every holder of one flow shares, as processes share its folder. */
export class MemoryFlow {
  readonly output: Uint8Array[] = [];
  readonly #waiting = new Set<() => void>();
  readonly #clock: Clock;
  end: FlowEnd | undefined;
  claimed = false;
  openerIsThere = true;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  write(output: string | Uint8Array): void {
    if (!this.end) this.output.push(typeof output === "string" ? new TextEncoder().encode(output) : output);
    this.announce();
  }

  finish(ending: FlowEnding): void {
    this.end ??= { ending, at: this.#clock.now() };
    this.announce();
  }

  announce(): void {
    for (const wake of this.#waiting) wake();
  }

  changed(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#waiting.delete(wake);
        signal.removeEventListener("abort", wake);
        resolve();
      };
      this.#waiting.add(wake);
      signal.addEventListener("abort", wake);
    });
  }
}

function view(id: string, ticket: FlowTicket, flow: MemoryFlow, isOpener: boolean): StoredFlow {
  return {
    id,
    ticket,
    outputFile: `memory:${id}`,
    isRunning: async () => flow.end === undefined,
    async follow(onOutput, signal) {
      for (let next = 0; !signal.aborted; await flow.changed(signal)) {
        for (; next < flow.output.length; next++) onOutput(flow.output[next] as Uint8Array);
        if (flow.end) return flow.end;
      }
      return undefined;
    },
    async claimOutcome(signal) {
      while (!isOpener && flow.openerIsThere && !flow.claimed) {
        if (signal.aborted) return false;
        await flow.changed(signal);
      }
      await nextTurn();
      const first = !flow.claimed;
      flow.claimed = true;
      flow.announce();
      return first;
    },
  };
}

/** Give one book to two harnesses to stand for two processes on one state folder. */
export class MemoryFlowBook implements FlowBook {
  readonly #entries = new Map<string, { ticket: FlowTicket; flow: MemoryFlow }>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  flowOf(id: string): MemoryFlow | undefined {
    return this.#entries.get(id)?.flow;
  }

  async open(_permit: Permit, ticket: FlowTicket): Promise<{ opened: OpenedFlow } | { busyWith: StoredFlow }> {
    for (const [id, other] of this.#entries) {
      if (other.ticket.slug === ticket.slug && !other.flow.end)
        return { busyWith: view(id, other.ticket, other.flow, false) };
    }
    const [id, flow] = [`flow-${this.#entries.size + 1}`, new MemoryFlow(this.#clock)];
    this.#entries.set(id, { ticket, flow });
    const leave = (): void => {
      flow.openerIsThere = false;
      flow.announce();
    };
    return {
      opened: {
        ...view(id, ticket, flow, true),
        leave,
        print: (line) => flow.write(`${line}\n`),
        finish: async (ending) => flow.finish(ending),
      },
    };
  }

  async since(time: number): Promise<StoredFlow[]> {
    return [...this.#entries]
      .filter(([, { ticket }]) => ticket.startedAt >= time)
      .map(([id, { ticket, flow }]) => view(id, ticket, flow, false))
      .reverse();
  }

  async unclaimed(): Promise<StoredFlow[]> {
    return [...this.#entries]
      .filter(([, { flow }]) => !flow.claimed)
      .map(([id, { ticket, flow }]) => view(id, ticket, flow, false));
  }
}
