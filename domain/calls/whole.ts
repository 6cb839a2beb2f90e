import type { Machine } from "../../ports/machine.js";
import { MIB } from "../common/bytes.js";
import { contains, pathRules } from "../paths/path-rules.js";
import { expandPath } from "../paths/roots.js";

// A sandbox's own code makes a few calls, and can't follow a note about a cut. Nothing marks them but their arguments.

/** As JSON in UTF-8, and half of what a frame may hold. */
export const MAX_WHOLE_BYTES: number = 16 * MIB;

const IMPORTED_FOLDERS = [".hermes", ".openclaw"];

export const isSyncStatus = ({ command }: { command: string }): boolean => command === "intentic-sync status --json";

/** By the spelling, since either folder may be a link. The gate decides on where the path leads, as ever. */
export function isImport({ path, ...options }: { path: string }, machine: Machine): boolean {
  if (Object.keys(options).length > 0 || !/\.(?:hermes|openclaw)/i.test(path)) return false;
  const rules = pathRules(machine.platform);
  const spelled = rules.absolute(expandPath(path, machine) ?? "", machine.home);
  return (
    !spelled.split(rules.separator).includes("..") &&
    IMPORTED_FOLDERS.some((name) => contains(rules, rules.absolute(name, machine.home), spelled))
  );
}
