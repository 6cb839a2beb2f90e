import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { AutostartState } from "../../ports/autostart.js";
import { Failure } from "../../ports/failure.js";
import { type Machine, variable } from "../../ports/machine.js";
import { defaultStateDir } from "../system/machine.js";
import { selfCommand } from "../system/program.js";
import { renameOver } from "../state/state-file.js";

const STATE_FLAG = "--state-dir";

export const NOT_REGISTERED: AutostartState = {
  state: "absent",
  detail: "Nothing starts the agent after a reboot. `intentic-host setup` registers it.",
};

/** What an entry runs. A moved state folder goes as a flag, because not every format can set a variable. */
export function loginCommand(
  machine: Machine,
  { file, args }: { file: string; args: string[] } = selfCommand(),
): string[] {
  return [
    file,
    ...args,
    "run",
    "--foreground",
    ...(machine.stateDir === defaultStateDir(machine) ? [] : [STATE_FLAG, machine.stateDir]),
  ];
}

/**
 * What chooses the browser and the Docker engine. None holds a secret, so an entry that others can read may carry
 * them.
 */
const CARRIED = [
  "INTENTIC_HOST_BROWSER",
  "DOCKER_HOST",
  "DOCKER_CONTEXT",
  "DOCKER_CONFIG",
  "DOCKER_CERT_PATH",
  "DOCKER_TLS",
  "DOCKER_TLS_VERIFY",
];

/** The variables that `setup` ran with and a login would lack, as names and values. */
export function carriedSettings(machine: Machine): (readonly [string, string])[] {
  return CARRIED.map((name) => [name, variable(machine, name)?.trim() ?? ""] as const).filter(
    ([, value]) => value !== "" && isPrintable(value),
  );
}

/** For a format that is stricter about the program's path than about its arguments. */
export const throughShell = (command: readonly string[]): string[] => ["/bin/sh", "-c", 'exec "$@"', "sh", ...command];

export const isPrintable = (text: string): boolean => !/[\u0000-\u001f\u007f]/.test(text);

export function requirePrintable(texts: readonly string[]): void {
  if (!texts.every(isPrintable))
    throw new Failure("The path of this program or of its state folder holds a control character. Move it.");
}

/** One place that starts a command at login. */
export interface Entry {
  readonly where: string;
  /** The text that is there now. */
  read(): Promise<string | undefined>;
  /** How this format spells some arguments. */
  spell(words: readonly string[]): string;
}

/** `foreign` serves another state folder; `outdated` serves this one with another program, such as the stock agent. */
export type Standing = "missing" | "foreign" | "outdated" | "current";

export async function standingOf(entry: Entry, command: readonly string[]): Promise<Standing> {
  const text = await entry.read();
  if (text === undefined) return "missing";
  const flagAt = command.indexOf(STATE_FLAG);
  if (flagAt < 0 ? text.includes(STATE_FLAG) : !text.includes(entry.spell(command.slice(flagAt)))) return "foreign";
  return text.includes(entry.spell(command)) ? "current" : "outdated";
}

export const servesThisFolder = (standing: Standing): boolean => standing === "current" || standing === "outdated";

export function stateOf({ where }: Entry, standing: Standing): AutostartState {
  if (standing === "missing") return NOT_REGISTERED;
  if (standing === "current") return { state: "registered", where, detail: `${where} starts the agent.` };
  const fault =
    standing === "foreign" ? "serves another state folder" : "starts another copy of the program, which may be gone";
  return { state: "stale", where, detail: `${where} ${fault}. Run \`intentic-host setup\` again to replace it.` };
}

export function replacementNotes(...standings: Standing[]): string[] {
  return standings.includes("foreign")
    ? ["A user has one autostart entry. It served another state folder, and now serves this one."]
    : [];
}

export function fileEntry(where: string, spell: Entry["spell"]): Entry {
  return { where, spell, read: () => readFile(where, "utf8").catch(() => undefined) };
}

export async function writeEntry({ where }: Entry, text: string): Promise<void> {
  const draft = `${where}.${process.pid}.tmp`;
  await mkdir(dirname(where), { recursive: true });
  try {
    await writeFile(draft, text, { mode: 0o644 });
    await renameOver(draft, where);
  } finally {
    await rm(draft, { force: true });
  }
}
