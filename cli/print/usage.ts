import type { CommandClass } from "clipanion";
import { messageOf } from "../../ports/failure.js";

export const EXAMPLES = `
Examples:

  intentic-host try                                 See it work, with nothing installed
  intentic-host setup --url URL --pair TOKEN        Connect to a sandbox
  intentic-host status                              See what each sandbox may do
  intentic-host audit --since 1h                    See what it did
  intentic-host pause --for 30m                     Stop it for a while
`;

const OPTION_COLUMN = 23;
const VALUE_NAMES: Readonly<Record<string, string>> = {
  url: "URL",
  "public-url": "URL",
  sandbox: "URL",
  pair: "TOKEN",
  folder: "DIR",
  state: "DIR",
  "state-dir": "DIR",
  allow: "SWITCH",
  deny: "SWITCH",
  hide: "GLOB",
  ask: "SWITCH",
  "allow-command": "START",
  network: "HOST",
  lift: "LIMIT",
  checkpoints: "OFF",
  reason: "TEXT",
  for: "TIME",
  since: "TIME",
  tool: "NAME",
};

/** clipanion calls every value `#0`, and shows a flag that is on by default in the form that nobody types. */
export function withValueNames(usage: string): string {
  return usage
    .replace(/--([\w-]+) #0/g, (_whole, flag: string) => `--${flag} ${VALUE_NAMES[flag] ?? flag.toUpperCase()}`)
    .replaceAll("--autostart", "--no-autostart")
    .replace(
      /^(  (?:\u001b\[1m)?)(--[\w,-]+(?: [A-Z]+)?) *(\u001b\[22m)? +/gm,
      (_whole, start: string, option: string, end: string = "") => start + option.padEnd(OPTION_COLUMN) + end,
    );
}

/** A random token may begin with a dash, which would read as another option. */
export function joinDashedValues(args: readonly string[]): string[] {
  const at = args.indexOf("--pair");
  const value = at < 0 ? undefined : args[at + 1];
  return value === undefined || /^--(url|help|allow-http|no-autostart|launch-agent)(=|$)/.test(value)
    ? [...args]
    : args.toSpliced(at, 2, `--pair=${value}`);
}

/**
 * One sentence and a pointer, in place of clipanion's list of every command. It never repeats a value, which may be
 * a token.
 */
export function explainUsageError(error: unknown, args: readonly string[], commands: readonly CommandClass[]): string {
  const paths = commands.flatMap((command) => command.paths ?? []);
  const [path] = paths
    .filter((words) => words.every((word, index) => args[index] === word))
    .toSorted((a, b) => b.length - a.length);
  if (!path)
    return (
      `There is no command "${args[0]}". The commands are: ` +
      `${[...new Set(commands.map((command) => command.paths?.[0]?.[0]))].join(", ")}.`
    );
  const [firstLine = ""] = messageOf(error).split("\n");
  const problem = firstLine.startsWith("Command not found")
    ? "These arguments are not valid."
    : firstLine.replace(/=.*?(?="\))| \("[^-].*"\)/, "");
  return `${problem} See \`intentic-host ${path.join(" ")} --help\`.`;
}
