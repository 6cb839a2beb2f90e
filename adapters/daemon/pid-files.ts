import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** For ending an agent that no longer answers. */
export const OWN_PID_FILE = "agent.pid";
/** The stock installer stops whichever agent this names. */
export const STOCK_PID_FILE = "host.pid";

/** A full disk is no reason not to start. Ours comes first, since it tells that the other is ours too. */
export function writePidFiles(stateDir: string, forInstallers: boolean): void {
  try {
    for (const name of forInstallers ? [OWN_PID_FILE, STOCK_PID_FILE] : [OWN_PID_FILE])
      writeFileSync(join(stateDir, name), String(process.pid), { mode: 0o600 });
  } catch {
    // The control socket still stops this agent.
  }
}

/** One that another agent has taken over stays. */
export function removePidFiles(stateDir: string, pid: number): void {
  for (const file of [STOCK_PID_FILE, OWN_PID_FILE].map((name) => join(stateDir, name))) {
    try {
      if (Number(readFileSync(file, "utf8")) === pid) rmSync(file);
    } catch {
      // A stale one is harmless: nothing of ours acts on a pid without looking at its process.
    }
  }
}
