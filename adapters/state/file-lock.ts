import { randomBytes } from "node:crypto";
import { mkdir, readdir, rename, rm, rmdir, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";

const WAIT_MS = 30_000;
/** A holder's pid may have been reused, so a lock this old is broken whoever seems to hold it. */
const STALE_MS = 20_000;

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** Removes one holder's mark by name, then the folder only if empty, so it can never remove a newer lock. */
async function release(lock: string, holder: string | undefined): Promise<void> {
  if (holder !== undefined) await rm(join(lock, holder), { force: true });
  await rmdir(lock).catch(() => undefined);
}

async function breakIfStale(lock: string): Promise<void> {
  const [holder] = await readdir(lock);
  if (
    holder === undefined ||
    !isRunning(Number.parseInt(holder)) ||
    Math.abs(Date.now() - (await stat(join(lock, holder))).mtimeMs) > STALE_MS
  ) {
    await release(lock, holder);
  }
}

/**
 * Runs a short task while no other process does. The lock is a folder that is renamed into place with its holder's
 * mark inside.
 */
export async function withLock<T>(lock: string, task: () => Promise<T>): Promise<T> {
  const holder = `${process.pid}-${randomBytes(6).toString("hex")}`;
  const draft = `${lock}.${holder}.tmp`;
  const deadline = performance.now() + WAIT_MS;
  try {
    await mkdir(draft, { recursive: true, mode: 0o700 });
    for (;;) {
      await writeFile(join(draft, holder), "");
      try {
        await rename(draft, lock);
        break;
      } catch (error) {
        if (!["ENOTEMPTY", "EEXIST", "EPERM", "EACCES"].includes(codeOf(error) ?? "")) throw error;
        if (performance.now() > deadline)
          throw new Error(`another intentic-host has held it for ${WAIT_MS / 1000} s`, { cause: error });
      }
      await breakIfStale(lock).catch(() => undefined);
      await sleep(5 + Math.random() * 20);
    }
  } catch (error) {
    await rm(draft, { recursive: true, force: true }).catch(() => undefined);
    throw new Failure(`The lock ${lock} can't be taken: ${messageOf(error)}.`);
  }
  try {
    return await task();
  } finally {
    // The task's result stands even if this fails. The lock then goes stale, and is broken.
    await release(lock, holder).catch(() => undefined);
  }
}
