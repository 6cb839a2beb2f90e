import type { OwnerLimits } from "../../ports/limits.js";
import { MINT } from "../../ports/mint.js";
import { PathPermit, Permit } from "../../ports/permit.js";
import type { Ports } from "../../ports/ports.js";
import { TIMED_OUT, within } from "../common/time.js";
import { confinementOf, stillConfinedEnough } from "./confinement.js";
import { decidePath, decideSwitches, type Needs, type PathNeeds, type Target } from "./decide.js";
import { type Grant, NOTHING } from "./grant.js";
import { limitsFor } from "../limits/link-limits.js";
import type { Policy } from "./policy.js";
import { Refusal, type Remedies } from "./refusal.js";
import type { ResolvedPolicy } from "./resolved-policy.js";
import type { PolicyResolver } from "./policy-resolver.js";
import { refuseHiddenContents, refuseLinkedHook, resolveTarget } from "./targets.js";
import { type Admission, Work } from "./work.js";

export interface Permits<P extends PathNeeds> {
  readonly permit: Permit;
  readonly paths: { readonly [Name in keyof P]: PathPermit<P[Name]["access"]> };
}

const MAX_DECISIONS = 10;
const WIND_DOWN_MS = 8000;

/** The one place where a link's calls are allowed or refused, and where permits are made. */
export class Gate {
  readonly #link: string;
  readonly #ports: Ports;
  readonly #resolver: PolicyResolver;
  readonly #running = new Set<Work>();
  #ownerLimits: OwnerLimits;
  #policy: Policy;
  #review: Promise<void> = Promise.resolve();
  #closedBecause: string | undefined;

  constructor(link: string, ports: Ports, resolver: PolicyResolver, remedies: Remedies) {
    this.#link = link;
    this.#ports = ports;
    this.#resolver = resolver;
    this.#ownerLimits = ports.limits.read();
    this.#policy = { grant: NOTHING, limits: limitsFor(this.#ownerLimits, link), remedies };
  }

  /** What holds now. The limits are looked at each time, so even an edit by hand applies to the next call. */
  get policy(): Policy {
    this.#noticeLimits();
    return this.#policy;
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

  /** Registers running work. With `parent`, it goes on under what that work was allowed. */
  begin(parent?: Work): Work {
    const work = new Work((done) => this.#running.delete(done));
    work.admissions.push(...(parent?.admissions ?? []));
    work.admittedUnder = parent?.admittedUnder;
    this.#running.add(work);
    const ended = this.#closedBecause ?? parent?.ended?.message;
    if (ended !== undefined) work.end(ended);
    else if (parent && parent.admittedUnder !== this.#policy) this.#review = this.#reviewWork([work]);
    return work;
  }

  async admit<P extends PathNeeds>(work: Work, needs: Needs<P>): Promise<Permits<P> | Refusal> {
    for (let attempt = 0; attempt < MAX_DECISIONS; attempt++) {
      const { policy } = this;
      const verdict =
        decideSwitches(policy, needs, this.#ports.clock.now()) ?? (await this.#decidePaths(policy, needs));
      // A push may have arrived while paths were being resolved.
      if (policy !== this.#policy) continue;
      if (verdict instanceof Refusal) return verdict;
      work.admittedUnder ??= policy;
      work.admissions.push(verdict.admission);
      return { permit: new Permit(MINT, this.#link), paths: verdict.paths as Permits<P>["paths"] };
    }
    return new Refusal("The grant kept changing while this call was being checked. Try again.");
  }

  async close(why: string): Promise<void> {
    this.#closedBecause = why;
    for (const work of this.#running) work.end(why);
    await this.#windDown();
  }

  async #decidePaths(
    policy: Policy,
    needs: Needs,
  ): Promise<{ admission: Admission; paths: Record<string, PathPermit> } | Refusal> {
    const wanted = Object.entries(needs.paths);
    if (wanted.length === 0) return { admission: { needs, targets: [], confinement: undefined }, paths: {} };
    const runs = wanted.some(([, { access }]) => access === "run");
    const changes = wanted.some(([, { access }]) => access !== "read" && access !== "run");
    const resolved = await this.#resolver.resolve(
      policy,
      changes || (runs && policy.limits.confine) ? "change" : runs ? "freeCommand" : "read",
    );
    const confinement = runs ? confinementOf(policy, resolved) : undefined;
    const reveals = (path: string): boolean =>
      decidePath(policy, resolved, { spelled: path, real: path, access: "read" }) === undefined;
    const targets: Target[] = [];
    const paths: Record<string, PathPermit> = {};
    for (const [name, need] of wanted) {
      const target = await resolveTarget(this.#ports, policy, resolved, need);
      if (target instanceof Refusal) return target;
      const refusal =
        decidePath(policy, resolved, target) ??
        (changes ? await this.#decideNeighbours(policy, resolved, target) : undefined);
      if (refusal) return refusal;
      targets.push(target);
      paths[name] = new PathPermit(MINT, this.#link, { path: target.real, access: need.access, reveals, confinement });
    }
    return { admission: { needs, targets, confinement }, paths };
  }

  async #decideNeighbours(policy: Policy, resolved: ResolvedPolicy, target: Target): Promise<Refusal | undefined> {
    return (
      (await refuseHiddenContents(this.#ports, policy, resolved, target)) ??
      refuseLinkedHook(this.#ports, policy, resolved, target)
    );
  }

  #noticeLimits(): void {
    const ownerLimits = this.#ports.limits.read();
    if (ownerLimits === this.#ownerLimits) return;
    this.#ownerLimits = ownerLimits;
    this.#adopt({ ...this.#policy, limits: limitsFor(ownerLimits, this.#link) });
  }

  #adopt(policy: Policy): void {
    this.#policy = policy;
    this.#review = this.#reviewWork([...this.#running]);
  }

  /** Switches are decided before this first yields, so a push ends work without waiting for the disk. */
  async #reviewWork(works: readonly Work[]): Promise<void> {
    const previous = this.#review;
    const policy = this.#policy;
    const endIf = (refuse: (admission: Admission) => Refusal | undefined): void => {
      for (const work of works) {
        const refusal = work.admissions.map(refuse).find(Boolean);
        if (refusal) work.end(refusal.reason);
      }
    };
    endIf(({ needs }) => decideSwitches(policy, needs, this.#ports.clock.now()));
    if (works.some((work) => !work.ended && work.admissions.some(({ targets }) => targets.length > 0))) {
      const resolved = await this.#resolver.resolve(policy, "read");
      endIf((admission) => decideAgain(policy, resolved, admission));
    }
    await previous;
  }

  async #windDown(): Promise<boolean> {
    const ending = [...this.#running].filter((work) => work.ended).map((work) => work.released);
    return ending.length === 0 || (await within(this.#ports.clock, WIND_DOWN_MS, Promise.all(ending))) !== TIMED_OUT;
  }
}

function decideAgain(
  policy: Policy,
  resolved: ResolvedPolicy,
  { targets, confinement }: Admission,
): Refusal | undefined {
  const refusal = targets.map((target) => decidePath(policy, resolved, target)).find(Boolean);
  if (refusal || !targets.some(({ access }) => access === "run")) return refusal;
  if (stillConfinedEnough(resolved.rules, confinement, confinementOf(policy, resolved))) return undefined;
  return new Refusal(
    "Commands are now confined more tightly than when this one started (see `intentic-host limit`). Start it again.",
  );
}
