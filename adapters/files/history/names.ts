import { readdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { makeFolders } from "../../state/make-folders.js";
import { explained, ifMissing } from "../disk/failures.js";

/** Nine digits that only grow and a random ending, in base 36, so that names sort in the order of their changes. */
export const ID: RegExp = /^[0-9a-z]{12}$/;

/** A small file is looked at faster than it is handed to a thread, so this many are before other work gets a turn. */
export const FILES_PER_TURN = 200;

export const idOf = (name: string): string => name.split(".", 1)[0] ?? "";

export const namesIn = async (folder: string): Promise<string[]> =>
  (await explained(folder, readdir(folder).catch(ifMissing))) ?? [];

/** An empty file says something by its name alone, which most disks still take when they are full. */
export async function touch(file: string): Promise<void> {
  await makeFolders(dirname(file));
  await writeFile(file, "", { mode: 0o600 });
}
