import { randomBytes } from "node:crypto";
import { stat } from "node:fs/promises";
import { uptime } from "node:os";
import { isRunning } from "../../state/file-lock.js";

/**
 * Far beyond any call's deadline, for a mark whose pid has been reused.
 * A call can still be this old after the computer slept.
 */
const ABANDONED_S = 3600;

const inUse = new Set<string>();

/** Names a piece of work by its process and the computer's uptime, which no change of the clock moves. */
export function takeMark(): string {
  const mark = `${process.pid}-${randomBytes(6).toString("hex")}-${Math.floor(uptime())}`;
  inUse.add(mark);
  return mark;
}

export const releaseMark = (mark: string): void => void inUse.delete(mark);

export async function withMark<T>(use: (mark: string) => Promise<T>): Promise<T> {
  const mark = takeMark();
  try {
    return await use(mark);
  } finally {
    releaseMark(mark);
  }
}

/** Whether the work with this mark will never be finished. `note` dates a mark that has no uptime. */
export async function isAbandoned(mark: string, note: string): Promise<boolean> {
  if (inUse.has(mark)) return false;
  const [pid, , began] = mark.split("-").map(Number);
  if (pid === process.pid || !isRunning(pid ?? Number.NaN)) return true;
  const age = began === undefined ? (Date.now() - (await stat(note)).mtimeMs) / 1000 : uptime() - began;
  // A mark from the future was made before the computer restarted.
  return age >= ABANDONED_S || (began !== undefined && age < -1);
}
