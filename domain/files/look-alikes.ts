import { isAscii } from "./encoding.js";

/** Each plain character, with those that a reader takes for it. */
const ALIKE: Readonly<Record<string, string>> = {
  " ": "\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
  "'": "‘’‚‛′ʼ",
  '"': "“”„‟″",
  "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
  "\u03bc": "\u00b5",
  "...": "…",
  ff: "\ufb00",
  fi: "\ufb01",
  fl: "\ufb02",
};
/** The soft hyphen, zero-width characters, direction marks and emoji style selectors. */
const INVISIBLE = "\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\ufe0e-\ufe0f";
const PLAIN = new Map(Object.entries(ALIKE).flatMap(([plain, odd]) => Array.from(odd, (one) => [one, plain] as const)));
const ODD = `${[...PLAIN.keys()].join("")}${INVISIBLE}`;
/** Accents, and the parts of a Korean syllable, belong to the character before them. */
const JOINING = "[\\p{M}\\u1160-\\u11ff]";
/** Characters that composing replaces even when they stand alone. */
const DUPLICATES = "\\u037e\\u0387\\u0958-\\u095f\\u1f71-\\u1f7d\\u2126\\u212a\\u212b\\uf900-\\ufaff";
const CLUSTER = new RegExp(`[^]${JOINING}{0,30}`, "gu");
const FOLDED = new RegExp(`[^\\n]${JOINING}{1,30}|[${ODD}${DUPLICATES}]`, "gu");
const [EACH_ODD, IS_INVISIBLE] = [new RegExp(`[${ODD}]`, "gu"), new RegExp(`^[${INVISIBLE}]$`)];
const MAX_NAMED = 5;
/** A character grows to as many as 40, and Windows takes a command line of 32,767. */
const MAX_LOOSENED_CHARS = 600;

/** The same for texts that look the same. */
export const fold = (text: string): string => text.replace(EACH_ODD, (odd) => PLAIN.get(odd) ?? "").normalize("NFC");

/** The characters as a reader counts them. */
export const clustersOf = (text: string): string[] => text.match(CLUSTER) ?? [];

export const codePoint = (character: string): string =>
  `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;

/** The code points beyond ASCII that `text` has and `other` lacks. */
export function onlyIn(text: string, other: string): string {
  const known = new Set(other);
  const own = [...new Set(text)].filter((one) => !isAscii(one) && !known.has(one));
  return own.slice(0, MAX_NAMED).map(codePoint).join(", ") + (own.length > MAX_NAMED ? " and more" : "");
}

/** Names what tells two texts apart when the eye can't. Empty if they use the same characters beyond ASCII. */
export function difference(found: string, typed: string): string {
  const sides = [
    ["the file", onlyIn(found, typed)],
    ["oldText", onlyIn(typed, found)],
  ];
  return sides.flatMap(([side, points]) => (points ? [`${side} has ${points}`] : [])).join(", and ");
}

/** A folded text, and the way between its positions and those of the text it came from. */
export class Folded {
  readonly text: string;
  /** Where folding changed the length: the start and end in the source, and in the folded text. */
  readonly #source: number[] = [];
  readonly #folded: number[] = [];

  constructor(source: string) {
    let shift = 0;
    this.text = isAscii(source)
      ? source
      : source.replace(FOLDED, (found: string, at: number) => {
          const plain = fold(found);
          if (plain.length === found.length) return plain;
          this.#source.push(at, at + found.length);
          this.#folded.push(at + shift, at + shift + plain.length);
          shift += plain.length - found.length;
          return plain;
        });
  }

  /** Undefined inside a character. Invisible characters at the position come to lie on the other `side` of it. */
  toSource(position: number, side: "before" | "after"): number | undefined {
    return carry(position, this.#folded, this.#source, side);
  }

  fromSource(position: number): number | undefined {
    return carry(position, this.#source, this.#folded, "before");
  }
}

function carry(position: number, from: number[], to: number[], side: "before" | "after"): number | undefined {
  let [low, high] = [0, from.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((from[middle] as number) < position + (side === "after" ? 1 : 0)) low = middle + 1;
    else high = middle;
  }
  const exact = side === "after" ? low - 1 : low;
  if (from[exact] === position) return to[exact];
  return low % 2 === 1 ? undefined : position + (to[low - 1] ?? 0) - (from[low - 1] ?? 0);
}

/** An escape, a class, a count or the head of a group, which stay as typed, or else one character. */
const TOKEN = new RegExp(
  String.raw`\\[pPxuU]\{[^}]*\}|\\x..|\\u.{4}|\\U.{8}|\\[pP].|\\k<\w+>|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|` +
    String.raw`\{[\d, ]*\}|\(\?(?:P?<\w+>|<?[=!]|[\w-]*[:)]|>)|.${JOINING}*`,
  "gsu",
);
const escaped = (text: string): string => text.replace(/[\\.*+?^$|()[\]{}]/g, "\\$&");

/**
 * A regular expression that also finds what looks like the pattern's literal text. A pattern without a letter or digit
 * is a hunt for the very character, and stays as it is.
 */
export function loosen(pattern: string): string {
  if (pattern.length > MAX_LOOSENED_CHARS || !/[\p{L}\p{N}]/u.test(pattern) || /\(\?\w*x|\\Q/.test(pattern))
    return pattern;
  const tokens = pattern.match(TOKEN) ?? [];
  const isLiteral = (token = "|"): boolean => /^\\[^\w<>]$|^[^\\.*+?^$|()[\]{}]/.test(token);
  const repeats = (token = ""): boolean => /^[*+?{]/.test(token);
  const plainAt = (index: number): string => fold(tokens[index]?.replace(/^\\/, "") ?? "");
  let loose = "";
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index] as string;
    if (!isLiteral(token)) {
      loose += token;
      continue;
    }
    const gap = isLiteral(tokens[index - 1]) ? `[${INVISIBLE}]*` : "";
    // Several typed characters can stand for one, as three dots do.
    const run = [3, 2].find((length) => {
      const indexes = Array.from({ length }, (_none, step) => index + step);
      const whole = indexes.every((at) => isLiteral(tokens[at]) && plainAt(at) !== "");
      return whole && !repeats(tokens[index + length]) && Object.hasOwn(ALIKE, indexes.map(plainAt).join(""));
    });
    const typed = tokens.slice(index, (index += (run ?? 1) - 1) + 1).map((one) => one.replace(/^\\/, ""));
    const plain = fold(typed.join(""));
    const spellings = new Set([typed.join(""), plain, plain.normalize("NFD"), ...Array.from(ALIKE[plain] ?? "")]);
    const choices = [...spellings].map(escaped);
    if (run) choices.push(typed.map(escaped).join(`[${INVISIBLE}]+`));
    loose += gap + (choices.length === 1 ? choices.join("") : `(?:${choices.join("|")})`);
  }
  return loose;
}

/** The code points in found lines that may have stood in for the pattern's own, or else those that they lack. */
export function standIns(lines: readonly string[], pattern: string): string {
  const plain = fold(pattern.replaceAll("\\", ""));
  const odd = lines
    .filter((line) => !line.includes(pattern))
    .flatMap((line) => line.match(FOLDED) ?? [])
    .filter((found) => IS_INVISIBLE.test(found) || plain.includes(fold(found)));
  const unmet = lines.map((line) =>
    line.includes(pattern) ? "" : onlyIn(pattern.match(FOLDED)?.join("") ?? "", line),
  );
  const [has, lacks] = [onlyIn(odd.join(""), pattern), unmet.find(Boolean)];
  return has || (lacks ? `no ${lacks}` : "");
}
