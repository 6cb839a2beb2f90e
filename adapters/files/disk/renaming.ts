import { linkSync, lstatSync, renameSync, unlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../../../ports/failure.js";
import { fileFailure } from "./failures.js";
import type { Spot } from "./pinned.js";
import { stampOf } from "./reading.js";

const WINDOWS_ATTEMPTS = 10;

/**
 * Runs a check and the step that depends on it with nothing in between. Windows refuses the step while
 * a reader or a virus scanner has the file open, so there both are repeated.
 */
export async function atOnce(step: () => void): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return step();
    } catch (error) {
      if (
        process.platform !== "win32" ||
        attempt === WINDOWS_ATTEMPTS ||
        !["EPERM", "EBUSY", "EACCES"].includes(codeOf(error) ?? "")
      )
        throw error;
      await sleep(attempt * 30);
    }
  }
}

export function requireStamp(spot: Spot, stamp: string): void {
  const stats = lstatSync(spot.route, { throwIfNoEntry: false });
  if (!stats || stampOf(stats) !== stamp) throw fileFailure("changed", spot.path);
}

export function requireVacant(spot: Spot): void {
  if (lstatSync(spot.route, { throwIfNoEntry: false })) throw fileFailure("EEXIST", spot.path);
}

function linked(from: Spot, to: Spot): boolean {
  try {
    linkSync(from.route, to.route);
    return true;
  } catch {
    return false;
  }
}

/**
 * A rename that replaces nothing. A hard link fails by itself when the name is taken;
 * folders, and disks without links, rely on a look first.
 */
export function renameNew(from: Spot, to: Spot): Promise<void> {
  return atOnce(() => {
    if (!lstatSync(from.route).isFile() || !linked(from, to)) {
      requireVacant(to);
      return renameSync(from.route, to.route);
    }
    try {
      unlinkSync(from.route);
    } catch (error) {
      if (codeOf(error) === "ENOENT") return;
      unlinkSync(to.route);
      throw error;
    }
  });
}
