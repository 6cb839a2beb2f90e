import type { Permit } from "./permit.js";

export interface Container {
  readonly name: string;
  readonly running: boolean;
  readonly image: string;
}

export type DockerVerb = "start" | "stop" | "restart";

/** Each method rejects with a `Failure` that names the cause, or with the signal's reason. */
export interface DockerPort {
  /** The containers whose names begin with `prefix`, stopped ones included. */
  list(
    permit: Permit<"sandboxes" | "sandboxRemove" | "shell">,
    prefix: string,
    signal: AbortSignal,
  ): Promise<Container[]>;
  act(permit: Permit<"sandboxes">, verb: DockerVerb, container: string, signal: AbortSignal): Promise<void>;
  /** The end of both streams, in the order they were written. */
  logs(permit: Permit<"sandboxes" | "shell">, container: string, lines: number, signal: AbortSignal): Promise<string>;
}
