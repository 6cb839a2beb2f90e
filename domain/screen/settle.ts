import type { ToolCall } from "../calls/tool.js";
import { sleep } from "../common/time.js";

/** For the app to start on what the input asked. */
export const SETTLE_MS = 300;
const BETWEEN_LOOKS_MS = 100;
const PATIENCE_MS = 2000;

/** Looks until two looks in a row agree, or for 2 s. What has no fingerprint is looked at once. */
export async function whenSettled<T>(
  { ports: { clock }, signal }: ToolCall,
  look: () => Promise<T>,
  fingerprint: (seen: T) => string | undefined,
): Promise<{ seen: T; isMoving: boolean }> {
  const giveUpAt = clock.elapsed() + PATIENCE_MS;
  for (let last: string | undefined; ; await sleep(clock, BETWEEN_LOOKS_MS, signal)) {
    signal.throwIfAborted();
    const seen = await look();
    const print = fingerprint(seen);
    if (print === undefined || print === last) return { seen, isMoving: false };
    if (clock.elapsed() >= giveUpAt) return { seen, isMoving: last !== undefined };
    last = print;
  }
}
