import type { Access } from "../../ports/permit.js";
import type { Switch } from "../../ports/switches.js";
import { REMOVAL_SWITCHES } from "./grant.js";
import type { Needs } from "./needs.js";
import { isOn, type Policy } from "./policy.js";
import { ALLOW, type Allowed, CHANGE_LIMIT, type Refusal, refuse, strictest, type Verdict } from "./verdict.js";

const SWITCH_FOR: Record<Access, readonly Switch[]> = {
  read: [],
  write: ["write"],
  remove: ["write"],
  place: ["write"],
  run: ["shell"],
};

function decideAnyOf(policy: Policy, switches: readonly Switch[]): Allowed | Refusal {
  if (switches.length === 0 || switches.some((name) => isOn(policy, name))) return ALLOW;
  const { isNewer } = policy.grant;
  const open = switches.filter((name) => !policy.limits.deny.includes(name));
  const denied = switches.filter((name) => !open.includes(name));
  if (open.length === 0 || denied.some((name) => policy.grant.on.includes(name))) {
    return refuse({ kind: "deniedByLimit", switches: denied, isNewer }, CHANGE_LIMIT);
  }
  return refuse(
    { kind: "switchedOff", switches: open, isNewer },
    { kind: "turnOn", switches: open, source: policy.source },
  );
}

/** The newer generation's card has no switch for removal, so a refusal names the two that stand for it. */
function decideNewerRemoval({ grant, limits }: Policy): Allowed | Refusal {
  const denied = ([...REMOVAL_SWITCHES, "sandboxRemove"] as const).filter((name) => limits.deny.includes(name));
  if (denied.length > 0) return refuse({ kind: "deniedByLimit", switches: denied, isNewer: true }, CHANGE_LIMIT);
  const off = REMOVAL_SWITCHES.filter((name) =>
    name === "destructive" ? grant.destructive !== "on" : !grant.on.includes(name),
  );
  if (off.length === 0) return ALLOW;
  return refuse({ kind: "switchedOff", switches: off, isNewer: true }, { kind: "turnOnAll", count: off.length });
}

const isNewerRemoval = ({ grant }: Policy, { switches }: Needs): boolean =>
  grant.isNewer === true && switches.length === 1 && switches[0] === "sandboxRemove";

function decideDestruction({ grant, limits }: Policy, { destroys }: Needs): Allowed | Refusal {
  const byLimit = limits.deny.includes("destructive");
  if (destroys === undefined || (grant.destructive !== "off" && !byLimit)) return ALLOW;
  return refuse({ kind: "destructive", what: destroys, byLimit }, { kind: "destroyNothing", byLimit });
}

/** Allows where a command could run any code anyway, so that guarding files which run code would protect nothing. */
export function decideFreeShell(policy: Policy): Allowed | Refusal {
  const verdict = decideAnyOf(policy, ["shell"]);
  if (verdict.kind !== "allow") return verdict;
  if (policy.limits.confine) return refuse({ kind: "confined" }, CHANGE_LIMIT);
  return policy.limits.ask.includes("shell") ? refuse({ kind: "commandsAskedAbout" }, CHANGE_LIMIT) : ALLOW;
}

/** Of several switches that would each do, one that is on and not asked about is enough. */
function decideAsking(policy: Policy, needs: Needs): Verdict {
  const { ask, confine } = policy.limits;
  if (ask.length === 0) return ALLOW;
  const accesses = Object.values(needs.paths).map(({ access }) => access);
  const lists = [needs.switches, ...accesses.map((access) => SWITCH_FOR[access])];
  // A confined command can write only because `write` is on.
  if (confine && accesses.includes("run")) lists.push(["write"]);
  if (isNewerRemoval(policy, needs)) lists.push(["sandboxes"]);
  const asked = lists.flatMap((list) => {
    const on = list.filter((name) => isOn(policy, name));
    return on.every((name) => ask.includes(name)) ? on.slice(0, 1) : [];
  });
  return asked.length > 0 ? { kind: "ask", switches: [...new Set(asked)] } : ALLOW;
}

/** Everything that can be decided without looking at a path. */
export function decideSwitches(policy: Policy, needs: Needs, now: number): Verdict {
  const { pausedUntil, damaged, confine } = policy.limits;
  if (!needs.evenWhenPaused) {
    if (damaged !== undefined) return refuse({ kind: "limitsDamaged", cause: damaged }, CHANGE_LIMIT);
    if (now < pausedUntil) return refuse({ kind: "paused", until: pausedUntil }, { kind: "resume" });
  }
  return strictest([
    isNewerRemoval(policy, needs) ? decideNewerRemoval(policy) : ALLOW,
    decideAnyOf(policy, needs.switches),
    ...Object.values(needs.paths).map(({ access }) => decideAnyOf(policy, SWITCH_FOR[access])),
    needs.unconfined && confine ? refuse({ kind: "escapesConfinement" }, CHANGE_LIMIT) : ALLOW,
    decideDestruction(policy, needs),
    decideAsking(policy, needs),
  ]);
}
