import { type Lazy, lazy } from "../../ports/lazy.js";
import type { Access, Confinement } from "../../ports/permit.js";
import type { Ports } from "../../ports/ports.js";
import { confinementOf, stillConfinedEnough } from "./confinement.js";
import { decideEach } from "./decide-each.js";
import { remakesGitFolder, touchesGitCode } from "./decide-git.js";
import { decideCode, decidePath, type Target } from "./decide-path.js";
import type { FoundGitCode } from "./git-layout.js";
import type { Needs } from "./needs.js";
import type { NetworkGate } from "./network.js";
import type { PolicyResolver, Purpose } from "./policy-resolver.js";
import type { Policy } from "./policy.js";
import type { ResolvedPolicy } from "./resolved-policy.js";
import { decideHiddenContents, resolveTarget } from "./targets.js";
import { ALLOW, type Allowed, refuse, strictest, type Verdict } from "./verdict.js";
import type { Admission, Work } from "./work.js";

/** An allowed call, before it has permits. */
export interface Checked extends Allowed {
  readonly admission: Admission;
  readonly reveals: (path: string) => boolean;
}

/** The gate's look at the disk: where a call's paths lead, and whether a policy allows them. It makes no permits. */
export class PathChecks {
  readonly #ports: Ports;
  readonly #resolver: PolicyResolver;
  readonly #network: NetworkGate;
  readonly #running: ReadonlySet<Work>;

  constructor(ports: Ports, resolver: PolicyResolver, network: NetworkGate, running: ReadonlySet<Work>) {
    this.#ports = ports;
    this.#resolver = resolver;
    this.#network = network;
    this.#running = running;
  }

  async decide(policy: Policy, needs: Needs): Promise<Verdict<Checked>> {
    const wanted = Object.values(needs.paths);
    if (wanted.length === 0) {
      return { kind: "allow", admission: { needs, targets: [], confinement: undefined }, reveals: () => false };
    }
    const purpose = purposeOf(policy, wanted);
    const resolved = await this.#resolver.resolve(policy, purpose);
    if (resolved.pinFault !== undefined) return refuse({ kind: "pinsUnsaved", cause: resolved.pinFault });
    const reveals = (path: string): boolean =>
      decidePath(policy, resolved, { spelled: path, real: path, access: "read" }).kind === "allow";
    if (needs.onRefusal) {
      const admission = await decideEach({ ports: this.#ports, resolver: this.#resolver, policy, resolved }, needs);
      return { kind: "allow", admission, reveals };
    }
    const targets: Target[] = [];
    for (const need of wanted) {
      const target = await resolveTarget(this.#ports, policy, resolved, need);
      if ("kind" in target) return target;
      const verdict = decidePath(policy, resolved, target);
      if (verdict.kind !== "allow") return verdict;
      targets.push(target);
    }
    const changed = targets.filter(({ access }) => access !== "read" && access !== "run");
    const gitCode = lazy(() =>
      this.#resolver.gitCode(
        resolved,
        changed.map(({ real }) => real),
        "change",
      ),
    );
    for (const target of changed) {
      const verdict = await this.#decideOnDisk(policy, resolved, target, gitCode);
      if (verdict.kind !== "allow") return verdict;
    }
    const cwd = targets.find(({ access }) => access === "run");
    const confinement = cwd && (await this.#confine(policy, resolved, cwd));
    return { kind: "allow", admission: { needs, targets, confinement }, reveals };
  }

  /** The checks of a change that must look at what lies in or near its target. */
  async #decideOnDisk(
    policy: Policy,
    resolved: ResolvedPolicy,
    target: Target,
    gitCode: Lazy<FoundGitCode[]>,
  ): Promise<Verdict> {
    const contents = await decideHiddenContents(this.#ports, policy, resolved, target);
    if (contents.kind !== "allow") return contents;
    const ifCode = decideCode(policy, target.spelled, { kind: "gitSettings" });
    if (ifCode.kind === "allow") return ALLOW;
    const { rules } = resolved;
    const code = await gitCode();
    return touchesGitCode(rules, code, target) || (await remakesGitFolder(this.#ports, rules, target)) ? ifCode : ALLOW;
  }

  async #confine(policy: Policy, resolved: ResolvedPolicy, cwd: Target): Promise<Confinement | undefined> {
    const bounds = confinementOf(policy, resolved, this.#network);
    if (!bounds) return undefined;
    const inUse = (): boolean =>
      [...this.#running].some(({ admissions }) => admissions.some((each) => each.confinement === confinement));
    const code = await this.#resolver.gitCode(resolved, [cwd.real], "confinedCommand");
    const confinement: Confinement = { ...bounds, git: { code, inUse } };
    return confinement;
  }
}

export function purposeOf({ limits }: Policy, paths: readonly { access: Access }[]): Purpose {
  if (paths.every(({ access }) => access === "read")) return "read";
  if (!paths.every(({ access }) => access === "run")) return "change";
  return limits.confine ? "confinedCommand" : "freeCommand";
}

export function decideAgain(
  policy: Policy,
  resolved: ResolvedPolicy,
  network: NetworkGate,
  { targets, confinement }: Admission,
): Verdict {
  const outgrewConfinement =
    targets.some(({ access }) => access === "run") &&
    !stillConfinedEnough(resolved.rules, confinement, confinementOf(policy, resolved, network));
  return strictest([
    ...targets.map((target) => decidePath(policy, resolved, target)),
    outgrewConfinement ? refuse({ kind: "confinedMoreTightly" }, { kind: "restart" }) : ALLOW,
  ]);
}
