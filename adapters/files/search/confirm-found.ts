import { lstat } from "node:fs/promises";
import { join, posix } from "node:path";
import type { FoundFile } from "../../../ports/search.js";
import { ignore } from "../disk/failures.js";
import type { PinnedFolder } from "../disk/pinned.js";
import { fingerprintOf, openFile } from "../disk/reading.js";

const MAX_REREAD_BYTES = 32 * 1024 * 1024;
/** File times come from a coarser clock than ours. */
const CLOCK_SLACK_MS = 50;

async function reread(folder: PinnedFolder, name: string): Promise<Buffer | undefined> {
  const file = await openFile(join(folder.path, name)).catch(ignore);
  const bytes = await file?.read(0, Math.min(file.size, MAX_REREAD_BYTES)).catch(ignore);
  file?.close();
  if (!bytes) return undefined;
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const bom = buffer.toString("hex", 0, 2);
  if (bom !== "fffe" && bom !== "feff") return buffer;
  const units = buffer.subarray(2, buffer.length - (buffer.length % 2));
  return Buffer.from((bom === "feff" ? units.swap16() : units).toString("utf16le"));
}

async function holdsLines(folder: PinnedFolder, { name, lines }: FoundFile): Promise<boolean> {
  if (lines.length === 0) return (await fingerprintOf(join(folder.path, name), 0).catch(ignore)) !== undefined;
  const content = await reread(folder, name);
  let position = 0;
  return content !== undefined && lines.every(({ bytes }) => (position = content.indexOf(bytes, position)) >= 0);
}

/**
 * rg walks by name, so a folder swapped for a link while it ran could lead it anywhere. A swap leaves a fresh
 * change time, so what was found at or below one counts only if a safe read finds it too.
 */
export async function confirmFound(
  folder: PinnedFolder,
  files: readonly FoundFile[],
  startedAt: number,
): Promise<FoundFile[]> {
  const known = new Map<string, Promise<boolean>>([[".", Promise.resolve(true)]]);
  const untouched = (name: string): Promise<boolean> => {
    const verdict =
      known.get(name) ??
      lstat(folder.at(name)).then(
        (stats) => !stats.isSymbolicLink() && stats.ctimeMs < startedAt - CLOCK_SLACK_MS,
        () => false,
      );
    known.set(name, verdict);
    return verdict;
  };
  const wayUntouched = async (name: string): Promise<boolean> =>
    name === "." || ((await untouched(name)) && wayUntouched(posix.dirname(name)));
  const quiet = await Promise.all(files.map(({ name }) => wayUntouched(name)));
  const confirmed: FoundFile[] = [];
  for (const [index, file] of files.entries())
    if (quiet[index] || (await holdsLines(folder, file))) confirmed.push(file);
  return confirmed;
}
