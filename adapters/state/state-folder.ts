import { chmod } from "node:fs/promises";
import { Failure, messageOf } from "../../ports/failure.js";
import { makeFolders } from "./make-folders.js";

export const closeByMode = (folder: string): Promise<void> => chmod(folder, 0o700);

/** Makes the state folder if it is missing, and closes it to other users. */
export async function secureStateFolder(stateDir: string, close: (folder: string) => Promise<void>): Promise<void> {
  try {
    await makeFolders(stateDir);
    await close(stateDir);
  } catch (error) {
    throw new Failure(`The state folder ${stateDir} can't be used: ${messageOf(error)}.`);
  }
}
