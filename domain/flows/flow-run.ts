import { messageOf } from "../../ports/failure.js";
import type { StoredFlow } from "../../ports/flow-book.js";
import type { ToolPorts } from "../../ports/ports.js";
import { recordOutcome } from "../audit/entry.js";
import { PlainLines } from "./plain-lines.js";
import { Transcript } from "./transcript.js";
import { type FlowOutcome, nameOf, outcomeOf } from "./wording.js";

/** Clients ask again without hanging up, and each waiting call takes one of its link's turns. */
export const MAX_JOINED = 8;

/** One change to a sandbox, followed to its end, whichever process started it. Any number of calls may wait for it. */
export class FlowRun {
  readonly flow: StoredFlow;
  readonly transcript = new Transcript();
  /** Resolves once there is an outcome, or the host has closed. */
  readonly settled: Promise<void>;
  /** While the call that started it waits, the outcome is audited as that call's answer. */
  starterWaits: boolean;
  readonly #joined = new Set<() => void>();
  #outcome: FlowOutcome | undefined;

  constructor(ports: ToolPorts, flow: StoredFlow, starterWaits: boolean, closing: AbortSignal) {
    this.flow = flow;
    this.starterWaits = starterWaits;
    this.settled = this.#follow(ports, closing)
      .catch((error: unknown) => {
        // The flow stays unclaimed, so a later call or start still audits its real outcome.
        this.#outcome = {
          outcome: "failed",
          message: `The ${nameOf(flow.ticket)} can't be followed, and may still be running: ${messageOf(error)}`,
        };
        ports.log(this.#outcome.message);
      })
      .finally(() => this.transcript.close());
  }

  get outcome(): FlowOutcome | undefined {
    return this.#outcome;
  }

  /** Counts a repeat among those waiting, and dismisses the oldest when there are too many. Returns how to leave. */
  join(dismiss: () => void): () => void {
    const [oldest] = this.#joined.add(dismiss);
    if (oldest && this.#joined.size > MAX_JOINED) {
      this.#joined.delete(oldest);
      oldest();
    }
    return () => this.#joined.delete(dismiss);
  }

  async #follow(ports: ToolPorts, closing: AbortSignal): Promise<void> {
    const { ticket } = this.flow;
    const lines = new PlainLines((line) => this.transcript.add(line));
    const end = await this.flow.follow((bytes) => lines.write(bytes), closing);
    if (!end) return;
    lines.end();
    const result = outcomeOf(ticket, end.ending, this.transcript);
    if ((await this.flow.claimOutcome(closing)) && !this.starterWaits) {
      recordOutcome(
        ports,
        { ...ticket.caller, exitCode: result.exitCode, durationMs: Math.max(0, Math.round(end.at - ticket.startedAt)) },
        result.outcome,
        result.message,
      );
    }
    this.#outcome = result;
  }
}
