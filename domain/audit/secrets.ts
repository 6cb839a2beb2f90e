import { BARE, QUOTED, quotingOf } from "./quoting.js";
import { SECRET_PLACES, type SecretPlace } from "./secret-places.js";

const { raw } = String;
const MASK = "***";
const CONTEXT_CHARS = 300;

// A mask must not swallow what a shell would run, so each shape stops at a substitution and at a bare separator.
const BARE_CHAR = raw`[^\s"'\x60$&;|()<>\\]|\$(?![('{])`;
const IN_DOUBLE_QUOTES = raw`(?:[^"\n\x60$\\]|\\[^\n]|\$(?!\())`;
/** A whole word, for where the quoting is certain. */
const SHELL_WORD = new RegExp(
  raw`(?:${BARE_CHAR}|\\[^\n]|'[^'\n]{0,8192}'|\$'(?:[^'\n\\]|\\.){0,8192}'|"${IN_DOUBLE_QUOTES}{0,8192}"){1,8192}`,
  "y",
);
const inQuotes = (open: string, mark: string): string =>
  raw`${open}(?![\s;&|])(?:(?:[^${mark}\n\x60$;&|]|\$(?!\()){1,8192}|` +
  raw`(?:[^${mark}\s\x60$]|\$(?!\()){1,8192})${mark}`;
/** For text that another shell may read again, where quotes prove less. */
const CAUTIOUS_WORD = new RegExp(
  raw`${inQuotes(raw`\\?"`, '"')}|${inQuotes(raw`\$?'`, "'")}|(?:${BARE_CHAR}|\\(?!")){1,8192}`,
  "y",
);
const BARE_WORD = new RegExp(`(?:${BARE_CHAR}){1,8192}`, "y");
const REST_OF_QUOTES: Record<string, RegExp> = {
  "'": /[^'\n]{1,8192}(?=')/y,
  '"': new RegExp(`${IN_DOUBLE_QUOTES}{1,8192}(?=")`, "y"),
};
const URL_PASSWORD = /[^\s/"'`()]{1,500}(?=@)/y;

/** Neither a variable nor a plain setting is a secret. */
const NO_SECRET = /=|"?\$[\w{]|(?:on|off|true|false|yes|no|none|null)(?![\w-])/iy;
/** The start of a quoted argument that is one name and its value, and never code. */
const DATA_ARGUMENT = new RegExp(
  raw`(?:\s(?:-[HuF]|--(?:header|user|env|build-arg|from-literal|form|data-urlencode|set))|\b(?:export|env|set)|` +
    raw`\b(?:docker|podman)\s[^\n;|&]*\s-e)[ =]?(["'])[\w.@-]*(?:=|: ?(?:[A-Za-z]+ )?)$`,
);
/** Commands that run their arguments as code. */
const RUNS_ARGUMENTS = /(?:^|[\s;&|(])(?:eval|ssh|watch|su|trap|alias|iex|cmd|pwsh|powershell|-\w?c)\s[^\n;&|]*$/i;

/** The script of an inner shell, so far without anything that quotes, and a plain string in it. */
const INNER_SCRIPT = /sh -\w?c (["'])([^"'`\\#<]*)$/;
const INNER_STRING = /(["'])[^"'`$\\\n]{1,8192}\1/y;
/** A name for where a secret is, or for the program that fetches it. */
const NAMES_NO_SECRET = /(?:file|path|dir|command|cmd|helper|askpass)=$/i;
/** A variable that is run as code. */
const RUN_VARIABLE = new RegExp(
  raw`(?:(?:^|[;&|]|(?<!\\)\n|\$\(|\b(?:eval|exec|then|do|sudo|iex|Invoke-Expression)|sh -\w?c)[ \t]{0,8}"?` +
    raw`|\b(?:echo|printf) "?(?=[^\n;&|]{1,100}\| ?(?:\w{0,4}sh|iex)\b))` +
    raw`\\?\$\{?(?:env:)?(\w{1,100})\b(?![:.]|\}?[ \t]{0,8}=|(?<!(?:echo|printf) \S{1,110})[ \t]{0,8}\|)`,
  "g",
);

function endOf(shape: RegExp | undefined, text: string, start: number): number | undefined {
  if (!shape) return undefined;
  shape.lastIndex = start;
  return shape.test(text) ? shape.lastIndex : undefined;
}

/** What a shell would make of the whole text. */
interface Reading {
  readonly quotings: Uint8Array;
  readonly runVariables: ReadonlySet<string | undefined>;
}

function readingOf(text: string): Reading {
  const quotings = quotingOf(text);
  const uses = [...text.matchAll(RUN_VARIABLE)].filter(
    (use) => quotings[use.index] === BARE || /^(?:eval|exec|sh)|\\/.test(use[0]),
  );
  return { quotings, runVariables: new Set(uses.map(([, name]) => name)) };
}

/** Whether the quote mark after this context ends a string, as in `'token='x`, rather than starting a value. */
const closesQuotes = (context: string, mark: string): boolean =>
  `"'`.includes(mark) && context.slice(context.lastIndexOf("\n") + 1).split(mark).length % 2 === 0;

/** No mask reaches over a separator that the shell would act on. */
function beforeSeparator(text: string, start: number, end: number, { quotings }: Reading): number {
  for (let at = start; at < end; at++) if (quotings[at] === BARE && ";&|<>".includes(text.charAt(at))) return at;
  return end;
}

/** Where the secret that starts here ends, if there is one. */
function secretEnd(text: string, start: number, { shape }: SecretPlace, { quotings, runVariables }: Reading) {
  const context = text.slice(Math.max(0, start - CONTEXT_CHARS), start);
  const quoting = quotings[start];
  if (runVariables.size > 0 && runVariables.has(/(\w+) ?= ?["']?$/.exec(context)?.[1] ?? "")) return undefined;
  if (shape) {
    const isQuotedUrl = quoting === QUOTED && /["'=][\w+:]{1,30}:\/\/[^\s/]*:$/.test(context);
    const isData = isQuotedUrl && !RUNS_ARGUMENTS.test(context);
    return (isData ? endOf(URL_PASSWORD, text, start) : undefined) ?? endOf(shape, text, start);
  }
  if (endOf(NO_SECRET, text, start) !== undefined || NAMES_NO_SECRET.test(context.slice(-10))) return undefined;
  if (quoting !== BARE && closesQuotes(context, text.charAt(start))) return endOf(BARE_WORD, text, start + 1);
  const [, outerMark, script = ""] = INNER_SCRIPT.exec(context) ?? [];
  if (quoting === QUOTED && outerMark && outerMark !== text[start] && !RUNS_ARGUMENTS.test(script))
    return endOf(INNER_STRING, text, start) ?? endOf(CAUTIOUS_WORD, text, start);
  const certain = quoting === BARE ? SHELL_WORD : quoting === QUOTED ? restOfData(context) : undefined;
  return endOf(RUNS_ARGUMENTS.test(context) ? undefined : certain, text, start) ?? endOf(CAUTIOUS_WORD, text, start);
}

const restOfData = (context: string): RegExp | undefined => REST_OF_QUOTES[DATA_ARGUMENT.exec(context)?.[1] ?? ""];

/** Masks what looks like a secret and leaves the rest whole. */
export function maskSecrets(text: string): string {
  const secrets: [start: number, end: number][] = [];
  let reading: Reading | undefined;
  for (const place of SECRET_PLACES) {
    const { lead, before } = place;
    for (lead.lastIndex = 0; ;) {
      const found = lead.exec(text);
      if (!found) break;
      const start = lead.lastIndex;
      reading ??= readingOf(text);
      const end = beforeSeparator(text, start, secretEnd(text, start, place, reading) ?? start, reading);
      if (end > start && (!before || endOf(before, text, end) !== undefined)) secrets.push([start, end]);
      lead.lastIndex = Math.max(end, found.index + 1);
    }
  }
  let masked = "";
  let copied = 0;
  for (const [start, end] of secrets.sort(([a], [b]) => a - b)) {
    if (start >= copied) masked += text.slice(copied, start) + MASK;
    copied = Math.max(copied, end);
  }
  return masked + text.slice(copied);
}
