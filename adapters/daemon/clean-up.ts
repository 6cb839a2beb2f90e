import type { Surroundings } from "../process/surroundings.js";
import type { Host } from "../../domain/host.js";
import type { Cancel } from "../../ports/clock.js";
import { messageOf } from "../../ports/failure.js";

/** Long enough for the first answers to go out. */
const DELAY_MS = 100;

/** Ends the commands that a killed process left running and takes up its flows. Returns what calls it off. */
export function cleanUpAfterKill(host: Host, { runner, log, clock }: Surroundings): Cancel {
  return clock.after(DELAY_MS, () => {
    Promise.all([runner.endLeftovers(), host.recover()]).catch((error: unknown) =>
      log(`Cleaning up after the last run failed: ${messageOf(error)}`),
    );
  });
}
