import { win32 } from "node:path";
import { type Machine, variable } from "../../ports/machine.js";
import { findProgram, isProgram } from "./find-program.js";

type Place = Pick<Machine, "env" | "platform">;

/** A program that is part of Windows, by its full path: a bare name would be looked for in the current folder first. */
export function systemProgram(machine: Place, ...names: string[]): string {
  return win32.join(variable(machine, "SystemRoot") ?? "C:\\Windows", "System32", ...names);
}

/** PowerShell 7 if it is installed, otherwise the 5.1 that every Windows has. */
export function findPowerShell(machine: Place): string {
  const installed = win32.join(variable(machine, "ProgramFiles") ?? "C:\\Program Files", "PowerShell", "7", "pwsh.exe");
  return (
    findProgram(machine, "pwsh") ??
    (isProgram(installed) ? installed : systemProgram(machine, "WindowsPowerShell", "v1.0", "powershell.exe"))
  );
}

/** Whether it is 5.1, which is part of Windows. */
export const isWindowsPowerShell = (file: string): boolean => /powershell\.exe$/i.test(file);

/** The environment for a PowerShell. 5.1 fails to load its own modules from a module path inherited from 7. */
export function powerShellEnvironment({ env }: Place, file: string): Machine["env"] {
  if (!isWindowsPowerShell(file)) return env;
  const withoutSeven = (folders = ""): string =>
    folders
      .split(";")
      .filter(
        (folder) => !/[\\/](PowerShell|Microsoft\.PowerShell[^\\/]*)[\\/]([^\\/]+[\\/])?Modules[\\/]?$/i.test(folder),
      )
      .join(";");
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => [
      name,
      name.toUpperCase() === "PSMODULEPATH" ? withoutSeven(value) || undefined : value,
    ]),
  );
}

/** A literal string. PowerShell also takes typographic quotes for quotes. */
export function powerShellQuote(text: string): string {
  return `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
}
