import { accessSync, constants, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../ports/failure.js";
import { type Machine, searchPath } from "../../ports/machine.js";

/** For the system's own programs. The user's PATH may hold a folder that a sandbox can write to. */
export const SYSTEM_PROGRAMS = "/usr/bin:/bin:/run/current-system/sw/bin";

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch (error) {
    // An app alias of Windows, such as the Store's pwsh.exe, exists and runs, but can't be opened.
    return codeOf(error) === "EACCES" && (error as NodeJS.ErrnoException).syscall === "stat";
  }
}

/** The full path of a program on PATH. Windows would otherwise look in the current folder first. */
export function findProgram(machine: Pick<Machine, "env" | "platform">, name: string): string | undefined {
  const file = machine.platform === "win32" && !name.endsWith(".exe") ? `${name}.exe` : name;
  return searchPath(machine)
    .map((folder) => join(folder, file))
    .find(isProgram);
}
