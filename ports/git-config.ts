/** A setting in a git config file, or a section's header, which has no `name`. Section and name are in lower case. */
export interface GitEntry {
  readonly section: string;
  readonly subsection: string | undefined;
  readonly name: string | undefined;
  readonly value: string;
  /** Where it lies in the text, without a comment after it. */
  readonly start: number;
  readonly end: number;
}

/** Matches `section.name`. */
export const NAMES_A_PROGRAM = new RegExp(
  "^(alias|pager)\\.|\\.(fsmonitor|sshcommand|editor|pager|askpass|external|textconv|command|driver|clean|smudge|" +
    "process|helper|program|cmd|difffilter|gitproxy|uploadpack|receivepack)$",
);

const TOKEN =
  /[#;].*|\[([\w-]+)((?:"(?:\\.|[^"\\\n])*"|[^\]"\n])*)\]|([a-z][\w-]*)[ \t]*(?:=((?:\\\r\n|\\[^]|[^\\\n])*))?/gi;
const ESCAPED: Readonly<Record<string, string>> = { n: "\n", t: "\t", b: "\b", "\n": "" };

/** Undefined `end` means that no comment cut the value short. */
function parseValue(raw: string): { value: string; end?: number } {
  let [value, spaces, quoted] = ["", "", false];
  for (let index = 0; index < raw.length; index++) {
    const char = raw.charAt(index);
    if (!quoted && (char === "#" || char === ";")) return { value, end: index };
    if (!quoted && /[ \t\r]/.test(char)) {
      if (value !== "") spaces += " ";
      continue;
    }
    value += spaces;
    spaces = "";
    if (raw.startsWith("\\\r\n", index)) index += 2;
    else if (char === '"') quoted = !quoted;
    else value += char === "\\" ? (ESCAPED[raw.charAt(++index)] ?? raw.charAt(index)) : char;
  }
  return { value };
}

function parseSubsection(raw: string): string | undefined {
  if (raw.startsWith(".")) return raw.slice(1).toLowerCase();
  return /"(.*)"/s.exec(raw)?.[1]?.replace(/\\(.)/g, "$1");
}

/** Every header and setting, in order. The gate and the confinement must read these files alike. */
export function scanGitConfig(text: string): GitEntry[] {
  const token = new RegExp(TOKEN);
  const entries: GitEntry[] = [];
  let place: Pick<GitEntry, "section" | "subsection"> = { section: "", subsection: undefined };
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [, header, rest = "", name, raw] = match;
    if (header !== undefined) place = { section: header.toLowerCase(), subsection: parseSubsection(rest) };
    else if (name === undefined) continue;
    const { value, end } = parseValue(raw ?? "true");
    // A backslash at the end of a comment does not continue the line.
    if (raw !== undefined && end !== undefined) token.lastIndex -= raw.length - end;
    entries.push({ ...place, name: name?.toLowerCase(), value, start: match.index, end: token.lastIndex });
  }
  return entries;
}
