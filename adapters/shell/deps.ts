import type { Log } from "../../ports/audit.js";
import type { ConfinementPort } from "../../ports/confinement.js";
import type { Lazy } from "../../ports/lazy.js";
import type { Machine } from "../../ports/machine.js";
import type { ProcessRunner } from "../process/runner.js";

export interface ShellDeps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
  readonly log: Log;
  readonly confinement: Lazy<ConfinementPort>;
}
