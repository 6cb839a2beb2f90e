import type { PlatformPath } from "node:path";
import { Failure } from "../../../ports/failure.js";

const MAX_LINK_HOPS = 40;
const MAX_MISSING_DEPTH = 512;

/** Two questions to a file system. Both give undefined where the path is missing or can't be entered. */
export interface LinkReader {
  existingRealPath(path: string): Promise<string | undefined>;
  linkTarget(path: string): Promise<string | undefined>;
}

/** `PathPort.realPath`, for the real file system and the in-memory one alike. */
export function realPathOn(
  reader: LinkReader,
  paths: PlatformPath,
  start: string,
  followLast: boolean,
): Promise<string> {
  let hops = 0;
  const walk = async (path: string, follow: boolean, depth: number): Promise<string> => {
    if (depth > MAX_MISSING_DEPTH) throw new Failure(`more than ${MAX_MISSING_DEPTH} of its folders don't exist.`);
    const existing = follow ? await reader.existingRealPath(path) : undefined;
    if (existing !== undefined) return existing;
    if (paths.dirname(path) === path) return path;
    const parent = await walk(paths.dirname(path), true, depth + 1);
    const entry = paths.join(parent, paths.basename(path));
    const target = await reader.linkTarget(entry);
    // Asked again, because `missing/../NAME~1` only now shows its true name.
    if (target === undefined)
      return (follow && entry === path ? undefined : await reader.existingRealPath(entry)) ?? entry;
    if (!follow) return entry;
    if (++hops > MAX_LINK_HOPS) throw new Failure("its links form a loop.");
    return walk(paths.isAbsolute(target) ? target : `${parent}${paths.sep}${target}`, true, depth + 1);
  };
  return walk(start, followLast, 0);
}
