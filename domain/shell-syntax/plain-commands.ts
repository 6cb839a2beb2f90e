import type { AndOr, PipelineNode, Word } from "unbash";
import { quote } from "../common/text.js";
import { MAX_COMMAND_LENGTH, parseBash } from "./parse.js";
import { isPlainWord } from "./plain-words.js";

/** The words of each program that would run, or what keeps them from being known, worded to follow "it has". */
export type PlainCommands = { readonly commands: readonly (readonly string[])[] } | { readonly obstacle: string };

const HIDDEN_CHARACTER = /(?![\n\t ])[\p{Cc}\p{Cs}\p{Cf}\p{Z}]/u;
const BETWEEN_WORDS = /^[ \t]+$/;
const BETWEEN_COMMANDS = /^[ \t]*(?:&&|\|\|?|;|\n)[ \t\n]*$/;
const AT_AN_END = /^[ \t\n]*(?:;[ \t\n]*)?$/;

/** A string stands for a part that is more than a program and its words. */
function partsOf(node: PipelineNode | AndOr): (readonly Word[] | string)[] {
  if (node.type === "Pipeline" && node.prefixes.length > 0) return ["`time` or `!` in front"];
  if (node.type === "Pipeline" || node.type === "AndOr") return node.commands.flatMap(partsOf);
  if (node.type !== "Command") return ["a compound command"];
  if (node.redirects.length > 0) return ["a redirection"];
  const words = node.args.filter((argument) => argument.type === "Word");
  if (!node.name || node.prefix.length > 0 || words.length < node.args.length) return ["an assignment"];
  return [[node.name, ...words]];
}

/** Whether the words and their separators are the whole text, so that nothing that the parser passed over can run. */
function accountsFor(text: string, commands: readonly (readonly Word[])[]): boolean {
  let end = 0;
  for (const words of commands) {
    for (const [index, word] of words.entries()) {
      const gap = end === 0 ? AT_AN_END : index === 0 ? BETWEEN_COMMANDS : BETWEEN_WORDS;
      if (!gap.test(text.slice(end, word.pos)) || text.slice(word.pos, word.end) !== word.text) return false;
      end = word.end;
    }
  }
  return AT_AN_END.test(text.slice(end));
}

/** Reads a command that is only programs with literal words, joined by `|`, `&&`, `||`, `;` or line ends. */
export async function plainCommands(text: string, shellName: string): Promise<PlainCommands> {
  if (text.length > MAX_COMMAND_LENGTH) return { obstacle: `more than ${MAX_COMMAND_LENGTH} characters` };
  if (HIDDEN_CHARACTER.test(text)) return { obstacle: "a hidden character" };
  const script = await parseBash(text);
  if (!script) return { obstacle: "a syntax error, such as an open quote" };
  const parts = script.commands.flatMap((each) => (each.background ? ["a background job"] : partsOf(each.command)));
  const obstacle = parts.find((part) => typeof part === "string");
  if (obstacle !== undefined) return { obstacle };
  const commands = parts.filter((part) => typeof part !== "string");
  const unplain = commands.flatMap((words) => words.filter((word, at) => !isPlainWord(word.text, at === 0, shellName)));
  if (unplain[0]) return { obstacle: `${quote(unplain[0].text)}, which ${shellName} may not take literally` };
  if (!accountsFor(text, commands)) return { obstacle: "a comment, or other text that is no word" };
  return { commands: commands.map((words) => words.map((word) => word.value)) };
}
