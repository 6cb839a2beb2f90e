import type { Environment } from "../../../ports/machine.js";
import { shQuote } from "../../process/sh-quote.js";
import { fishQuote } from "./dialects.js";
import type { Snapshot, SnapshotFamily } from "./snapshot.js";

/** These can reach a function without the command naming it. */
const INDIRECT = new Set(". source eval declare typeset functions compgen set".split(" "));

/** Parsing nvm's functions alone takes longer than a quick command, and few commands use any. */
function mayUse(command: string, { names }: Snapshot): boolean {
  const words = [...command.split(/[\s;&|()<>"'`]+/), ...command.split(/\W+/)];
  return (
    words.some((word) => names.has(word) || (word !== "." && INDIRECT.has(word))) ||
    /(^|[;&|({\n])\s*\.\s/.test(command)
  );
}

export interface Setting {
  /** What the shell was started with. */
  readonly env: Environment;
  /** Variables that the confinement sets, and no profile may replace. */
  isFixed(name: string): boolean;
}

/**
 * Shell text that makes a bare shell the owner's. Variables are set here and not in the environment, which programs
 * outside a confinement would get too.
 */
export function preambleOf(family: SnapshotFamily, snapshot: Snapshot, command: string, setting: Setting): string {
  const variables = [...snapshot.variables].filter(([name]) => !setting.isFixed(name));
  const lines = variables.map(([name, value]) => {
    const folders = [value, setting.env[name]].flatMap((list) => list?.split(":") ?? []);
    const whole = name === "PATH" ? [...new Set(folders)].filter(Boolean).join(":") : value;
    if (family === "fish") return whole === undefined ? `set -e ${name}` : `set -gx ${name} ${fishQuote(whole)}`;
    return whole === undefined ? `unset ${name}` : `export ${name}=${shQuote(whole)}`;
  });
  if (family === "fish") return lines.join("\n");
  const text = [...lines, snapshot.always, mayUse(command, snapshot) ? snapshot.definitions : ""].join("\n");
  // Functions that are defined under `emulate` keep zsh's own rules, whatever options the command gets.
  return family === "zsh"
    ? `unalias -a; emulate zsh -c ${shQuote(text)}`
    : `shopt -s extglob; eval ${shQuote(text)}; \\builtin unset -f command_not_found_handle`;
}
