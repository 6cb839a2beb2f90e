import { posix, win32 } from "node:path";
import { Failure } from "../../ports/failure.js";
import { type Environment, type Machine, searchPath } from "../../ports/machine.js";
import { isProgram } from "../process/find-program.js";

type Where = Pick<Machine, "platform" | "home" | "env">;

export function findIc(machine: Where, exists: (path: string) => boolean = isProgram): string {
  const windows = machine.platform === "win32";
  const [paths, file] = windows ? [win32, "ic.exe"] : [posix, "ic"];
  const fixed = [paths.join(machine.home, ".intentic", "ic", "bin", file), ...(windows ? [] : ["/usr/local/bin/ic"])];
  const folders = searchPath(machine);
  const found = [...fixed, ...folders.map((folder) => paths.join(folder, file))].find((path) => exists(path));
  if (found !== undefined) return found;
  throw new Failure(
    `Intentic's ic program was not found. Looked for an executable file at ${fixed.join(", ")} and on PATH ` +
      `(${folders.join(paths.delimiter)}). Install ic at the first of these places.`,
  );
}

/**
 * The environment for `docker`, and for `ic`, which runs it.
 * launchd's PATH leaves out where Docker installs itself.
 */
export function fleetEnvironment({ platform, home, env }: Where): Environment {
  if (platform !== "darwin") return env;
  const folders = [
    ...searchPath({ platform, env }),
    "/usr/local/bin",
    "/opt/homebrew/bin",
    posix.join(home, ".docker/bin"),
  ];
  return { ...env, PATH: [...new Set(folders)].join(":") };
}
