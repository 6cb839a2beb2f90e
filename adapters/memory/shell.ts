import type { Clock } from "../../ports/clock.js";
import type { PathPermit } from "../../ports/permit.js";
import type {
  CommandExit,
  CommandSpec,
  OutputStream,
  RunningCommand,
  ShellPort,
  ShellPorts,
} from "../../ports/shell.js";
import type { MemoryDeps } from "./deps.js";

/** What a program of the in-memory shell can do. Once it is ended, `read` and `sleep` never return. */
export interface MemoryProcess {
  readonly folder: string;
  print(output: string | Uint8Array, stream?: OutputStream): void;
  /** The next piece of input, or undefined at its end. */
  read(): Promise<string | undefined>;
  sleep(ms: number): Promise<void>;
}

/** Returns its exit code; nothing means 0. */
export type MemoryProgram = (process: MemoryProcess) => Promise<number | void> | number | void;

const NOT_FOUND = 127;
const TERMINATED = 143;

function launch(program: MemoryProgram, folder: string, spec: CommandSpec, clock: Clock): RunningCommand {
  const input: string[] = [];
  let inputOpen = spec.input !== "closed";
  let over = false;
  let wake: (() => void) | undefined;
  let finish!: (code: number) => void;
  const exited = new Promise<CommandExit>((resolve) => {
    finish = (code) => {
      over = true;
      resolve({ code, began: true });
    };
  });
  const process: MemoryProcess = {
    folder,
    print(output, stream = "stdout") {
      if (!over)
        spec.onOutput(
          typeof spec.input === "string" ? stream : "stdout",
          typeof output === "string" ? new TextEncoder().encode(output) : output,
        );
    },
    async read() {
      while (over || (inputOpen && input.length === 0)) await new Promise<void>((resolve) => (wake = resolve));
      return input.shift();
    },
    sleep: (ms) => new Promise((resolve) => clock.after(ms, () => over || resolve())),
  };
  void Promise.resolve(process)
    .then(program)
    .then(
      (code) => finish(code ?? 0),
      (error: unknown) => {
        process.print(`${String(error)}\n`, "stderr");
        finish(1);
      },
    );
  return {
    exited,
    write(text) {
      input.push(text);
      wake?.();
    },
    closeInput() {
      inputOpen = false;
      wake?.();
    },
    end: async () => finish(TERMINATED),
    release: () => undefined,
  };
}

/** It parses nothing: each command is the exact name of a program given to `define`. */
export class MemoryShell implements ShellPort {
  readonly name = "memory";
  readonly started: { command: string; folder: string; confined: boolean }[] = [];
  readonly #programs = new Map<string, MemoryProgram>();
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  define(command: string, program: MemoryProgram): void {
    this.#programs.set(command, program);
  }

  async start({ path, confinement }: PathPermit<"run">, spec: CommandSpec): Promise<RunningCommand> {
    spec.signal.throwIfAborted();
    this.started.push({ command: spec.command, folder: path, confined: confinement !== undefined });
    const missing: MemoryProgram = (process) => {
      process.print(`${spec.command}: command not found\n`, "stderr");
      return NOT_FOUND;
    };
    return launch(this.#programs.get(spec.command) ?? missing, path, spec, this.#clock);
  }

  async prepare(): Promise<void> {}
}

export interface MemoryShellPorts extends ShellPorts {
  readonly shell: MemoryShell;
}

export function memoryShellPorts({ clock }: MemoryDeps): MemoryShellPorts {
  return { shell: new MemoryShell(clock) };
}
