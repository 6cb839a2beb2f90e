import { randomUUID } from "node:crypto";
import { flowFrame } from "../../protocol/contract.js";
import type { ReportedFlow } from "../../protocol/fleet.js";
import { type Flow, type FlowView, KEPT_FLOW_LINES } from "../api/fleet-api.js";
import type { Connection } from "./connection.js";
import { messageOf } from "./errors.js";
import { LIMITS } from "./limits.js";
import type { FlowMemo } from "./state.js";

type End = { state: Exclude<FlowView["state"], "running">; message: string; at: number };

/** How our agent answers when a pause, a narrower grant or its own stop ends the watching, but not the flow. */
const GOES_ON = /^The .* goes on, but this call no longer waits for it: (.*)/;

export const cut = (text: string): string =>
  text.length > LIMITS.flowLineChars ? `${text.slice(0, LIMITS.flowLineChars)} [cut]` : text;

const lostSight = (why: string): string => `Its outcome is not known, and it may still be running. ${why}`;

/** One flow as the hub knows it: from its own stream, or from the computer's reports. */
export class FlowRecord {
  readonly id: string;
  readonly op: string;
  readonly slug: string;
  readonly startedAt: number;
  /** The computer's own id for it. Undefined for one that the hub streams. */
  readonly reportedAs: string | undefined;
  readonly #byTool: boolean;
  #lines: string[] = [];
  #chars = 0;
  /** The computer's id for it, once that has reported its end. */
  settledAs: string | undefined;
  isDismissed = false;
  count = 0;
  end: End | undefined;

  constructor({ op, slug }: Flow, reported?: ReportedFlow, earlier?: FlowMemo["unfinished"][number]) {
    this.id = earlier?.id ?? randomUUID();
    this.op = cut(op);
    this.slug = cut(slug);
    this.startedAt = earlier?.startedAt ?? Date.now() - (reported?.startedMsAgo ?? 0);
    this.reportedAs = reported?.id;
    this.#byTool = reported?.byTool ?? false;
    if (earlier) this.#finish("unknown", lostSight("The hub was restarted."), Date.now() - this.startedAt);
  }

  /** Runs the flow to its end, whether or not a page is open: half an update is worse than a whole one. */
  async stream(connection: Connection, flow: Flow, deadlineMs: number): Promise<void> {
    try {
      const signal = AbortSignal.timeout(deadlineMs);
      for await (const received of await connection.host.runSandboxFlow(flow, { signal })) {
        const frame = flowFrame.safeParse(received).data;
        if (frame?.kind === "line") this.#add(frame.text);
        else if (frame) {
          const why = GOES_ON.exec(frame.message)?.[1];
          if (why !== undefined) return this.#finish("unknown", lostSight(why));
          return this.#finish(frame.kind === "result" ? "ok" : "failed", frame.message);
        }
      }
      this.#finish("unknown", "The computer ended the flow without a result.");
    } catch (error) {
      const why = connection.open ? `The hub stopped watching: ${messageOf(error)}` : "The connection was lost.";
      this.#finish("unknown", lostSight(why));
    }
  }

  update({ count, lines, end }: ReportedFlow): void {
    if (count - lines.length > this.count) [this.#lines, this.#chars, this.count] = [[], 0, count - lines.length];
    if (count > this.count) for (const line of lines.slice(this.count - count)) this.#add(line);
    if (end) this.#finish(end.state, end.message, end.msAgo);
  }

  /** `blind` says why no report is coming, if none is. */
  view(knownLines: number, blind: string | undefined): FlowView {
    const unfinished: Pick<FlowView, "state" | "message"> =
      blind !== undefined && this.reportedAs !== undefined
        ? { state: "unknown", message: lostSight(blind) }
        : { state: "running", message: "" };
    const { state, message } = this.end ?? unfinished;
    const { id, op, slug, count } = this;
    const lines = count > knownLines ? this.#lines.slice(knownLines - count) : [];
    const startedMsAgo = Date.now() - this.startedAt;
    return { id, op, slug, byTool: this.#byTool, startedMsAgo, state, message, count, kept: this.#lines.length, lines };
  }

  #add(text: string): void {
    const line = cut(text);
    this.#lines.push(line);
    this.#chars += line.length;
    this.count += 1;
    while (this.#lines.length > KEPT_FLOW_LINES || this.#chars > LIMITS.flowChars)
      this.#chars -= this.#lines.shift()?.length ?? 0;
  }

  /** A failure's message ends by quoting the last lines, which are on show already. */
  #finish(state: End["state"], message: string, msAgo = 0): void {
    const [headline = "", ...rest] = message.trimEnd().split("\n");
    const shown = this.#lines.join("\n").trimEnd().split("\n");
    while (rest.length > 0 && rest.at(-1) === shown.pop()) rest.pop();
    const heading = this.count > 0 ? rest.indexOf("Its last lines:") : -1;
    const kept = [headline, ...(heading < 0 ? rest : rest.slice(0, heading))];
    this.end = { state, message: cut(kept.join("\n")), at: Date.now() - msAgo };
  }
}
