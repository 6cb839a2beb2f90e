import type { Environment } from "./machine.js";
import type { Confinement, NetworkAccess } from "./permit.js";

/** What a shell needs in order to start, besides the system's own files. */
export interface ShellNeeds {
  readonly file: string;
  /** The folders that its profile puts on PATH. Only profile files that pass `mayRead` are consulted. */
  profilePath(mayRead: (file: string) => boolean): readonly string[];
}

export interface EnclosureRequest {
  /** From the command's permit, like `confinement`. */
  readonly link: string;
  readonly confinement: Confinement;
  readonly cwd: string;
  readonly shell: ShellNeeds;
  readonly terminal: boolean;
  /** It is only for running the owner's profile, which is kept from what commands have written. */
  readonly forProfile?: boolean;
  /** Folders of the program's own, such as a browser's profile, to be writable inside at `path`. */
  readonly lent?: readonly { readonly source: string; readonly path: string }[];
  readonly signal: AbortSignal;
}

/** What is done outside a confinement for one command that runs inside it. */
export interface Attendant {
  /** Brings its work up to date, and gives what the answer should say that it has not said yet. Never rejects. */
  notes(): Promise<readonly string[]>;
  /** The command has ended. `notes` may still be called. */
  close?(): void;
}

/** What a shell runs inside: a confinement, or nothing. */
export interface Enclosure {
  /** Goes before the shell's own program and arguments. */
  readonly argv: readonly string[];
  readonly env: Environment;
  /** Equal for two enclosures that show the same things. */
  readonly key: string;
  /** Each is called once, as a command starts. */
  readonly attendants?: readonly (() => Attendant)[];
}

export interface ConfinementPort {
  /** How to start a shell that sees only what the confinement shows. Rejects with `Unconfinable`. */
  enclose(request: EnclosureRequest): Promise<Enclosure>;
  /** Serves the limited network in which an earlier agent left processes. Rejects with a `Failure`. */
  resumeNetwork?(link: string, access: NetworkAccess): Promise<void>;
  /** Why confined commands would be refused on this computer, with the fix. `network` says that it is limited. */
  problem(needs?: { readonly network: boolean }): Promise<string | undefined>;
}

/** For one link's private home and /tmp together. */
export const CACHE_CAP_BYTES: number = 10 * 1024 ** 3;

/** What confined commands have left in their links' private folders. */
export interface CachesPort {
  list(): Promise<{ readonly link: string; readonly bytes: number; clear(): Promise<void> }[]>;
}
