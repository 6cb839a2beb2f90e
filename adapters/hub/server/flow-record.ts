import { randomUUID } from "node:crypto";
import type { ReportedFlow } from "../../protocol/fleet.js";
import { type Flow, type FlowView, KEPT_FLOW_LINES } from "../api/fleet-api.js";
import type { Connection } from "./connection.js";
import { cut, lostSight, runFlow } from "./flow-frames.js";
import { LIMITS } from "./limits.js";
import type { FlowMemo } from "./state.js";

type End = { state: Exclude<FlowView["state"], "running">; message: string; at: number };

/** How our agent answers when a pause, a narrower grant or its own stop ends the watching, but not the flow. */
const GOES_ON = /^The .* goes on, but this call no longer waits for it: (.*)/;

const STATE_OF = { result: "ok", error: "failed", unknown: "unknown" } as const;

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

  async stream(connection: Connection, flow: Flow, deadlineMs: number): Promise<void> {
    const { kind, message } = await runFlow(connection, flow, deadlineMs, (text) => this.#add(text));
    const why = GOES_ON.exec(message)?.[1];
    if (why === undefined) this.#finish(STATE_OF[kind], message);
    else this.#finish("unknown", lostSight(why));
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
