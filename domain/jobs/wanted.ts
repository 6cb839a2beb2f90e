import { quote, shorten } from "../common/text.js";

/** What a wait is for: any one of `texts`. */
export interface Wanted {
  readonly texts: readonly string[];
  readonly isList: boolean;
}

const MAX_LISTED_CHARS = 100;

function listSpelledBy(text: string): string[] {
  try {
    const value: unknown = JSON.parse(text);
    return Array.isArray(value) && value.every((item) => typeof item === "string" && item !== "") ? value : [];
  } catch {
    return [];
  }
}

/** Some clients send a list as its JSON, and a program may print just such a text, so it is taken both ways. */
export function wantedBy(waitFor: string | readonly string[]): Wanted {
  const items = typeof waitFor === "string" ? listSpelledBy(waitFor) : waitFor;
  return { texts: [...new Set(typeof waitFor === "string" ? [...items, waitFor] : items)], isList: items.length > 0 };
}

const listed = (texts: readonly string[]): string =>
  texts.map((text) => quote(shorten(text, MAX_LISTED_CHARS))).join(", ");

/** What an answer says of its wait. `waitedMs` is missing when the job's end cut it short. */
export function outcomeLines(
  { texts, isList }: Wanted,
  found: readonly string[],
  waitedMs: number | undefined,
  cameEarlier: (text: string) => boolean,
): string[] {
  if (found.length > 0) return isList ? [`${listed(found)} appeared.`] : [];
  const within = waitedMs === undefined ? "" : ` within ${waitedMs / 1000} s`;
  const earlier = texts.filter(cameEarlier);
  const [missed, hint] = isList
    ? [`None of ${listed(texts)} appeared`, `Earlier output has ${listed(earlier)}.`]
    : [`${quote(texts[0] ?? "")} did not appear`, "It is in earlier output."];
  return [`${missed}${within}.${earlier.length > 0 ? ` ${hint}` : ""}`];
}
