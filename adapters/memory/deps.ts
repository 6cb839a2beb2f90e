import type { Machine } from "../../ports/machine.js";
import type { ManualClock } from "./clock.js";

/** What every in-memory adapter is built from. */
export interface MemoryDeps {
  readonly machine: Machine;
  readonly clock: ManualClock;
}
