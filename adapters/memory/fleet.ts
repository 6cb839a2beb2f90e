import type { Clock } from "../../ports/clock.js";
import type { Container, DockerPort, DockerVerb } from "../../ports/docker.js";
import { Failure } from "../../ports/failure.js";
import type { OpenedFlow } from "../../ports/flow-book.js";
import type { FleetPorts, IcPort } from "../../ports/ic.js";
import type { Permit } from "../../ports/permit.js";
import { MemoryFlowBook } from "./flow-book.js";
import type { MemoryDeps } from "./deps.js";

interface MemoryContainer {
  running: boolean;
  readonly image: string;
  readonly log: readonly string[];
}

export class MemoryDocker implements DockerPort {
  readonly containers = new Map<string, MemoryContainer>();
  /** Such as `stop intentic-sandbox-web`, in the order they took effect. */
  readonly actions: string[] = [];
  /** Runs before each action, which it can delay, or fail by throwing. */
  beforeAction: ((action: string) => unknown) | undefined;

  add(name: string, { running = true, image = "sandbox:1", log = [] }: Partial<MemoryContainer> = {}): void {
    this.containers.set(name, { running, image, log });
  }

  async list(_permit: Permit, prefix: string, signal: AbortSignal): Promise<Container[]> {
    signal.throwIfAborted();
    return [...this.containers]
      .filter(([name]) => name.startsWith(prefix))
      .map(([name, { running, image }]) => ({ name, running, image }));
  }

  async act(_permit: Permit, verb: DockerVerb, name: string, signal: AbortSignal): Promise<void> {
    const container = this.#find(name, signal);
    await Promise.race([
      this.beforeAction?.(`${verb} ${name}`),
      new Promise((resolve) => signal.addEventListener("abort", resolve)),
    ]);
    signal.throwIfAborted();
    container.running = verb !== "stop";
    this.actions.push(`${verb} ${name}`);
  }

  async logs(_permit: Permit, name: string, lines: number, signal: AbortSignal): Promise<string> {
    return this.#find(name, signal)
      .log.slice(-lines)
      .map((line) => `${line}\n`)
      .join("");
  }

  #find(name: string, signal: AbortSignal): MemoryContainer {
    signal.throwIfAborted();
    const container = this.containers.get(name);
    if (!container) throw new Failure(`No such container: ${name}`);
    return container;
  }
}

/** A started `ic`, which does nothing until it is told to. */
export interface MemoryIcRun {
  readonly args: readonly string[];
  print(output: string | Uint8Array): void;
  exit(code: number): void;
}

export class MemoryIc implements IcPort {
  readonly runs: MemoryIcRun[] = [];
  installed = true;
  /** Called with each run as it starts. */
  onStart: ((run: MemoryIcRun) => void) | undefined;
  readonly #book: MemoryFlowBook;
  readonly #clock: Clock;

  constructor(book: MemoryFlowBook, clock: Clock) {
    this.#book = book;
    this.#clock = clock;
  }

  async start(_permit: Permit, { id }: OpenedFlow, args: readonly string[], deadlineMs: number): Promise<void> {
    const flow = this.#book.flowOf(id);
    if (!flow) throw new TypeError("The flow is from another book.");
    if (!this.installed) throw new Failure("Intentic's ic program was not found.");
    this.#clock.after(deadlineMs, () => flow.finish({ kind: "deadline" }));
    const run: MemoryIcRun = {
      args,
      print: (output) => flow.write(output),
      exit: (code) => flow.finish({ kind: "exit", code }),
    };
    this.runs.push(run);
    this.onStart?.(run);
  }
}

export interface MemoryFleetPorts extends FleetPorts {
  /** The adapters behind the lazy ports, for setting a scene. */
  readonly fleet: { readonly docker: MemoryDocker; readonly ic: MemoryIc };
}

export function memoryFleetPorts({ clock }: MemoryDeps): MemoryFleetPorts {
  const book = new MemoryFlowBook(clock);
  const fleet = { docker: new MemoryDocker(), ic: new MemoryIc(book, clock) };
  return { fleet, docker: async () => fleet.docker, ic: async () => fleet.ic, flowBook: async () => book };
}
