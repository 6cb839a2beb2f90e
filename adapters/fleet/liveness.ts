import { readFileSync, statSync } from "node:fs";
import { uptime } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isRunning } from "../state/file-lock.js";
import { FLOW_FILES, PULSE_MS } from "./flow-files.js";

const PULSE_STALE_MS = 30 * PULSE_MS;
const SECOND_LOOK_MS = 4 * PULSE_MS;
/** Longer than any flow may take. */
const TRUST_IC_PID_MS = 65 * 60_000;

function readOrNothing(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

function pidIn(folder: string, name: string): number | undefined {
  const pid = Number(readOrNothing(join(folder, name)));
  return Number.isInteger(pid) && pid > 0 ? pid : undefined;
}

/** A zombie still answers to its pid, and in a container nothing may ever reap it. */
function isAlive(pid: number | undefined): boolean {
  return pid !== undefined && isRunning(pid) && !/\) Z [^)]*$/.test(readOrNothing(`/proc/${pid}/stat`));
}

export function openerIsThere(folder: string): boolean {
  return isAlive(pidIn(folder, FLOW_FILES.openerPid));
}

/**
 * A pid may have been reused, so it counts only if the flow's ticket was touched lately.
 * After the computer has slept every ticket looks old, so it is checked twice.
 */
async function hasPulse(folder: string): Promise<boolean> {
  const lastPulse = (): number => statSync(join(folder, FLOW_FILES.ticket), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const first = lastPulse();
  if (Math.abs(Date.now() - first) < PULSE_STALE_MS) return true;
  await sleep(SECOND_LOOK_MS);
  return lastPulse() !== first;
}

/** Whether anything is still at work on a flow. No process is ever signalled on the strength of a pid in a file. */
export async function isAttended(folder: string, startedAt: number): Promise<boolean> {
  // A suspended keeper has no pulse, but its command line names its flow.
  const keeper = pidIn(folder, FLOW_FILES.keeperPid);
  if (keeper !== undefined && readOrNothing(`/proc/${keeper}/cmdline`).includes(basename(folder))) return true;
  if (isAlive(keeper ?? pidIn(folder, FLOW_FILES.openerPid)) && (await hasPulse(folder))) return true;
  // `ic` outlives a keeper that was killed, and its sandbox is busy for as long.
  const age = Date.now() - startedAt;
  return age < Math.min(TRUST_IC_PID_MS, uptime() * 1000) && isAlive(pidIn(folder, FLOW_FILES.icPid));
}
