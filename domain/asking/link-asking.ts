import type { StandingApproval } from "../../ports/asking.js";
import type { Clock } from "../../ports/clock.js";
import { Refused } from "../../ports/failure.js";
import type { Switch } from "../../ports/switches.js";
import { maskSecrets } from "../audit/secrets.js";
import { TIMED_OUT, unlessAborted, within } from "../common/time.js";
import type { Policy } from "../grant/policy.js";
import type { Admission, WorkRegister } from "../grant/work.js";
import type { Decision, Desk } from "./desk.js";
import { Lease } from "./lease.js";
import type { Fact } from "./shown.js";

/** Below the 60 s after which most clients give up on a call. */
export const PATIENCE_MS = 45_000;
/** How long a request stays open, and then how long its answer is kept for the call to come back. */
export const OPEN_MS = 10 * 60_000;
const MAX_OPEN = 10;
const MAX_CALLERS = 50;
const MAX_HELD_CHARS = 128 * 1024 * 1024;

/** One use of some switches. Two with the same tool and facts are the very same. */
export interface Use {
  readonly tool: string;
  readonly facts: readonly Fact[];
  readonly switches: readonly Switch[];
  readonly audited: Readonly<Record<string, unknown>>;
  /** The request ends when this would be refused. */
  readonly admission: Admission;
}

/** A yes-or-no question that is no call, such as whether a command may reach a host. */
export interface OwnerQuestion {
  /** What it is listed as, such as `network`. */
  readonly tool: string;
  /** Shown as they are, and audited masked. */
  readonly facts: Readonly<Record<string, string>>;
  /** It is asked only while the owner asks about this switch, and ends with the switch or a pause. */
  readonly under: Switch;
  readonly signal?: AbortSignal;
}

/** `unasked` means that the owner is not being asked about that switch. */
export type OwnerReply = "yes" | "no" | "undecided" | "unasked";

/** `again` means that the use is to be decided again: it was approved, or no longer needs to be. */
export type Waited =
  | { readonly kind: "again" }
  | { readonly kind: "undecided"; readonly id: string; readonly until: number }
  | Exclude<Decision, { kind: "approved" }>;

interface Request {
  readonly id: string;
  readonly switches: readonly Switch[];
  readonly lease: Lease;
  readonly decided: Promise<Decision>;
  decision?: Decision;
  isNeedless?: boolean;
  callers: number;
}

const keyOf = ({ tool, facts }: Use): string => JSON.stringify([tool, facts]);

const admissionFor = (name: Switch): Admission => ({
  needs: { switches: [name], paths: {} },
  targets: [],
  confinement: undefined,
});

/** What one link has asked the owner, and what the owner has agreed to. */
export class LinkAsking {
  readonly #link: string;
  readonly #gate: WorkRegister & { readonly policy: Policy };
  readonly #desk: Desk;
  readonly #clock: Clock;
  readonly #requests = new Map<string, Request>();
  readonly #standing = new Map<Switch, Lease>();

  constructor(link: string, gate: WorkRegister & { readonly policy: Policy }, desk: Desk, clock: Clock) {
    this.#link = link;
    this.#gate = gate;
    this.#desk = desk;
    this.#clock = clock;
  }

  get standing(): StandingApproval[] {
    return [...this.#standing]
      .filter(([, lease]) => lease.holds())
      .map(([name, { until }]) => ({ sandbox: this.#link, switch: name, until: new Date(until).toISOString() }));
  }

  covers(name: Switch): boolean {
    return this.#standing.get(name)?.holds() ?? false;
  }

  isOpen(use: Use): boolean {
    const request = this.#find(keyOf(use));
    return request !== undefined && request.decision?.kind !== "approved";
  }

  /** Uses up the approval of this very use, if there is one. */
  spend(use: Use): boolean {
    const request = this.#find(keyOf(use));
    if (request?.decision?.kind !== "approved") return false;
    request.lease.end("It was used.");
    return use.switches.every((name) => request.switches.includes(name));
  }

  /** Opens a request, or joins the one for the same use. Throws `Refused` when too many wait. */
  async wait(use: Use, ms: number, signal: AbortSignal): Promise<Waited> {
    const key = keyOf(use);
    const known = this.#find(key);
    if (!known?.decision) this.#checkRoom(key, known === undefined);
    const request = known ?? this.#open(key, use);
    request.callers++;
    const decision = await within(this.#clock, ms, unlessAborted(request.decided, signal));
    request.callers--;
    if (decision === TIMED_OUT) return { kind: "undecided", id: request.id, until: request.lease.until };
    if (decision === undefined) {
      const why = "The call was ended.";
      if (request.callers === 0) request.lease.end(why);
      return { kind: "withdrawn", why };
    }
    if (decision.kind === "approved" || request.isNeedless) return { kind: "again" };
    request.lease.end("Its caller was told.");
    return decision;
  }

  /** Waits as a call does. After `undecided` the request stays open, and the same question later gets its answer. */
  async ask(question: OwnerQuestion): Promise<OwnerReply> {
    const { tool, facts, under, signal = new AbortController().signal } = question;
    if (!this.#gate.policy.limits.ask.includes(under)) return "unasked";
    const audited = Object.fromEntries(Object.entries(facts).map(([name, value]) => [name, maskSecrets(value)]));
    const use = { tool, facts: Object.entries(facts), switches: [], audited, admission: admissionFor(under) };
    const waited = await this.wait(use, PATIENCE_MS, signal).catch(() => undefined);
    if (waited?.kind !== "again") return waited?.kind === "denied" ? "no" : "undecided";
    this.spend(use);
    return "yes";
  }

  /** Lets go of the calls that no longer need an answer of their own. */
  review(): void {
    const { ask } = this.#gate.policy.limits;
    for (const [name, lease] of this.#standing) if (!ask.includes(name)) lease.end("It is no longer asked about.");
    for (const request of this.#requests.values()) {
      const { switches, decision, lease } = request;
      if (decision || switches.length === 0 || switches.some((name) => ask.includes(name) && !this.covers(name)))
        continue;
      request.isNeedless = true;
      lease.end("It no longer needs an answer.");
    }
  }

  #find(key: string): Request | undefined {
    const request = this.#requests.get(key);
    return request?.lease.holds() ? request : undefined;
  }

  #checkRoom(key: string, isNew: boolean): void {
    const open = [...this.#requests].filter(([, { decision }]) => !decision);
    const callers = open.reduce((total, [, request]) => total + request.callers, 0);
    const chars = open.reduce((total, [held, request]) => total + held.length * (request.callers + 1), key.length);
    if ((isNew && open.length >= MAX_OPEN) || callers >= MAX_CALLERS || chars > MAX_HELD_CHARS)
      throw new Refused(
        `This needs the owner's approval, and there is no room for more to wait (${open.length} requests are open). ` +
          "Try again when the owner has answered them, with `intentic-host approvals`.",
      );
  }

  #open(key: string, { tool, facts, switches, audited, admission }: Use): Request {
    const lease = new Lease(this.#clock, this.#gate.resume([admission]), OPEN_MS);
    let announce!: (decision: Decision) => void;
    const decided = new Promise<Decision>((resolve) => (announce = resolve));
    const id = this.#desk.open({
      sandbox: this.#link,
      tool,
      facts,
      switches,
      audited,
      until: lease.until,
      decided: (decision) => {
        announce((request.decision = decision));
        if (decision.kind === "withdrawn") return lease.end(decision.why);
        lease.renew(OPEN_MS);
        if (decision.kind !== "approved" || decision.forMs === undefined) return;
        for (const name of switches) this.#stand(name, decision.forMs);
        // Or it would be left over for when the time has run out.
        lease.end("A standing approval covers it.");
        this.review();
      },
    });
    const request: Request = { id, switches, lease, decided, callers: 0 };
    this.#requests.set(key, request);
    lease.whenOver((why) => {
      this.#requests.delete(key);
      this.#desk.withdraw(id, why);
    });
    return request;
  }

  #stand(name: Switch, ms: number): void {
    this.#standing.get(name)?.end("It was replaced.");
    const lease = new Lease(this.#clock, this.#gate.resume([admissionFor(name)]), ms);
    this.#standing.set(name, lease);
    lease.whenOver(() => {
      this.#standing.delete(name);
      this.#desk.changed();
    });
  }
}
