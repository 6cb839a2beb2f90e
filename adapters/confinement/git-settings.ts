import { type GitEntry, NAMES_A_PROGRAM, scanGitConfig } from "../../ports/git-config.js";

/** Settings that neither name a program nor lead git to other files. `*` stands for a subsection. */
const HARMLESS = new RegExp(
  `^(${[
    "(user|author|committer)\\.(name|email|useconfigonly)",
    "remote\\.\\*\\.(url|pushurl|fetch|push|tagopt|prune|prunetags|mirror|skipdefaultupdate|gh-resolved)",
    "remote\\.pushdefault",
    "branch\\.\\*\\.(remote|pushremote|merge|rebase|description|[a-z]+-merge-base)",
    "branch\\.(autosetupmerge|autosetuprebase|sort)",
    "submodule\\.\\*\\.(url|active|branch|update|ignore|shallow)",
    "submodule\\.active",
    "core\\.(autocrlf|eol|safecrlf|filemode|ignorecase|quotepath|whitespace|abbrev|longpaths)",
    "push\\.(default|autosetupremote|followtags)",
    "pull\\.(rebase|ff)",
    "fetch\\.(prune|prunetags)",
    "merge\\.(ff|conflictstyle)",
    "rebase\\.(autostash|autosquash|updaterefs)",
    "diff\\.(algorithm|renames|colormoved)",
    "rerere\\.(enabled|autoupdate)",
    "(commit|tag)\\.gpgsign",
    "init\\.defaultbranch",
    "gc\\.auto",
    "(advice|color)\\.[a-z.*]+",
  ].join("|")})$`,
);
const NAMES_AN_ADDRESS = /\.(url|pushurl|remote|pushremote|pushdefault)$/;
/** Any other scheme, and `name::address`, start a helper program. */
const STARTS_A_HELPER = /^-|^[^/]*::|^(?!(https?|ssh|git|file|git\+ssh):\/\/)[\w+.-]+:\/\//;
/** A git that is reading while the file changes may land in the middle of a line. That must not look like a setting. */
const LOOKS_LIKE_SYNTAX = /=|\[(?!bot\])|[^\P{Cc}\n\t]/u;
const SECRET = /^credential\.|token|secret|passw|smtppass|^imap\.pass$|api-?key|extraheader|cookiefile/;
const ADDRESS_WITH_SECRET = /\b(https?:\/\/)[^/\s@"]+@/gi;
/** How much git reads at once. */
const BLOCK_BYTES = 4096;

const nameOf = ({ section, subsection, name }: GitEntry): string =>
  [section, subsection, name].filter((part) => part !== undefined).join(".");

const settingsIn = (text: string): GitEntry[] => scanGitConfig(text).filter(({ name }) => name !== undefined);

function byName(text: string): Map<string, GitEntry[]> {
  const found = new Map<string, GitEntry[]>();
  for (const entry of settingsIn(text)) found.set(nameOf(entry), [...(found.get(nameOf(entry)) ?? []), entry]);
  return found;
}

const isHarmlessName = ({ section, subsection, name }: GitEntry): boolean =>
  HARMLESS.test(`${section}.${subsection === undefined ? "" : "*."}${name}`);

function isHarmless(entry: GitEntry): boolean {
  const { subsection = "", name, value } = entry;
  if (!isHarmlessName(entry) || LOOKS_LIKE_SYNTAX.test(subsection + value) || subsection.includes("\n")) return false;
  if (name === "update") return ["checkout", "rebase", "merge", "none"].includes(value);
  // Turning signing on would start the signing program.
  if (name === "gpgsign") return /^(false|no|off|0)$/i.test(value);
  return !(NAMES_AN_ADDRESS.test(`.${name}`) && STARTS_A_HELPER.test(value));
}

/** Takes entries out, each with its line if nothing else is on it. */
function without(text: string, entries: readonly GitEntry[]): string {
  return entries.reduceRight((rest, { start, end }) => {
    const [head, tail] = [rest.slice(0, start).replace(/[ \t]+$/, ""), rest.slice(end)];
    return head + (head === "" || head.endsWith("\n") ? tail.replace(/^[ \t\r]*\n/, "") : tail);
  }, text);
}

function withAdded(text: string, { section, subsection, name, value }: GitEntry): string {
  const escape = (raw: string): string => raw.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("\t", "\\t");
  const line = `\t${name} = ${/^\s|\s$|[#;]/.test(value) ? `"${escape(value)}"` : escape(value)}\n`;
  const whole = text === "" || text.endsWith("\n") ? text : `${text}\n`;
  const entries = scanGitConfig(whole);
  const last = entries.findLast((entry) => entry.section === section && entry.subsection === subsection);
  const at = last ? whole.indexOf("\n", last.end) + 1 : 0;
  if (last && at > 0 && !entries.some(({ start }) => start >= last.end && start < at))
    return whole.slice(0, at) + line + whole.slice(at);
  return `${whole}[${section}${subsection === undefined ? "" : ` "${escape(subsection)}"`}]\n${line}`;
}

/** Whether a git that reads the file in blocks could meet a program's name, or its place, while it is being moved. */
function shiftsAProgram(current: string, text: string): boolean {
  if (Buffer.byteLength(current) <= BLOCK_BYTES) return false;
  return settingsIn(current).some(
    ({ section, name, end }) =>
      (NAMES_A_PROGRAM.test(`${section}.${name}`) || name === "path" || name === "hookspath") &&
      !text.startsWith(current.slice(0, end)),
  );
}

/**
 * Makes in `current` the harmless ones of the changes from `before` to `after`, and names the others. Every new line
 * is spelled here, so nothing depends on git reading a command's text as this program does.
 */
export function mergeSettings(current: string, before: string, after: string): { text: string; refused: string[] } {
  const [old, wanted] = [byName(before), byName(after)];
  const values = (entries: GitEntry[] = []): string => JSON.stringify(entries.map(({ value }) => value));
  const refused: string[] = [];
  let text = current;
  for (const name of new Set([...old.keys(), ...wanted.keys()])) {
    const [was = [], now = []] = [old.get(name), wanted.get(name)];
    if (values(was) === values(now)) continue;
    const isDropped = (entry: GitEntry): boolean => now.length === 0 && /^(branch|remote)$/.test(entry.section);
    const existing = settingsIn(text).filter((entry) => nameOf(entry) === name);
    const changed = now.reduce(withAdded, without(text, existing));
    const mayGo = existing.every((entry) => isHarmlessName(entry) || isDropped(entry));
    if (mayGo && now.every(isHarmless) && !shiftsAProgram(current, changed)) text = changed;
    else refused.push(name);
  }
  if (text === current) return { text, refused };
  const emptied = scanGitConfig(text).filter(({ name }, at, all) => !name && !all[at + 1]?.name);
  const tidy = without(text, emptied);
  return { text: shiftsAProgram(current, tidy) ? text : tidy, refused };
}

/** The user's settings as a command may see them. Comments go too, since an old token is often kept in one. */
export function withoutCredentials(text: string): string {
  const kept = scanGitConfig(text).filter(({ section, name, value }) => {
    return !name || section === "alias" || !(SECRET.test(`${section}.${name}`) || /authorization:/i.test(value));
  });
  return kept.map(({ start, end }) => `${text.slice(start, end).replace(ADDRESS_WITH_SECRET, "$1")}\n`).join("");
}
