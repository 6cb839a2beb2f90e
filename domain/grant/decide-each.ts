import type { Ports } from "../../ports/ports.js";
import { sleep } from "../common/time.js";
import { remakesGitFolder, touchesGitCode } from "./decide-git.js";
import { decideCode, decidePath, type Target } from "./decide-path.js";
import { withAncestors } from "./disk-view.js";
import type { Needs, PathNeed } from "./needs.js";
import type { PolicyResolver } from "./policy-resolver.js";
import type { Policy } from "./policy.js";
import type { ResolvedPolicy } from "./resolved-policy.js";
import { decideHiddenContents, resolveTarget } from "./targets.js";
import { ALLOW, refuse, type Verdict } from "./verdict.js";
import { explainRefusal } from "./wording.js";
import type { Admission } from "./work.js";

const PATHS_AT_ONCE = 100;

interface Context {
  readonly ports: Ports;
  readonly resolver: PolicyResolver;
  readonly policy: Policy;
  readonly resolved: ResolvedPolicy;
}

/** Gives other calls and the link's pings a turn between slices. */
async function inSlices<T>({ clock }: Ports, all: readonly T[], use: (slice: T[]) => Promise<void>): Promise<void> {
  for (let at = 0; at < all.length; at += PATHS_AT_ONCE) {
    if (at > 0) await sleep(clock, 0);
    await use(all.slice(at, at + PATHS_AT_ONCE));
  }
}

/** Decides many changes as the gate decides one, with a look at git for each slice. Admits those that are allowed. */
export async function decideEach({ ports, resolver, policy, resolved }: Context, needs: Needs): Promise<Admission> {
  const { rules } = resolved;
  const allowed = new Map<string, Target>();
  const settle = (name: string, verdict: Verdict): void => {
    if (verdict.kind === "allow") return;
    allowed.delete(name);
    const refusal = verdict.kind === "ask" ? refuse({ kind: "unanswered", switches: verdict.switches }) : verdict;
    needs.onRefusal?.(name, explainRefusal(refusal));
  };
  await inSlices(ports, Object.entries(needs.paths), async (slice) => {
    for (const [name, need] of slice) {
      const target = await resolveTarget(ports, policy, resolved, need);
      if ("kind" in target) settle(name, target);
      else {
        allowed.set(name, target);
        const verdict = decidePath(policy, resolved, target);
        settle(name, verdict.kind === "allow" ? await decideHiddenContents(ports, policy, resolved, target) : verdict);
      }
    }
  });
  const ifCode = (path: string): Verdict => decideCode(policy, path, { kind: "gitSettings" });
  if (ifCode("").kind !== "allow") {
    const coming = new Set([...allowed.values()].flatMap(({ real }) => withAncestors(rules, rules.fold(real))));
    await inSlices(ports, [...allowed], async (slice) => {
      const near = slice.map(([, { real }]) => real);
      const code = await resolver.gitCode(resolved, near, "change");
      for (const [name, target] of slice) {
        const isCode = touchesGitCode(rules, code, target) || (await remakesGitFolder(ports, rules, target, coming));
        settle(name, isCode ? ifCode(target.spelled) : ALLOW);
      }
    });
  }
  const paths = Object.fromEntries([...allowed.keys()].map((name) => [name, needs.paths[name] as PathNeed]));
  return { needs: { ...needs, paths }, targets: [...allowed.values()], confinement: undefined };
}
