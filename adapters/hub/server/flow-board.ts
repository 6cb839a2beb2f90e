import type { ReportedFlow } from "../../protocol/fleet.js";
import type { Flow, FlowView } from "../api/fleet-api.js";
import { placeOf } from "../api/flow-place.js";
import { HubError } from "./errors.js";
import { FlowRecord } from "./flow-record.js";
import { LIMITS } from "./limits.js";
import type { FlowMemo } from "./state.js";

/** More than a computer reports at a time, so that a dismissed flow stays away. */
const REMEMBERED_IDS = 100;

/** One computer's flows: the latest change to each sandbox, and the latest reading of its log. */
export class FlowBoard {
  readonly #flows = new Map<string, FlowRecord>();
  /** The computer's ids of the flows that it need not report again. */
  #settled: string[] = [];
  /** Those of them that were dismissed before the hub started. */
  readonly #dismissed: string[];

  constructor(memo: FlowMemo | undefined) {
    this.#dismissed = memo?.dismissed ?? [];
    for (const earlier of memo?.unfinished ?? []) this.#put(new FlowRecord(earlier, undefined, earlier));
  }

  get memo(): FlowMemo | undefined {
    const unfinished = this.#shown
      .filter(({ op, reportedAs, end }) => op !== "logs" && !reportedAs && (end?.state ?? "unknown") === "unknown")
      .map(({ id, op, slug, startedAt }) => ({ id, op, slug, startedAt }));
    const since = [...this.#flows.values()].flatMap(({ isDismissed, settledAs }) => (isDismissed && settledAs) || []);
    const dismissed = [...this.#dismissed, ...since].slice(-REMEMBERED_IDS);
    return unfinished.length + dismissed.length > 0 ? { unfinished, dismissed } : undefined;
  }

  /** What to tell the computer that the hub has. */
  get known(): Record<string, number | "all"> {
    return Object.fromEntries([
      ...this.#followed.map(({ reportedAs, count }) => [reportedAs, count]),
      ...[...this.#settled, ...this.#dismissed].map((id) => [id, "all"]),
    ]);
  }

  get followsAny(): boolean {
    return this.#followed.length > 0;
  }

  /** Undefined when the hub is streaming that very flow, as after a double click. */
  open(flow: Flow): FlowRecord | undefined {
    const streaming = [...this.#flows.values()].filter(({ end, reportedAs }) => !end && reportedAs === undefined);
    const there = streaming.find((other) => placeOf(other) === placeOf(flow));
    if (there?.op === flow.op) return undefined;
    if (there) throw new HubError(409, `"${flow.slug}" is busy: its ${there.op} is still running.`);
    if (streaming.length >= LIMITS.flows)
      throw new HubError(409, `${LIMITS.flows} flows are running on this computer. Wait for one to end.`);
    return this.#put(new FlowRecord(flow));
  }

  /** The computer's word replaces the hub's, unless the hub has heard from that sandbox since `askedAt`. */
  merge(reports: readonly ReportedFlow[], askedAt: number): void {
    for (const report of reports.slice(0, LIMITS.flows).reverse()) {
      if (report.id.length > LIMITS.factChars) continue;
      const there = this.#flows.get(placeOf(report));
      if (there && there.reportedAs === undefined && (there.end?.at ?? Infinity) >= askedAt) continue;
      if (report.end) this.#settled = [...this.#settled, report.id].slice(-REMEMBERED_IDS);
      const record = there?.reportedAs === report.id ? there : new FlowRecord(report, report);
      record.update(report);
      const isOlder = there && record.end && record.end.at < there.startedAt;
      const isSame = there?.end && there.end.message === record.end?.message && record.startedAt <= there.end.at;
      if (report.end) (isSame ? there : record).settledAs = report.id;
      if (record !== there && !isOlder && !isSame) this.#put(record);
    }
    for (const record of this.#followed) {
      if (!reports.some(({ id }) => id === record.reportedAs))
        record.end = { state: "unknown", message: "The computer no longer has a record of it.", at: Date.now() };
    }
  }

  dismiss(id: string): void {
    const record = this.#shown.find((one) => one.id === id);
    // One that has ended is kept out of sight, so that the computer's report of it is recognised.
    if (record?.end) record.isDismissed = true;
    else if (record?.reportedAs !== undefined) this.#flows.delete(placeOf(record));
  }

  views(known: Record<string, number>, blind: string | undefined): FlowView[] {
    return this.#shown.map((record) => record.view(known[record.id] ?? 0, blind));
  }

  get #shown(): FlowRecord[] {
    return [...this.#flows.values()].filter(({ isDismissed }) => !isDismissed);
  }

  get #followed(): FlowRecord[] {
    return [...this.#flows.values()].filter(({ end, reportedAs }) => !end && reportedAs !== undefined);
  }

  #put(record: FlowRecord): FlowRecord {
    this.#flows.delete(placeOf(record));
    for (const [place, { end }] of this.#flows) {
      if (end && this.#flows.size >= LIMITS.flows) this.#flows.delete(place);
    }
    this.#flows.set(placeOf(record), record);
    return record;
  }
}
