export interface GitSetting {
  /** `section.name` in lower case, without the subsection. */
  readonly key: string;
  readonly value: string;
}

const TOKEN = /[#;].*|\[([\w-]+)(?:"(?:\\.|[^"\\\n])*"|[^\]"\n])*\]|([a-z][\w-]*)[ \t]*(?:=((?:\\[^]|[^\\\n])*))?/gi;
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
    if (char === '"') quoted = !quoted;
    else value += char === "\\" ? (ESCAPED[raw.charAt(++index)] ?? raw.charAt(index)) : char;
  }
  return { value };
}

/** Every setting in a git config file, repeated ones included. */
export function parseGitConfig(file: string): GitSetting[] {
  const text = file.replaceAll("\r\n", "\n");
  const token = new RegExp(TOKEN);
  const settings: GitSetting[] = [];
  let section = "";
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [, header, name, raw] = match;
    section = header ?? section;
    if (name === undefined) continue;
    const { value, end } = parseValue(raw ?? "true");
    settings.push({ key: `${section}.${name}`.toLowerCase(), value });
    // A backslash at the end of a comment does not continue the line.
    if (raw !== undefined && end !== undefined) token.lastIndex -= raw.length - end;
  }
  return settings;
}
