import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { parseFolder } from "../../domain/paths/roots.js";
import { quote } from "../../domain/common/text.js";
import { Failure } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";

/** The full path of a folder given as a flag. Unlike a line from a sandbox, it may be relative. */
export function fullFolder(typed: string, machine: Machine): string {
  return parseFolder(typed, machine) ?? resolve(typed.trim());
}

/** The same, for one that must exist. */
export async function typedFolder(typed: string, machine: Machine): Promise<string> {
  if (typed.trim() === "" || /[\r\n]/.test(typed.trim()))
    throw new Failure(`--folder needs the path of one folder, not ${quote(typed)}.`);
  const folder = fullFolder(typed, machine);
  if (!(await stat(folder).catch(() => undefined))?.isDirectory())
    throw new Failure(`There is no folder ${quote(folder)}.`);
  return folder;
}
