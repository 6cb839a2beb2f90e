import { plainCommands } from "./plain-commands.js";

type Rule = { readonly words: readonly string[] } | { readonly obstacle: string };

async function readRule(rule: string, shellName: string): Promise<Rule> {
  const read = await plainCommands(rule, shellName);
  if ("obstacle" in read) return read;
  const [words, ...others] = read.commands;
  if (!words) return { obstacle: "no words" };
  if (others.length > 0) return { obstacle: "several commands, each of which needs a rule of its own" };
  if (/^[^/\\]*\s[^/\\]*$/.test(words[0] ?? "")) return { obstacle: "quotes that make its words one program's name" };
  return { words };
}

/** Why a rule can match no command in this shell, worded to follow "it has". */
export async function ruleObstacle(rule: string, shellName: string): Promise<string | undefined> {
  const read = await readRule(rule, shellName);
  return "obstacle" in read ? read.obstacle : undefined;
}

/** True only if every program that the command would run starts, word for word, with one of the rules. */
export async function isCoveredBy(command: string, rules: readonly string[], shellName: string): Promise<boolean> {
  if (rules.length === 0) return false;
  const read = await plainCommands(command, shellName);
  if ("obstacle" in read || read.commands.length === 0) return false;
  const starts = await Promise.all(rules.map((rule) => readRule(rule, shellName)));
  return read.commands.every((words) =>
    starts.some((start) => "words" in start && start.words.every((word, at) => word === words[at])),
  );
}
