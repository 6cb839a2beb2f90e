import type { Clock } from "../../ports/clock.js";
import { sleep } from "../common/time.js";

const SLICE_MS = 20;
export const CHARS_PER_STEP = 100_000;

/** Awaited between the steps of a long computation. */
export type Pace = () => Promise<void>;

/** Gives other calls and the link's pings a turn every few milliseconds, and throws once the call has been ended. */
export function createPace(clock: Clock, signal: AbortSignal): Pace {
  let since = clock.elapsed();
  return async () => {
    if (clock.elapsed() - since < SLICE_MS) return;
    await sleep(clock, 0, signal);
    signal.throwIfAborted();
    since = clock.elapsed();
  };
}
