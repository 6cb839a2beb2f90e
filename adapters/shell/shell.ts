import { lazy } from "../../ports/lazy.js";
import type { ShellPort } from "../../ports/shell.js";
import type { ShellDeps } from "./deps.js";
import { findLoginShell } from "./login-shell.js";

/** The owner's login shell. All but its name is loaded by the first command. */
export function createShell(deps: ShellDeps): ShellPort {
  const shell = findLoginShell(deps.machine);
  const load = lazy(async () => new (await import("./commands.js")).Commands(deps, shell));
  return {
    name: shell.file,
    start: async (folder, spec) => (await load()).start(folder, spec),
    prepare: async (folder, until) => (await load()).prepare(folder, until),
    unattended: () => deps.runner.unattended(),
    resumeNetwork: async (link, access) => (await deps.confinement()).resumeNetwork?.(link, access),
  };
}
