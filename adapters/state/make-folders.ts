import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf } from "../../ports/failure.js";

/** Makes a private folder and its parents. Node's recursive `mkdir` reports a full or read-only disk as ENOENT. */
export async function makeFolders(path: string): Promise<void> {
  try {
    await mkdir(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || dirname(path) === path) throw error;
    await makeFolders(dirname(path));
    await mkdir(path, { mode: 0o700 });
  }
}
