import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path/posix";
import { codeOf } from "../../ports/failure.js";
import { Unconfinable } from "../../ports/shell.js";
import { statsOf } from "./links.js";

const MAX_HIDDEN_SEARCH_MS = 20_000;
const FOLDERS_AT_ONCE = 16;

/** Undefined for a folder that exists but can't be listed. */
function entriesOf(folder: string): Promise<Dirent[] | undefined> {
  return readdir(folder, { withFileTypes: true }).catch((error: unknown) =>
    ["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "") ? [] : undefined,
  );
}

/**
 * The topmost hidden entries below the folders. A folder that can't be listed counts, since its owner could open it
 * up later.
 */
export async function findHidden(
  folders: readonly string[],
  isHidden: (path: string) => boolean,
  skip: (folder: string) => boolean,
  signal: AbortSignal,
): Promise<string[]> {
  const deadline = performance.now() + MAX_HIDDEN_SEARCH_MS;
  const found: string[] = [];
  const pending = [...folders];
  const search = async (folder: string): Promise<void> => {
    const entries = await entriesOf(folder);
    if (!entries) found.push(folder);
    for (const entry of entries ?? []) {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink() || skip(path)) continue;
      const hidden = isHidden(path);
      if ((hidden || entry.isDirectory()) && entry.name.includes("\ufffd") && !statsOf(path)) {
        throw new Unconfinable(
          `A name in ${folder} is not valid UTF-8, so hidden files there can't be covered. The owner can rename it.`,
        );
      }
      if (hidden) found.push(path);
      else if (entry.isDirectory()) pending.push(path);
    }
  };
  while (pending.length > 0) {
    signal.throwIfAborted();
    if (performance.now() > deadline) {
      throw new Unconfinable(
        `The allowed folders could not be searched for hidden files in ${MAX_HIDDEN_SEARCH_MS / 1000} s. ` +
          `The owner can narrow them with \`intentic-host limit --folder\`.`,
      );
    }
    await Promise.all(pending.splice(-FOLDERS_AT_ONCE).map(search));
  }
  return found.sort();
}
