import type { OwnerLimits } from "../../ports/limits.js";
import { MINT } from "../../ports/mint.js";
import { PathPermit, Permit } from "../../ports/permit.js";
import type { Ports } from "../../ports/ports.js";
import { TIMED_OUT, within } from "../common/time.js";
import { limitsFor } from "../limits/link-limits.js";
import { decideSwitches } from "./decide-switches.js";
import { type Grant, NOTHING } from "./grant.js";
import { grantedBy, type Needs, type Permits } from "./needs.js";
import { NetworkGate } from "./network.js";
import { type Checked, decideAgain, PathChecks, purposeOf } from "./path-checks.js";
import type { PolicyResolver } from "./policy-resolver.js";
import type { Policy } from "./policy.js";
import {
  type Allowed,
  type GrantSource,
  type Question,
  type Refusal,
  refuse,
  strictest,
  type Verdict,
} from "./verdict.js";
import { explainRefusal } from "./wording.js";
import { type Admission, Work } from "./work.js";

const MAX_DECISIONS = 10;
const WIND_DOWN_MS = 8000;

/** A call that nothing rules out, and that the owner has yet to agree to. */
export interface Unanswered extends Question {
  readonly admission: Admission;
}

/** The one place where a link's calls are allowed or refused, and where permits are made. */
export class Gate {
  readonly #link: string;
  readonly #ports: Ports;
  readonly #resolver: PolicyResolver;
  readonly network: NetworkGate;
  readonly #paths: PathChecks;
  readonly #running = new Set<Work>();
  readonly #begunUnder = new WeakMap<Work, Policy>();
  #ownerLimits: OwnerLimits;
  #policy: Policy;
  #review: Promise<void> = Promise.resolve();
  #closedBecause: string | undefined;
  #onChange: (() => void) | undefined;

  constructor(link: string, ports: Ports, resolver: PolicyResolver, source: GrantSource) {
    this.#link = link;
    this.#ports = ports;
    this.#resolver = resolver;
    this.network = new NetworkGate(link, ports, () => this.policy);
    this.#paths = new PathChecks(ports, resolver, this.network, this.#running);
    this.#ownerLimits = ports.limits.read();
    this.#policy = { grant: NOTHING, limits: limitsFor(this.#ownerLimits, link), source };
  }

  /** What holds now. The limits are looked at each time, so even an edit by hand applies to the next call. */
  get policy(): Policy {
    this.#noticeLimits();
    return this.#policy;
  }

  get works(): Work[] {
    return [...this.#running];
  }

  /** Sets the one listener that hears of a new grant or new limits. */
  whenChanged(listener: () => void): void {
    this.#onChange = listener;
  }

  /** Whether a grant reaches all that naming this folder would, whatever the owner's limits are. */
  async reaches(grant: Grant, folder: string): Promise<boolean> {
    const policy = { ...this.#policy, grant, limits: { ...this.#policy.limits, folderLists: [], hide: [] } };
    const needs = { switches: [], paths: { folder: { path: folder, access: "read" } } } as const;
    return (await this.#paths.decide(policy, needs)).kind === "allow";
  }

  /** Why these switches can't be used now. For an answer that needs no permit, and is not worth asking the owner. */
  refusalOf(switches: Needs["switches"]): string | undefined {
    const verdict = decideSwitches(this.policy, { switches, paths: {} }, this.#ports.clock.now());
    return verdict.kind === "refuse" ? explainRefusal(verdict) : this.#closedBecause;
  }

  setGrant(grant: Grant): void {
    this.#adopt({ ...this.#policy, grant });
  }

  /** Waits for the work that the current policy rules out to stop. False if some has not. */
  async settle(): Promise<boolean> {
    this.#noticeLimits();
    await this.#review;
    return this.#windDown();
  }

  /** Registers running work. With `parent`, it goes on under what that work was allowed, if that still holds. */
  begin(parent?: Work): Work {
    const work = new Work((done) => this.#running.delete(done));
    work.admissions.push(...(parent?.admissions ?? []));
    this.#running.add(work);
    this.#begunUnder.set(work, this.#policy);
    const ended = this.#closedBecause ?? parent?.ended?.message;
    if (ended !== undefined) work.end(ended);
    else if (parent && this.#begunUnder.get(parent) !== this.#policy) this.#review = this.#reviewWork([work]);
    return work;
  }

  /** The same, for work that only gets ready for a later call. */
  beginSpare(parent: Work): Work {
    const work = this.begin(parent);
    work.isSpare = true;
    if (this.#policy.limits.ask.length > 0) this.#review = this.#reviewWork([work]);
    return work;
  }

  /** Registers work that was decided earlier, perhaps by another process, and decides it again. */
  resume(admissions: readonly Admission[]): Work {
    const work = this.begin();
    work.admissions.push(...admissions);
    this.#review = this.#reviewWork([work]);
    return work;
  }

  /** `isAgreed` is asked last, and only about a call that would otherwise be allowed. */
  async admit(
    work: Work,
    needs: Needs,
    isAgreed: (question: Unanswered) => boolean,
  ): Promise<(Allowed & Permits) | Refusal | Unanswered> {
    for (let attempt = 0; attempt < MAX_DECISIONS; attempt++) {
      const { policy } = this;
      const switches = decideSwitches(policy, needs, this.#ports.clock.now());
      if (switches.kind === "refuse") return switches;
      const checked = await this.#paths.decide(policy, needs);
      // A push may have arrived while paths were being resolved.
      if (policy !== this.#policy) continue;
      if (checked.kind === "refuse") return checked;
      if (checked.kind === "ask") return refuse({ kind: "unanswered", switches: checked.switches });
      const question = switches.kind === "ask" && { ...switches, admission: checked.admission };
      if (question && !isAgreed(question)) return question;
      work.admissions.push(checked.admission);
      return { kind: "allow", ...this.#permitsFor(checked) };
    }
    return refuse({ kind: "grantKeptChanging" }, { kind: "retry" });
  }

  async close(why: string): Promise<void> {
    this.#closedBecause = why;
    for (const work of this.#running) work.end(why);
    await this.#windDown();
  }

  #permitsFor({ admission: { needs, targets, confinement }, reveals }: Checked): Permits {
    const granted = grantedBy(needs);
    const names = Object.keys(needs.paths);
    const paths = targets.map(({ real: path, access }, index) => [
      names[index],
      new PathPermit(MINT, this.#link, { path, access, reveals, confinement }, granted),
    ]);
    return { permit: new Permit(MINT, this.#link, granted), paths: Object.fromEntries(paths) };
  }

  #noticeLimits(): void {
    const ownerLimits = this.#ports.limits.read();
    if (ownerLimits === this.#ownerLimits) return;
    // A program's own port may give a new object every time.
    const isSame = JSON.stringify(ownerLimits) === JSON.stringify(this.#ownerLimits);
    this.#ownerLimits = ownerLimits;
    if (!isSame) this.#adopt({ ...this.#policy, limits: limitsFor(ownerLimits, this.#link) });
  }

  #adopt(policy: Policy): void {
    this.#policy = policy;
    // A failure is met again, and reported, by the first call.
    this.#resolver.pin(policy).catch(() => undefined);
    this.#review = this.#reviewWork([...this.#running]);
    this.#onChange?.();
  }

  /** Switches are decided before this first yields, so a push ends work without waiting for the disk. */
  async #reviewWork(works: readonly Work[]): Promise<void> {
    const previous = this.#review;
    const policy = this.#policy;
    const endRefused = (decide: (admission: Admission) => Verdict): void => {
      for (const work of works) {
        const verdict = strictest(work.admissions.map(decide));
        if (verdict.kind === "refuse") work.end(explainRefusal(verdict));
        else if (verdict.kind === "ask" && work.isSpare) work.end("The owner is asked about commands.");
      }
    };
    endRefused(({ needs }) => decideSwitches(policy, needs, this.#ports.clock.now()));
    const targets = works.flatMap((work) => (work.ended ? [] : work.admissions.flatMap(({ targets }) => targets)));
    if (targets.length > 0) {
      const resolved = await this.#resolver.resolve(policy, purposeOf(policy, targets));
      endRefused((admission) => decideAgain(policy, resolved, this.network, admission));
    }
    await previous;
  }

  async #windDown(): Promise<boolean> {
    const ending = [...this.#running].filter((work) => work.ended).map((work) => work.released);
    return ending.length === 0 || (await within(this.#ports.clock, WIND_DOWN_MS, Promise.all(ending))) !== TIMED_OUT;
  }
}
