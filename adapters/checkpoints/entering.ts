import { realpathSync } from "node:fs";
import { parse, sep } from "node:path";

export const inside = (folder: string, name: string): string =>
  folder.endsWith(sep) ? folder + name : folder + sep + name;

/**
 * Gives what to put before a name to reach that entry of this real folder, or throws. As the working folder, it can't
 * be swapped for a link that leads out of the project, and looking a name up takes half the time.
 * Windows would lock a working folder, and refuses a long one.
 */
export function enter(folder: string): string {
  const windows = process.platform === "win32";
  if (!windows) process.chdir(folder);
  const actual = windows ? realpathSync.native(folder) : process.cwd();
  const fold = (path: string): string => (process.platform === "linux" ? path : path.normalize().toLowerCase());
  if (actual !== folder && fold(actual) !== fold(folder)) throw new Error(`${folder} now leads elsewhere`);
  return windows ? inside(folder, "") : "";
}

/** A working folder would keep its disk from being ejected. */
export function leave(): void {
  process.chdir(parse(process.execPath).root);
}
