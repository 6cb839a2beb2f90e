import { quote } from "../../domain/common/text.js";
import { typedDuration, typedMoment } from "../../domain/common/typed-time.js";
import { Failure } from "../../ports/failure.js";
import { ANY_SWITCHES, type AnySwitch, labelOf, type Switch, SWITCHES } from "../../ports/switches.js";

const plain = (name: string): string => name.replace(/[\s_-]/g, "").toLowerCase();

/** Switches by key or by label, in any case, alone or in lists with commas. */
function typedAmong<S extends AnySwitch>(switches: readonly S[], lists: readonly string[]): S[] {
  return lists
    .flatMap((list) => list.split(","))
    .map((name) => {
      const key = switches.find((known) =>
        [known, labelOf(known), labelOf(known, true)].map(plain).includes(plain(name)),
      );
      if (!key)
        throw new Failure(`There is no switch ${quote(name.trim())}. The switches are: ${switches.join(", ")}.`);
      return key;
    });
}

export const typedSwitches = (lists: readonly string[]): Switch[] => typedAmong(SWITCHES, lists);

export const typedDenials = (lists: readonly string[]): AnySwitch[] => typedAmong(ANY_SWITCHES, lists);

/** The ISO time at which `--for` runs out. */
export function endOfPause(typed: string | undefined): string | undefined {
  if (typed === undefined) return undefined;
  const duration = typedDuration(typed);
  if (duration === undefined)
    throw new Failure(
      `--for takes a time with its unit, such as 90s, 30m or 2h, not ${quote(typed)}. Nothing was paused.`,
    );
  return new Date(Date.now() + duration).toISOString();
}

export function sinceOf(typed: string | undefined): number {
  const since = typed === undefined ? -Infinity : typedMoment(typed, Date.now());
  if (since === undefined)
    throw new Failure(
      `--since takes a time with its unit (90s, 30m, 1h, 7d), a day (today, yesterday, monday) ` +
        `or a date such as 2026-01-31, not ${quote(typed ?? "")}.`,
    );
  return since;
}

export function onOrOff(flag: string, typed: string | undefined): "on" | "off" | undefined {
  const value = typed?.trim().toLowerCase();
  if (value === undefined || value === "on" || value === "off") return value;
  throw new Failure(`${flag} takes on or off, not ${JSON.stringify(typed)}.`);
}
