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

const WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

/** A day by name, a time of day, or both: `today`, `monday`, `9:30`, `yesterday 5pm`. */
function namedMoment(text: string, now: number): number | undefined {
  const [, day, hours, minutes, half] =
    /^(?:last )?([a-z]+)?\s*(?:at )?(?:(\d\d?)(?=:|\s?[ap]m)(?::([0-5]\d))?\s?([ap]m)?)?$/.exec(text) ?? [];
  if ((day ?? hours) === undefined || Number(hours) > (half ? 12 : 23)) return undefined;
  const date = new Date(now);
  const weekday = WEEKDAYS.findIndex((name) => name === day || name.slice(0, 3) === day);
  const sinceWeekday = (date.getDay() - weekday + 7) % 7 || (text.startsWith("last") ? 7 : 0);
  const back =
    weekday >= 0 ? sinceWeekday : ["today", "yesterday"].indexOf(day?.replace("midnight", "today") ?? "today");
  if (back < 0) return undefined;
  date.setDate(date.getDate() - back);
  const hour = half ? (Number(hours) % 12) + (half === "pm" ? 12 : 0) : Number(hours ?? 0);
  date.setHours(hour, Number(minutes ?? 0), 0, 0);
  // A time alone means the last time that the clock showed it.
  return day === undefined && date.getTime() > now ? date.setDate(date.getDate() - 1) : date.getTime();
}

/**
 * The moment meant by a duration before `now`, or by a date that starts with its year. Without a zone it is local
 * time.
 */
export function typedMoment(typed: string, now: number): number | undefined {
  const text = typed.trim().replace(/\s+ago$/i, "");
  if (text.toLowerCase() === "now") return now;
  const duration = typedDuration(text.replace(/^(?:an?|last|past) (?=[a-z])/i, "1"));
  if (duration !== undefined) return now - duration;
  const moment = /^\d{4}-\d\d-\d\d/.test(text)
    ? Date.parse(text.length === 10 ? `${text}T00:00` : text.toUpperCase().replace(" ", "T"))
    : Number.NaN;
  return Number.isNaN(moment) ? namedMoment(text.toLowerCase(), now) : moment;
}
