import type { Command, SyntaxNode } from "unbash";
import { isRecord } from "../common/records.js";
import { skimBash, skimmable } from "./parse.js";

/** `windows` is PowerShell and cmd together, since each is usually started from the other. */
export type Dialect = "posix" | "windows";

/** One program and its words, unquoted but not expanded, wherever in a script it stands. */
export interface SimpleCommand {
  readonly words: readonly string[];
  /** Its standard input, where the script spells that out. */
  readonly input?: string | undefined;
  /** The files that its output replaces. */
  readonly outputs?: readonly string[];
}

/** Stands for the operands that a program is handed at run time. */
export const HANDED = "{}";

/** The parser works these out on demand, so they are not among a node's keys. */
const LAZY_KEYS = ["parts", "script", "expression", "value", "elements"];

function nodesOf(root: unknown): SyntaxNode[] {
  const nodes: SyntaxNode[] = [];
  for (const waiting = [root]; waiting.length > 0;) {
    const next = waiting.pop();
    if (isRecord(next)) nodes.push(next as unknown as SyntaxNode);
    const inner = isRecord(next) ? [...new Set([...Object.keys(next), ...LAZY_KEYS])].map((key) => next[key]) : next;
    if (Array.isArray(inner)) for (const each of inner.toReversed()) if (typeof each === "object") waiting.push(each);
  }
  return nodes;
}

const wordsOf = ({ name, args }: Command): string[] =>
  name ? [name.value, ...args.map((word) => (word.type === "Word" ? word.value : word.text))] : [];

const hereText = ({ redirects }: Command): string | undefined =>
  redirects
    .map((each) => (each.type === "HereDoc" ? each.body.text : each.type === "HereString" && each.target?.value))
    .findLast((text) => typeof text === "string");

function printedBy(command: Command): string | undefined {
  const [name, ...args] = wordsOf(command);
  if (name === "cat") return hereText(command);
  if (name !== "echo" && name !== "printf") return undefined;
  const texts = args.filter((word, at) => at > 0 || !word.startsWith("-"));
  return texts.join(name === "echo" ? " " : "\n").replaceAll("\\n", "\n");
}

async function posixCommands(script: string): Promise<SimpleCommand[]> {
  const nodes = nodesOf(await skimBash(script));
  const piped = new Map<SyntaxNode | undefined, string | undefined>();
  for (const { commands } of nodes.filter((node) => node.type === "Pipeline"))
    for (const [at, from] of commands.entries())
      if (from.type === "Command") piped.set(commands[at + 1], printedBy(from));
  // `name(…)` is another language's call, which the parser reads as words when it recovers.
  const isCall = ({ name }: Command): boolean => name !== undefined && script.startsWith(`${name.text}(`, name.pos);
  return nodes
    .filter((node) => node.type === "Command")
    .filter((command) => !isCall(command))
    .map((command) => ({
      words: wordsOf(command),
      input: hereText(command) ?? piped.get(command),
      outputs: command.redirects.flatMap((each) =>
        each.type === "Redirect" && each.operator.includes(">") ? (each.target?.value ?? []) : [],
      ),
    }));
}

/** Bash's parser can't read Windows' backslashes and script blocks, and here only words and their breaks matter. */
const WINDOWS_TOKEN = new RegExp(
  [
    String.raw`(?<comment><#[^]*?(?:#>|$)|#.*|\x60\r?\n)`,
    String.raw`@(?<quote>['"])\r?\n(?<here>[^]*?)(?:\n\k<quote>@|$)`,
    String.raw`(?<separator>\|\||[;|&(){}\n])`,
    String.raw`(?:'[^']*'?|"(?:\x60[^]|[^"])*"?|\$\{[^}]*\}?|>&|\x60.|[^\s;|&(){}'"\x60])+`,
  ].join("|"),
  "g",
);
const ASSIGNED = /^(?:\[[\w.[\]]+\])?\$[\w:.]+\s*[+]?=\s*/;

function windowsCommands(script: string): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  let [tokens, opener, piped]: [string[], string, string | undefined] = [[], "", undefined];
  const unquoted = (token: string): string => token.replace(/'([^']*)'?|"([^"]*)"?/g, "$1$2");
  for (const { 0: token, groups = {} } of `${skimmable(script)}\n`.matchAll(WINDOWS_TOKEN)) {
    const { comment, here, separator } = groups;
    if (comment !== undefined) continue;
    if (separator === undefined) {
      tokens.push(here === undefined ? token : `'${here.replaceAll("'", "")}'`);
      const lead = tokens.length <= 2 ? tokens.join(" ") : "";
      if (ASSIGNED.test(lead)) tokens = [lead.replace(ASSIGNED, "")].filter(Boolean);
      for (const [, inner = ""] of token.startsWith('"') ? token.matchAll(/(?<!`)\$\(([^()"]*)\)/g) : [])
        commands.push(...windowsCommands(inner));
      continue;
    }
    if (tokens.length === 0 && opener === "|" && separator === "\n") continue;
    const words = tokens.map(unquoted);
    // To PowerShell, a quoted first word is a value unless `&` calls it.
    const isValue = /^['"]/.test(tokens[0] ?? "") && opener !== "&";
    const isHanded = (opener === "|" && piped === undefined) || (separator === "(" && words.length > 0);
    if (!isValue) commands.push({ words: isHanded ? [...words, HANDED] : words, input: piped });
    const printed = isValue ? words : /^(?:echo|write-output)$/i.test(words[0] ?? "") ? words.slice(1) : undefined;
    [tokens, opener, piped] = [[], separator, separator === "|" ? printed?.join(" ") : undefined];
  }
  return commands;
}

/** Every command of a script, as far as it can be read: those in chains, blocks and substitutions too. */
export async function simpleCommands(script: string, dialect: Dialect): Promise<SimpleCommand[]> {
  return dialect === "posix" ? posixCommands(script) : windowsCommands(script);
}

/** Where the last statement begins, if a script ends inside a here-document, whose next lines are no commands. */
export async function openHereDocument(script: string): Promise<number | undefined> {
  const last = script.includes("<<") ? (await skimBash(script))?.commands.at(-1) : undefined;
  // A number after `<<` is another language's shift.
  const isOpen = (node: SyntaxNode): boolean =>
    node.type === "HereDoc" && !node.closing && /^[A-Za-z_]/.test(node.delimiter?.value ?? "");
  return nodesOf(last).some(isOpen) ? last?.pos : undefined;
}
