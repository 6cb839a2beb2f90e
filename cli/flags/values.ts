import { quote } from "../../domain/common/text.js";
import { Failure } from "../../ports/failure.js";
import { type Switch, SWITCH_LABELS, SWITCHES } from "../../ports/switches.js";

const plain = (name: string): string => name.replace(/[\s_-]/g, "").toLowerCase();

/** Switches by key or by label, in any case, alone or in lists with commas. */
export function typedSwitches(lists: readonly string[]): Switch[] {
  return lists
    .flatMap((list) => list.split(","))
    .map((name) => {
      const key = SWITCHES.find((known) => plain(known) === plain(name) || plain(SWITCH_LABELS[known]) === plain(name));
      if (!key)
        throw new Failure(`There is no switch ${quote(name.trim())}. The switches are: ${SWITCHES.join(", ")}.`);
      return key;
    });
}

const UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];
const MAX_DURATION_MS = 100 * 365 * 86_400_000;

/** Milliseconds in `30m`, `1.5 hours` or `1h30m`. A bare number is refused, since its unit would be a guess. */
export function typedDuration(typed: string): number | undefined {
  const text = typed.toLowerCase().replace(/\s/g, "");
  if (!/^(\d+([.,]\d{1,2})?[a-z]+)+$/.test(text)) return undefined;
  let total = 0;
  for (const [, amount = "", unit = ""] of text.matchAll(/([\d.,]+)([a-z]+)/g)) {
    total += Number(amount.replace(",", ".")) * (UNITS.find(([spelling]) => spelling.test(unit))?.[1] ?? Number.NaN);
  }
  return total > 0 && total <= MAX_DURATION_MS ? Math.round(total) : undefined;
}

/**
 * The moment meant by a duration before `now`, or by a date that starts with its year. Without a zone it is local
 * time.
 */
export function typedMoment(typed: string, now: number): number | undefined {
  const text = typed.trim().replace(/\s+ago$/i, "");
  const duration = typedDuration(text);
  if (duration !== undefined) return now - duration;
  const moment = /^\d{4}-\d\d-\d\d/.test(text)
    ? Date.parse(text.length === 10 ? `${text}T00:00` : text.toUpperCase().replace(" ", "T"))
    : Number.NaN;
  return Number.isNaN(moment) ? undefined : moment;
}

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
      `--since takes a time with its unit (90s, 30m, 1h, 7d) or a date such as 2026-01-31, not ${quote(typed ?? "")}.`,
    );
  return since;
}
