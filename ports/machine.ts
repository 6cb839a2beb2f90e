export type Platform = "linux" | "darwin" | "win32";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Machine {
  readonly platform: Platform;
  readonly arch: string;
  /** A human name, such as "Ubuntu 24.04.1 LTS". */
  readonly os: string;
  readonly hostname: string;
  readonly home: string;
  readonly stateDir: string;
  /** The owner's usual state folder, when this agent runs on another. It is protected just the same. */
  readonly usualStateDir?: string;
  readonly env: Environment;
  /** The files and folders that this program runs from. */
  readonly programPaths: readonly string[];
}

/** In the home folder: the browser profiles for Chromium's snap, which can't open the state folder. */
export const SNAP_PROFILES = "snap/chromium/common/intentic-host";

/** Reads a variable by the platform's rule: Windows ignores case in names. */
export function variable({ env, platform }: Pick<Machine, "env" | "platform">, name: string): string | undefined {
  if (platform !== "win32") return env[name];
  return Object.entries(env).find(([key]) => key.toUpperCase() === name.toUpperCase())?.[1];
}

/** The folders on PATH. Relative ones are left out, since they would find programs in whatever folder is current. */
export function searchPath(machine: Pick<Machine, "env" | "platform">): string[] {
  const windows = machine.platform === "win32";
  return (variable(machine, "PATH") ?? "")
    .split(windows ? ";" : ":")
    .map((folder) => (windows ? folder.replaceAll('"', "") : folder))
    .filter((folder) => (windows ? /^([a-z]:[\\/]|\\\\)/i : /^\//).test(folder));
}
