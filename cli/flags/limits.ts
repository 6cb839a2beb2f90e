import { quote } from "../../domain/common/text.js";
import type { Lift } from "../../domain/limits/editing.js";
import { parseHostRule, spellHostRule } from "../../domain/limits/hosts.js";
import { ruleObstacle } from "../../domain/shell-syntax/rules.js";
import { Failure } from "../../ports/failure.js";
import type { Askable } from "../../ports/limits.js";
import type { Machine } from "../../ports/machine.js";
import { fullFolder } from "./folder.js";
import { typedGlobs } from "./globs.js";
import { typedDenials, typedSwitches } from "./values.js";

const items = (lists: readonly string[]): string[] =>
  lists.flatMap((list) => list.split(",")).map((item) => item.trim());

export function typedAsks(lists: readonly string[]): Askable[] {
  return items(lists).flatMap((name): Askable[] =>
    name.toLowerCase() === "grant" ? ["grant"] : typedSwitches([name]),
  );
}

/** Undefined when the flag was not given, and empty for `none`. */
export function typedHosts(lists: readonly string[]): string[] | undefined {
  const names = items(lists);
  if (names.length === 0) return undefined;
  if (names.some((name) => name.toLowerCase() === "none")) {
    if (names.length > 1) throw new Failure("--network none allows nothing, so it can't go with a host.");
    return [];
  }
  return names.map((name) => {
    const rule = parseHostRule(name);
    if (!rule) throw new Failure(`--network takes none, HOST, HOST:PORT or *.DOMAIN, not ${quote(name)}.`);
    if (rule.host === "localhost" && rule.port === undefined)
      throw new Failure("--network needs a port for this computer, such as localhost:5432.");
    return spellHostRule(rule);
  });
}

export async function typedCommandRule(typed: string, shellName: string): Promise<string> {
  if (typed.trim() === "") throw new Failure('--allow-command needs the start of a command, such as "git status".');
  const obstacle = await ruleObstacle(typed.trim(), shellName);
  if (obstacle === undefined) return typed.trim();
  throw new Failure(
    `--allow-command ${quote(typed)} could never match: it has ${obstacle}. ` +
      'Give only the first words of a command, such as "git status"; any plain words may follow them.',
  );
}

/** From `confine`, `deny=shell` or `network example.com`. */
export function typedLift(typed: string, machine: Machine): Lift {
  const [, flag = "", value] = /^-*([\w-]*)(?:[= ]\s*(.+))?$/s.exec(typed.trim()) ?? [];
  const lift = (name: Lift["name"], read?: (value: string) => readonly string[] | undefined): Lift => ({
    name,
    values: value === undefined ? undefined : read?.(value),
  });
  const lifts: Readonly<Record<string, () => Lift>> = {
    deny: () => lift("deny", (text) => typedDenials([text])),
    ask: () => lift("ask", (text) => typedAsks([text])),
    "allow-command": () => lift("allowCommands", (text) => [text.trim()]),
    folder: () => lift("folders", (text) => [fullFolder(text, machine)]),
    hide: () => lift("hide", typedGlobs),
    confine: () => lift("confine"),
    network: () => lift("network", (text) => (text.toLowerCase() === "none" ? undefined : typedHosts([text]))),
    checkpoints: () => lift("checkpoints"),
  };
  const make = Object.entries(lifts).find(([name]) => name === flag.toLowerCase())?.[1];
  if (make) return make();
  throw new Failure(
    `--lift takes the name of a limit (${Object.keys(lifts).join(", ")}), alone or as in deny=shell, ` +
      `not ${quote(typed)}.`,
  );
}
