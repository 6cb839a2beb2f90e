import { chmod, mkdir } from "node:fs/promises";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Surroundings } from "../process/surroundings.js";

/** Makes the state folder if it is missing, and closes it to other users. */
export async function secureStateFolder(around: Surroundings): Promise<void> {
  const { platform, stateDir } = around.machine;
  try {
    await mkdir(stateDir, { recursive: true, mode: 0o700 });
    if (platform === "win32") await (await import("./windows-private-folder.js")).closeToOthers(around, stateDir);
    else await chmod(stateDir, 0o700);
  } catch (error) {
    throw new Failure(`The state folder ${stateDir} can't be used: ${messageOf(error)}.`);
  }
}
