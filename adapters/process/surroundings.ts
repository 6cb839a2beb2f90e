import type { Log } from "../../ports/audit.js";
import type { Clock } from "../../ports/clock.js";
import type { Machine } from "../../ports/machine.js";
import type { ProcessRunner } from "./runner.js";

/** What every adapter that touches the machine is built from. */
export interface Surroundings {
  readonly machine: Machine;
  readonly clock: Clock;
  readonly log: Log;
  readonly runner: ProcessRunner;
}
