import { randomBytes } from "node:crypto";
import { readdir, rename, rm, rmdir, stat, writeFile } from "node:fs/promises";
import { uptime } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";
import { birthOf } from "../process/identity.js";
import { makeFolders } from "./make-folders.js";

const WAIT_MS = 30_000;
const RELEASE_RETRY_MS = 1000;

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

/** A live holder keeps its lock however long it takes: it may only be suspended. */
async function isGone(lock: string, holder: string): Promise<boolean> {
  const [pid, , marked] = holder.split("-");
  if (!isRunning(Number(pid))) return true;
  const birth = birthOf(Number(pid));
  if (marked && birth) return birth !== marked;
  return (await stat(join(lock, holder))).mtimeMs < Date.now() - uptime() * 1000;
}

async function breakIfStale(lock: string): Promise<void> {
  const [holder] = await readdir(lock);
  if (holder === undefined || (await isGone(lock, holder))) await release(lock, holder);
}

/** Nobody else frees a live process's lock, so a release that the disk refuses is tried until it works. */
function releaseInTheEnd(lock: string, holder: string): Promise<void> {
  return release(lock, holder).catch(
    () => void setTimeout(() => void releaseInTheEnd(lock, holder), RELEASE_RETRY_MS).unref(),
  );
}

/**
 * Runs a short task while no other process does. The lock is a folder that is renamed into place with its holder's
 * mark inside.
 */
export async function withLock<T>(lock: string, task: () => Promise<T>, waitMs: number = WAIT_MS): Promise<T> {
  const holder = `${process.pid}-${randomBytes(6).toString("hex")}-${birthOf(process.pid) ?? ""}`;
  const draft = `${lock}.${holder}.tmp`;
  const deadline = performance.now() + waitMs;
  let overdue = 0;
  try {
    await makeFolders(draft);
    for (;;) {
      await writeFile(join(draft, holder), "");
      try {
        await rename(draft, lock);
        break;
      } catch (error) {
        if (!["ENOTEMPTY", "EEXIST", "EPERM", "EACCES"].includes(codeOf(error) ?? "")) throw error;
        if (performance.now() > deadline) {
          const [other] = await readdir(lock).catch(() => []);
          if (other === undefined && overdue++ > 0) throw error;
          if (other !== undefined)
            throw new Error(
              `process ${Number.parseInt(other)} has held it for over ${waitMs / 1000} s. ` +
                "Resume or end that process, or delete the lock if it is no intentic-host",
              { cause: error },
            );
        }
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
    await releaseInTheEnd(lock, holder);
  }
}
