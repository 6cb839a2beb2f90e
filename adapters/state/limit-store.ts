import { cp } from "node:fs/promises";
import type { LimitStore } from "../../ports/owner.js";
import { withLock } from "./file-lock.js";
import { limitsPath, readLimits, writeLimits } from "./limits-file.js";

/** The owner is waiting, and what narrows holds already. */
const LOCK_WAIT_MS = 5000;

export function createLimitStore(stateDir: string): LimitStore {
  const file = limitsPath(stateDir);
  const keepCopy = async (): Promise<string> => {
    const kept = `${file}.damaged-${Date.now()}`;
    await cp(file, kept, { verbatimSymlinks: true });
    return kept;
  };
  return {
    read: () => readLimits(stateDir),
    update: (change, onSaved) =>
      withLock(
        `${file}.lock`,
        async () => {
          const after = await change(readLimits(stateDir), keepCopy);
          await writeLimits(stateDir, after);
          await onSaved();
          return after;
        },
        LOCK_WAIT_MS,
      ),
  };
}
