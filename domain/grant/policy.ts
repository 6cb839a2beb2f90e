import type { Switch } from "../../ports/switches.js";
import type { Limits } from "../limits/link-limits.js";
import { type Grant, REMOVAL_SWITCHES } from "./grant.js";
import type { GrantSource } from "./verdict.js";

/** Everything that a decision rests on, apart from the state of the disk. */
export interface Policy {
  readonly grant: Grant;
  readonly limits: Limits;
  readonly source: GrantSource;
}

export function isOn({ grant, limits }: Policy, name: Switch): boolean {
  if (name === "sandboxRemove" && grant.isNewer && REMOVAL_SWITCHES.some((each) => limits.deny.includes(each)))
    return false;
  return grant.on.includes(name) && !limits.deny.includes(name) && limits.damaged === undefined;
}
