import type { HeldLimit } from "../../ports/limits.js";
import type { RunningEntry } from "../../ports/running.js";

/** No gate holds an unattended leftover, so any new limit that could rule out its command ends it. */
export function mayRuleOut({ link, set }: HeldLimit, { sandbox }: RunningEntry): boolean {
  if (link !== undefined && link !== sandbox) return false;
  const deniesIt = set.deny?.some((name) => name === "shell" || name === "write");
  return Boolean(set.pause || deniesIt || set.confine || set.folders?.length || set.hide?.length);
}
