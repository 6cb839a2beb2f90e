import type { Environment } from "./machine.js";
import type { Confinement } from "./permit.js";

/** What a shell needs in order to start, besides the system's own files. */
export interface ShellNeeds {
  readonly file: string;
  /** The folders that its profile puts on PATH. Only profile files that pass `mayRead` are consulted. */
  profilePath(mayRead: (file: string) => boolean): readonly string[];
}

export interface EnclosureRequest {
  /** From the command's permit. */
  readonly confinement: Confinement;
  readonly cwd: string;
  readonly shell: ShellNeeds;
  readonly terminal: boolean;
  readonly signal: AbortSignal;
}

/** What a shell runs inside: a confinement, or nothing. */
export interface Enclosure {
  /** Goes before the shell's own program and arguments. */
  readonly argv: readonly string[];
  readonly env: Environment;
  /** Equal for two enclosures that show the same things. */
  readonly key: string;
}

export interface ConfinementPort {
  /** How to start a shell that sees only what the confinement shows. Rejects with `Unconfinable`. */
  enclose(request: EnclosureRequest): Promise<Enclosure>;
  /** Why confined commands would be refused on this computer, with the fix. */
  problem(): Promise<string | undefined>;
}
