import { constants } from "node:os";
import type { Log } from "../../ports/audit.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/**
 * Resolves with the exit code once a signal or a crash asks this process to stop: 128 + the signal, so that a
 * supervisor restarts it.
 */
export function whenInterrupted(log: Log): Promise<number> {
  const describe = (error: unknown): string =>
    error instanceof Error ? (error.stack ?? error.message) : String(error);
  process.on("unhandledRejection", (error) => log(`Unexpected error: ${describe(error)}`));
  return new Promise((resolve) => {
    process.on("uncaughtException", (error) => {
      log(`Stopping after an unexpected error: ${describe(error)}`);
      resolve(1);
    });
    for (const signal of SIGNALS) {
      process.on(signal, () => {
        log(`Stopping on ${signal}.`);
        resolve(128 + constants.signals[signal]);
      });
    }
  });
}
