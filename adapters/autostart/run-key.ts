import type { AutostartPort } from "../../ports/autostart.js";
import { Failure } from "../../ports/failure.js";
import { type Machine, variable } from "../../ports/machine.js";
import {
  carriedSettings,
  type Entry,
  loginCommand,
  replacementNotes,
  servesThisFolder,
  standingOf,
  stateOf,
} from "./entry.js";
import { systemProgram } from "../process/windows-programs.js";
import { changeRegistry, readRegistryString } from "../system/windows-registry.js";
import type { ProcessRunner } from "../process/runner.js";

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

const RUN_KEY = "HKCU\\Software\\Microsoft\\Windows\\CurrentVersion\\Run";
const VALUE = "IntenticHost";
/** Windows' documented limit for a command under the Run key. */
const MAX_COMMAND_CHARS = 260;

/** No path can hold a double quote. Backslashes before the closing one are doubled, or they would escape it. */
const commandLine = (words: readonly string[]): string =>
  words.map((word) => (/^[\w-]+$/.test(word) ? word : `"${word.replace(/\\+$/, "$&$&")}"`)).join(" ");

/** A console program would be given a window. conhost is no console program, and hosts one unseen. */
export function runKeyCommand(machine: Machine, command: readonly string[]): string {
  const line = commandLine([systemProgram(machine, "conhost.exe"), "--headless", ...command]);
  const expanded = line
    .split("%")
    .slice(1, -1)
    .find((name) => variable(machine, name) !== undefined);
  if (expanded)
    throw new Failure(
      `Windows would read %${expanded}% in a path as a variable. Move the program or its state folder.`,
    );
  if (line.length > MAX_COMMAND_CHARS)
    throw new Failure(
      `The command has ${line.length} characters, and the Run key takes ${MAX_COMMAND_CHARS}. ` +
        `Move the program or its state folder to a shorter path.`,
    );
  return line;
}

export function windowsAutostart(deps: Deps, command: readonly string[] = loginCommand(deps.machine)): AutostartPort {
  const entry: Entry = {
    where: `${RUN_KEY}\\${VALUE}`,
    spell: commandLine,
    read: () => readRegistryString(deps, RUN_KEY, VALUE),
  };

  /**
   * The registry does not move with USERPROFILE, so under another home, as in a test, the value is not ours to
   * touch.
   */
  async function isUsersOwnHome(): Promise<boolean> {
    const profile = await readRegistryString(deps, "HKCU\\Volatile Environment", "USERPROFILE");
    return profile === undefined || profile.toLowerCase() === deps.machine.home.toLowerCase();
  }

  return {
    async register() {
      if (!(await isUsersOwnHome()))
        throw new Failure(
          "USERPROFILE is not the folder that this user logs in to. Use INTENTIC_HOST_HOME to move the state.",
        );
      const standing = await standingOf(entry, command);
      await changeRegistry(
        deps,
        "add",
        RUN_KEY,
        "/v",
        VALUE,
        "/t",
        "REG_SZ",
        "/d",
        runKeyCommand(deps.machine, command),
      );
      const unsaved = carriedSettings(deps.machine).map(
        ([name]) =>
          `The Run key can't set ${name}. Unless it is saved for your account, as \`setx\` does, ` +
          `the agent loses it at the next sign-in.`,
      );
      return [`The agent starts when you sign in, through ${entry.where}.`, ...replacementNotes(standing), ...unsaved];
    },
    async unregister() {
      if (!servesThisFolder(await standingOf(entry, command)) || !(await isUsersOwnHome())) return [];
      await changeRegistry(deps, "delete", RUN_KEY, "/v", VALUE);
      return [entry.where];
    },
    state: async () => stateOf(entry, await standingOf(entry, command)),
    supervisor: async () => undefined,
  };
}
