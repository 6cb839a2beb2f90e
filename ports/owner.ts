import type { AuditEntry } from "./audit.js";
import type { ConfigPort, LinkConfig } from "./config.js";
import type { OwnerLimits } from "./limits.js";
import type { TransportPort } from "./transport.js";

/** Tells the owner something at once, so that it is not lost if a later step fails. */
export type Tell = (...lines: string[]) => void;

export interface LinkStore extends ConfigPort {
  exists(): boolean;
  /** The links that the stock agent dropped from the file, and that `read` gives all the same. */
  restored(): readonly LinkConfig[];
  /** Those that were lost with an earlier file. The owner may have ended them, so `read` leaves them out. */
  dropped(): readonly LinkConfig[];
  update(change: (links: readonly LinkConfig[]) => readonly LinkConfig[]): Promise<readonly LinkConfig[]>;
  /** A damaged file is set aside instead, and its new path is returned. */
  remove(): Promise<string | undefined>;
}

export interface LimitStore {
  read(): OwnerLimits;
  /**
   * No other process changes the limits until `onSaved` is done. `keepCopy` saves the file as it is, and returns the
   * copy's path.
   */
  update(
    change: (before: OwnerLimits, keepCopy: () => Promise<string>) => Promise<OwnerLimits>,
    onSaved: () => Promise<void>,
  ): Promise<OwnerLimits>;
}

/** The proxy and CA settings that are saved for each link. */
export interface NetworkPort {
  /** A transport with this terminal's settings, and a way to save them for a link once they have worked. */
  fromEnvironment(): Promise<{ transport: TransportPort; saveFor: (sandboxUrl: string) => Promise<void> }>;
  /** Brings these links' settings up to date with this terminal's. */
  refresh(sandboxUrls: readonly string[]): Promise<void>;
  keepOnly(sandboxUrls: readonly string[]): Promise<void>;
  forgetAll(): Promise<void>;
}

/** Batches of entries, oldest first. A line that can't be read is `"torn"`. */
type Batches = AsyncIterable<(AuditEntry | "torn")[]>;

export interface AuditLog {
  history(since: number, following: boolean): Batches;
  /** What is written after the history. A batch is empty when nothing came for a while. */
  follow(): Batches;
  close(): Promise<void>;
}

/** What Intentic's own agents have left on this computer. */
export interface OtherAgentsPort {
  stockPid(): Promise<number | undefined>;
  /** The path that installers use, if another program lies there. */
  stockProgram(): Promise<string | undefined>;
  /** The state folder of `intentic-machine`, if it has one. */
  newerAgent(): string | undefined;
  /** Our state folder in that agent's trash, and what it holds that the present one lacks. */
  trashedState(): Promise<{ folder: string; lostLinks: boolean; lostLimits: boolean } | undefined>;
}

/** The checks of `doctor` that touch the machine. A problem is a sentence with its fix. */
export interface DiagnosticsPort {
  probeHops(sandboxUrl: string): Promise<readonly { hop: string; ok: boolean; detail: string }[]>;
  shellProblem(withProfile: boolean): Promise<string | undefined>;
  terminalProblem(): Promise<string | undefined>;
  /** A known way out of the installed bubblewrap. */
  confinementFlaw(): Promise<string | undefined>;
  stateFolderProblem(): Promise<string | undefined>;
  fleetProblems(): Promise<{ docker?: string; ic?: string }>;
  /** Its path, or why there is none. */
  findBrowser(): string | Error;
}
