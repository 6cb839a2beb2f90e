/** A date on which the history was in use, and the latest id when that date was first seen. */
export interface Day {
  readonly date: number;
  readonly upTo: string;
}

/**
 * Age is counted in different dates seen, not by subtracting times, so a wrong clock costs one day however wrong it is.
 * Changes up to `expired` have been through `limit` further dates.
 */
export function passDay(
  days: readonly Day[],
  now: number,
  upTo: string,
  limit: number,
): { days: readonly Day[]; expired: string } {
  const date = Math.floor(now / 86_400_000);
  const seen = days.some((day) => day.date === date) ? days : [...days, { date, upTo }].slice(-limit - 1);
  return { days: seen, expired: seen.at(-limit - 1)?.upTo ?? "" };
}
