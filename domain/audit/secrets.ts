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

function endOf(shape: RegExp | undefined, text: string, start: number): number | undefined {
  if (!shape) return undefined;
  shape.lastIndex = start;
  return shape.test(text) ? shape.lastIndex : undefined;
}

/** Where the secret that starts here ends, if there is one. */
function secretEnd(text: string, start: number, { shape }: SecretPlace, quoting: number | undefined) {
  const context = text.slice(Math.max(0, start - CONTEXT_CHARS), start);
  if (shape) {
    const isQuotedUrl = quoting === QUOTED && /["'=][\w+:]{1,30}:\/\/[^\s/]*:$/.test(context);
    const isData = isQuotedUrl && !RUNS_ARGUMENTS.test(context);
    return (isData ? endOf(URL_PASSWORD, text, start) : undefined) ?? endOf(shape, text, start);
  }
  if (endOf(NO_SECRET, text, start) !== undefined) return undefined;
  const certain = quoting === BARE ? SHELL_WORD : quoting === QUOTED ? restOfData(context) : undefined;
  return endOf(RUNS_ARGUMENTS.test(context) ? undefined : certain, text, start) ?? endOf(CAUTIOUS_WORD, text, start);
}

const restOfData = (context: string): RegExp | undefined => REST_OF_QUOTES[DATA_ARGUMENT.exec(context)?.[1] ?? ""];

/** Masks what looks like a secret and leaves the rest whole. */
export function maskSecrets(text: string): string {
  const secrets: [start: number, end: number][] = [];
  let quoting: Uint8Array | undefined;
  for (const place of SECRET_PLACES) {
    const { lead, before } = place;
    for (lead.lastIndex = 0; ;) {
      const found = lead.exec(text);
      if (!found) break;
      const start = lead.lastIndex;
      const end = secretEnd(text, start, place, (quoting ??= quotingOf(text))[start]);
      if (end !== undefined && (!before || endOf(before, text, end) !== undefined)) secrets.push([start, end]);
      lead.lastIndex = Math.max(end ?? start, found.index + 1);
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
