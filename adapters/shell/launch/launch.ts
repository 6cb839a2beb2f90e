import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { Failure } from "../../../ports/failure.js";
import type { Environment } from "../../../ports/machine.js";
import type { OutputStream, RunningCommand, TerminalSize } from "../../../ports/shell.js";
import type { Exit } from "../../process/runner.js";

export interface LaunchSpec {
  /** The program and its arguments. */
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Environment;
  readonly onOutput: (stream: OutputStream, bytes: Buffer) => void;
}

export interface ShellProcess extends Omit<RunningCommand, "exited"> {
  readonly exited: Promise<number>;
}

/** A shell that is running its profile, or waiting for its one script. */
export interface Launched extends ShellProcess {
  send(script: string): void;
  /** Whether the shell has answered on the script's own descriptor, where it has one. */
  acknowledged?(): boolean;
}

export const TERMINAL_NAME = "xterm-256color";

export interface TerminalChild {
  readonly pid: number;
  /** The exit code, once the last output has been delivered. */
  readonly exited: Promise<number>;
  /** Our end of the terminal, if the library left it open for later children to inherit. */
  readonly inheritable?: number;
  /** Throws a `Failure` when too much earlier input is still unread. */
  write(text: string): void;
}

export type OpenTerminal = (spec: LaunchSpec, size: TerminalSize) => TerminalChild;

export const STREAMS: readonly OutputStream[] = ["stdout", "stderr"];

const MAX_UNREAD_INPUT_BYTES = 8 * 1024 * 1024;

export function exitCodeOf({ code, signal }: Exit): number {
  return code ?? 128 + (constants.signals[signal as NodeJS.Signals] ?? 0);
}

const LARGE_CHUNK_BYTES = 16 * 1024;

/**
 * Lends each chunk to `read`. Bun collects garbage late enough for a flood to pile up, so there a chunk is freed at
 * once.
 */
export function lendChunks(stream: Readable | null, read: (chunk: Buffer) => void): Readable | undefined {
  return stream?.on("data", (chunk: Buffer) => {
    read(chunk);
    const ownsItsMemory = chunk.length >= LARGE_CHUNK_BYTES && chunk.length === chunk.buffer.byteLength;
    if (ownsItsMemory && process.versions["bun"])
      (chunk.buffer as { transfer?(length: number): unknown }).transfer?.(0);
  });
}

export function refuseBacklog(unreadBytes: number): void {
  if (unreadBytes > MAX_UNREAD_INPUT_BYTES)
    throw new Failure("It is not reading its input, and 8 MiB are already waiting, so nothing was written.");
}

export function pipeInput(stdin: Writable | null): Pick<Launched, "write" | "closeInput"> {
  return {
    write(text) {
      if (!stdin?.writable) throw new Failure("Its input is closed, so nothing was written.");
      refuseBacklog(stdin.writableLength);
      stdin.write(text);
    },
    closeInput: () => void stdin?.end(),
  };
}
