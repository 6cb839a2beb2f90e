import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { SYSTEM_PROGRAMS } from "../../process/find-program.js";
import type { ProcessRunner } from "../../process/runner.js";
import { ignore } from "./failures.js";
import type { PinnedFolder, Spot } from "./pinned.js";

const DEADLINE_MS = 10 * 60_000;
const ENV = { PATH: SYSTEM_PROGRAMS, LC_ALL: "C" };

/** `access` is the mode and the ACL. `extended` is every other extended attribute. */
export interface Kept {
  readonly access: boolean;
  readonly extended: boolean;
}

const NOTHING: Kept = { access: false, extended: false };

/**
 * Node has no call for ACLs or extended attributes, so GNU cp copies them. Some versions leave an ACL that the copy
 * inherited from its folder, so `ls` then shows which entries have one.
 */
const FILE_SCRIPT = `cp --attributes-only --preserve=mode,ownership,xattr "$1" "$2"
exec ls -lLn "$1" "$2"`;
const TREE_SCRIPT = `cp -aT --attributes-only --preserve=xattr "$1" "$2"
for top; do { ls -ldnq "$top"; [ -d "$top" ] && ls -lARnq "$top"; } 2>/dev/null | grep -c '^[-d].........+'; done`;

/** Each script prints a line about the original and one about the copy, which must begin alike. */
async function copyWith(
  runner: ProcessRunner,
  script: string,
  descriptors: readonly string[],
  signal: AbortSignal | undefined,
): Promise<Kept> {
  const args = ["-c", script, "sh", ...descriptors.map((name) => `${realpathSync("/proc/self")}/fd/${name}`)];
  const result = await runner.run({ file: "/bin/sh", args, env: ENV, timeoutMs: DEADLINE_MS, signal }).catch(ignore);
  if (!result || result.cutShort) return NOTHING;
  const [original, copy] = result.stdout
    .toString()
    .split("\n")
    .map((line) => line.slice(0, 11));
  const complaints = result.stderr.toString().split("\n").filter(Boolean);
  const onlyExtended = complaints.every((line) => /^cp: (?:setting|getting|listing) attribute/.test(line));
  return { access: Boolean(original) && original === copy && onlyExtended, extended: complaints.length === 0 };
}

/** Gives one open file the mode, ACL and extended attributes of another, and its owner where the system allows. */
export async function copyFileAttributes(
  runner: ProcessRunner,
  from: number,
  to: number,
  signal?: AbortSignal,
): Promise<Kept> {
  return existsSync("/proc/self/fd") ? copyWith(runner, FILE_SCRIPT, [`${from}`, `${to}`], signal) : NOTHING;
}

/** Whether a folder or a file in it has an ACL. One look serves all its files, where copying takes a process each. */
export async function holdsAcls(runner: ProcessRunner, { descriptor }: PinnedFolder): Promise<boolean> {
  if (descriptor === undefined) return false;
  const script = `ls -lanq "$1/" | grep -v ' \\.\\.$' | grep -m 1 '^[-d].........+'`;
  const args = ["-c", script, "sh", `${realpathSync("/proc/self")}/fd/${descriptor}`];
  const result = await runner.run({ file: "/bin/sh", args, env: ENV, timeoutMs: DEADLINE_MS }).catch(ignore);
  return Boolean(result?.stdout.length);
}

/** Copies a tree's attributes and times. It also makes the symbolic links, which must not be there yet. */
export async function copyTreeAttributes(
  runner: ProcessRunner,
  from: Spot,
  to: Spot,
  signal?: AbortSignal,
): Promise<Kept> {
  const [source, target] = [from.folder.descriptor, to.folder.descriptor];
  if (source === undefined || target === undefined) return NOTHING;
  return copyWith(runner, TREE_SCRIPT, [`${source}/${from.name}`, `${target}/${to.name}`], signal);
}

/** Shuts out what an empty folder inherited, where its mode can't. What is then made in it is private too. */
export async function dropInherited(runner: ProcessRunner, path: string): Promise<void> {
  const run = (file: string, args: string[]): Promise<unknown> =>
    runner.run({ file, args, timeoutMs: 30_000 }).catch(ignore);
  if (process.platform === "darwin") await run("/bin/chmod", ["-N", path]);
  if (process.platform !== "win32") return;
  const icacls = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "icacls.exe");
  // S-1-3-4 stands for whoever owns the file.
  await run(icacls, [path, "/inheritance:r", "/grant:r", "*S-1-3-4:(OI)(CI)F"]);
}

/** False only if it is known that nothing at or below these places has an ACL. */
export async function mayHaveAcls(
  runner: ProcessRunner,
  spots: readonly Spot[],
  signal?: AbortSignal,
): Promise<boolean> {
  if (spots.some(({ folder }) => folder.descriptor === undefined)) return true;
  const script = `ls -d "$@" >/dev/null && { ls -ldnq "$@"; ls -lARnq "$@"; } | grep -c '^[-d].........+'`;
  const routes = spots.map(({ folder, name }) => `${realpathSync("/proc/self")}/fd/${folder.descriptor}/${name}`);
  const args = ["-c", script, "sh", ...routes];
  const result = await runner.run({ file: "/bin/sh", args, env: ENV, timeoutMs: DEADLINE_MS, signal }).catch(ignore);
  return result?.stdout.toString().trim() !== "0";
}
