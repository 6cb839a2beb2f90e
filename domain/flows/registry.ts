import type { FlowTicket, OpenedFlow, StoredFlow } from "../../ports/flow-book.js";
import type { Permit } from "../../ports/permit.js";
import type { ToolPorts } from "../../ports/ports.js";
import type { HostContext } from "../calls/resources.js";
import { FlowRun } from "./flow-run.js";

/** The flows that this process follows: one FlowRun for each, across all links. */
export class FlowRegistry {
  readonly #ports: ToolPorts;
  readonly #runs = new Map<string, { run: FlowRun; opened: OpenedFlow | undefined }>();
  readonly #closing = new AbortController();
  #turn: Promise<unknown> = Promise.resolve();

  constructor(ports: ToolPorts) {
    this.#ports = ports;
  }

  /** Takes up every flow whose outcome is still owed, and returns those that are running. */
  adopt(): Promise<FlowRun[]> {
    return this.#inTurn(async () => {
      const runs = (await (await this.#ports.flowBook()).unclaimed()).map((flow) => this.#runOf(flow));
      const running = await Promise.all(runs.map((run) => run.flow.isRunning()));
      return runs.filter((_run, index) => running[index]);
    });
  }

  /** The run that holds the ticket's slug. `opened` is set when it is this ticket's own. */
  open(
    permit: Permit<"sandboxes" | "sandboxRemove">,
    ticket: FlowTicket,
  ): Promise<{ run: FlowRun; opened?: OpenedFlow }> {
    return this.#inTurn(async () => {
      const entry = await (await this.#ports.flowBook()).open(permit, ticket);
      return "opened" in entry
        ? { run: this.#runOf(entry.opened, entry.opened), opened: entry.opened }
        : { run: this.#runOf(entry.busyWith) };
    });
  }

  /** Stops following. What `ic` is doing goes on, for the next agent to take up. */
  async close(): Promise<void> {
    this.#closing.abort();
    const runs = [...this.#runs.values()];
    await Promise.all(runs.map(({ run }) => run.settled));
    for (const { opened } of runs) opened?.leave();
  }

  #runOf(flow: StoredFlow, opened?: OpenedFlow): FlowRun {
    const known = this.#runs.get(flow.id);
    if (known) return known.run;
    const run = new FlowRun(this.#ports, flow, opened !== undefined, this.#closing.signal);
    this.#runs.set(flow.id, { run, opened });
    void run.settled.then(() => this.#runs.delete(flow.id));
    return run;
  }

  /** Otherwise one call could adopt the flow that another is just opening. */
  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#turn.then(task);
    this.#turn = result.then(
      () => undefined,
      () => undefined,
    );
    return result;
  }
}

export const createFlowRegistry = ({ ports }: HostContext): FlowRegistry => new FlowRegistry(ports);
