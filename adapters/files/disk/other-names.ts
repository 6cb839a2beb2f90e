import { lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import type { InPlaceOptions } from "../../../ports/fs.js";
import type { PathPermit } from "../../../ports/permit.js";
import { listFolder } from "./reading.js";

const MAX_ENTRIES = 100_000;

export function identityOf(route: string): string | undefined {
  const stats = lstatSync(route, { bigint: true, throwIfNoEntry: false });
  return stats && `${stats.dev} ${stats.ino}`;
}

/** Every file that the permit reveals around its own, nearest first. A folder that is mounted twice counts once. */
async function* neighbours(permit: PathPermit): AsyncGenerator<string> {
  const seen = new Set<string | undefined>();
  let entries = 0;
  for (let top = dirname(permit.path); permit.reveals(top); top = dirname(top)) {
    const folders = [top];
    for (const folder of folders) {
      try {
        if (seen.size === seen.add(identityOf(folder)).size) continue;
        for await (const { name, kind } of listFolder(permit, folder)) {
          if (++entries > MAX_ENTRIES) return;
          if (kind === "directory") folders.push(join(folder, name));
          if (kind === "file") yield join(folder, name);
        }
      } catch {
        // A name in a folder that can't be read stays unaccounted for.
      }
    }
    if (top === dirname(top)) return;
  }
}

/** The file's other hard links, if all of them are found and may be changed. No system lists them, so this looks. */
export async function changeableNames(
  permit: PathPermit,
  links: number,
  { mayChange, signal }: InPlaceOptions,
): Promise<string[] | undefined> {
  if (!mayChange) return undefined;
  const identity = identityOf(permit.path);
  const names: string[] = [];
  for await (const path of neighbours(permit)) {
    signal?.throwIfAborted();
    try {
      if (path === permit.path || identityOf(path) !== identity) continue;
    } catch {
      continue;
    }
    if (!(await mayChange(path))) return undefined;
    if (names.push(path) === links - 1) return names;
  }
  return undefined;
}
