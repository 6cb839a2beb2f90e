import { lazy } from "../../ports/lazy.js";
import type { ShellPort } from "../../ports/shell.js";
import type { Surroundings } from "../process/surroundings.js";
import { findLoginShell } from "./login-shell.js";

/** The owner's login shell. All but its name is loaded by the first command. */
export function createShell(around: Surroundings): ShellPort {
  const shell = findLoginShell(around.machine);
  const load = lazy(async () => new (await import("./commands.js")).Commands(around, shell));
  return {
    name: shell.file,
    start: async (folder, spec) => (await load()).start(folder, spec),
    prepare: async (folder, until) => (await load()).prepare(folder, until),
  };
}
