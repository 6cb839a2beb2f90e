import type { DockerPort } from "./docker.js";
import type { FlowBook, OpenedFlow } from "./flow-book.js";
import type { Lazy } from "./lazy.js";
import type { Permit } from "./permit.js";

export interface IcPort {
  /**
   * Starts `ic` beyond this process's life. It prints into the flow and ends it.
   * Rejects with a `Failure` if nothing was started.
   */
  start(
    permit: Permit<"sandboxes" | "sandboxRemove">,
    flow: OpenedFlow,
    args: readonly string[],
    deadlineMs: number,
  ): Promise<void>;
}

export interface FleetPorts {
  readonly docker: Lazy<DockerPort>;
  readonly ic: Lazy<IcPort>;
  readonly flowBook: Lazy<FlowBook>;
}
