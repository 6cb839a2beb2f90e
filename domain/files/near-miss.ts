import { FileFailure, type FsPort, isFault } from "../../ports/fs.js";
import type { PathPermit } from "../../ports/permit.js";
import type { ToolPorts } from "../../ports/ports.js";
import { type PathRules, pathRules } from "../paths/path-rules.js";
import { quote } from "../common/text.js";
import { joinPath, splitPath } from "../paths/names.js";
import { fold, onlyIn } from "./look-alikes.js";

const MAX_NAMES_COMPARED = 20_000;
const MAX_NAME_CHARS = 255;

/** Evens out what a person can't see or doesn't type: case, accents, odd spaces and curly quotes. */
const plain = (name: string): string => fold(name).normalize("NFKD").replace(/\p{M}/gu, "").trim().toLowerCase();
const stem = (name: string): string => name.replace(/(?<=.)\.[^.]*$/, "");

/** Insertions, deletions, replacements and swaps of neighbours. */
export function editDistance(a: string, b: string): number {
  let older: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_none, index) => index);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? (older[j - 2] ?? Infinity) + 1 : Infinity;
      row[j] = Math.min(
        (previous[j] ?? 0) + 1,
        (row[j - 1] ?? 0) + 1,
        (previous[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swap,
      );
    }
    [older, previous] = [previous, row];
  }
  return previous[b.length] ?? 0;
}

function distance(wanted: string, name: string): number {
  const allowed = wanted.length > 5 ? 2 : 1;
  const edits = Math.abs(wanted.length - name.length) > allowed ? Infinity : editDistance(wanted, name);
  const otherEnding = stem(wanted) === stem(name) || wanted === stem(name);
  return Math.min(edits <= allowed ? edits : Infinity, otherEnding ? 1.5 : Infinity);
}

/** The existing path most like this one, mending each name in turn. Only what the permit reveals is looked at. */
async function nearest(fs: FsPort, rules: PathRules, permit: PathPermit, path: string): Promise<string | undefined> {
  const { folder: spelledFolder, name: spelled } = splitPath(rules, path);
  if (spelled === "" || !permit.reveals(spelledFolder)) return path;
  const folder = await nearest(fs, rules, permit, spelledFolder);
  if (folder === undefined || spelled.length > MAX_NAME_CHARS) return undefined;
  const wanted = plain(spelled);
  let best: { name?: string; distance: number } = { distance: Infinity };
  let compared = 0;
  for await (const { name } of fs.list(permit, folder)) {
    if (name === spelled) return joinPath(rules, folder, name);
    const candidate = { name, distance: distance(wanted, plain(name)) };
    if (candidate.distance < best.distance) best = candidate;
    if (++compared === MAX_NAMES_COMPARED) break;
  }
  return best.name === undefined ? undefined : joinPath(rules, folder, best.name);
}

function unseenDifference(near: string, typed: string): string {
  if (fold(near) !== fold(typed)) return "";
  const [has, lacks] = [onlyIn(near, typed), onlyIn(typed, near)];
  return has ? ` It looks the same, but has ${has}.` : lacks && ` It looks the same, but has no ${lacks}.`;
}

/** Adds "did you mean" to a failure over a missing path, and passes any other error through. */
export async function withSuggestion(
  { fs, machine }: Pick<ToolPorts, "fs" | "machine">,
  permit: PathPermit,
  error: unknown,
): Promise<unknown> {
  if (!isFault(error, "missing")) return error;
  const near = await nearest(fs, pathRules(machine.platform), permit, permit.path).catch(() => undefined);
  const advice =
    near === undefined || near === permit.path
      ? "Look for it with list_dir or search_files."
      : `Did you mean ${quote(near)}?${unseenDifference(near, permit.path)}`;
  return new FileFailure("missing", `${error.message} ${advice}`);
}
