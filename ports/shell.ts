import { Failure, Refused } from "./failure.js";
import type { NetworkAccess, PathPermit } from "./permit.js";
import type { CommandTree, UnattendedTree } from "./running.js";

/** The command must be confined, and can't be. Its message says what the owner can do. */
export class Unconfinable extends Refused {}

/** The folder that the command should start in does not exist, or is a file. */
export class NoSuchFolder extends Failure {}

export type OutputStream = "stdout" | "stderr";

export interface TerminalSize {
  readonly columns: number;
  readonly rows: number;
}

export interface CommandSpec {
  readonly command: string;
  /** Stdin: closed, open for `write`, or a terminal, whose output all counts as stdout. */
  readonly input: "closed" | "pipe" | TerminalSize;
  /** Stops a start that is still on its way. It does not end a command that has started. */
  readonly signal: AbortSignal;
  /** The bytes are only lent, and may end in the middle of a character. */
  onOutput(stream: OutputStream, bytes: Uint8Array): void;
}

export interface CommandExit {
  /** 128 plus the signal's number, if a signal ended it. */
  readonly code: number;
  /** False when the shell never got past the login profile. The output is then the profile's. */
  readonly began: boolean;
}

export interface RunningCommand {
  /** Resolves once the shell has exited and its output has been delivered. Background children are not waited for. */
  readonly exited: Promise<CommandExit>;
  /** Throws a `Failure` when too much earlier input is still unread. */
  write(text: string): void;
  closeInput(): void;
  /** Hints on what held it back, such as its confinement, since this was last asked. Never rejects. */
  notes?(): Promise<readonly string[]>;
  /** Ends the command and all that it started, also after `exited`. */
  end(): Promise<void>;
  /** After `exited`: discards the output of what still runs. It is the user's or, with `keepTree`, stays `tree`. */
  release(keepTree?: boolean): void;
  /** Missing where processes can't be found once their parent has gone. */
  readonly tree?: CommandTree;
}

export interface ShellPort {
  /** The shell's path or name, as `describe` shows it. */
  readonly name: string;
  /** Starts a command in the permit's folder, under its confinement. Rejects with a `Failure`. */
  start(folder: PathPermit<"run">, spec: CommandSpec): Promise<RunningCommand>;
  /**
   * Gets a shell ready for the next command. Resolves once it has been used, or is gone after `until` fired.
   * Never rejects.
   */
  prepare(folder: PathPermit<"run">, until: AbortSignal): Promise<void>;
  /** The trees that still run after the process that started them has gone. Never rejects. */
  unattended?(): Promise<readonly UnattendedTree[]>;
  /** Gives those of a link their limited network back. Rejects with a `Failure`. */
  resumeNetwork?(link: string, access: NetworkAccess): Promise<void>;
}

export interface ShellPorts {
  readonly shell: ShellPort;
}
