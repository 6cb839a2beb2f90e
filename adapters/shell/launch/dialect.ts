/** Where a shell's one script comes from. It is never an argument, which `ps` would show and the system would limit. */
export type ScriptSource = "descriptor" | "stdin" | { readonly file: string };

/** The descriptor that carries the script on POSIX. Profiles tend to use 3, 4 and 9 for themselves. */
export const SCRIPT_FD = 7;

export interface Boot {
  readonly source: ScriptSource;
  /** Folders to add to the end of the profile's PATH. */
  readonly path: readonly string[];
  readonly input: "closed" | "pipe" | "terminal";
  /** It reads no profile, since its script brings a snapshot of one. */
  readonly bare?: boolean;
  /** It is started ahead, so it has time to warm up. */
  readonly spare?: boolean;
}

export interface Script {
  readonly command: string;
  readonly folder: string;
  /** Shell text to run first. */
  readonly preamble?: string | undefined;
  /** Printed between two record separators, on both streams, just before the command. A terminal has none. */
  readonly marker: string | undefined;
}

/** How to talk to one family of shells. */
export interface Dialect {
  /**
   * The shell may print the marker again with its exit code. Otherwise a second marker only means that the profile
   * joined the streams.
   */
  readonly announcesEnd: boolean;
  /** Arguments for a login shell that runs its profile, then waits for one script. */
  args(boot: Boot): string[];
  script(script: Script): string;
}
