import type { Host } from "../../domain/host.js";
import type { Cancel, Clock } from "../../ports/clock.js";
import { messageOf } from "../../ports/failure.js";
import type { ProcessRunner } from "../process/runner.js";
import type { Log } from "../../ports/audit.js";

interface Deps {
  readonly runner: ProcessRunner;
  readonly log: Log;
  readonly clock: Clock;
}

/** Long enough for the first answers to go out. */
const DELAY_MS = 100;

/** Ends the commands that a killed process left running and takes up its flows. Returns what calls it off. */
export function cleanUpAfterKill(host: Host, { runner, log, clock }: Deps): Cancel {
  return clock.after(DELAY_MS, () => {
    Promise.all([runner.endLeftovers(), host.recover()]).catch((error: unknown) =>
      log(`Cleaning up after the last run failed: ${messageOf(error)}`),
    );
  });
}
