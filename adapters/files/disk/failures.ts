import { codeOf, Failure, messageOf } from "../../../ports/failure.js";
import { type FileFault, FileFailure } from "../../../ports/fs.js";
import type { Environment } from "../../../ports/machine.js";
import { FOLDER_SETTING, howToAllow } from "../../system/mac-privacy.js";
import { printable } from "../../text/printable.js";

const DENIED =
  "can't be used: the operating system denies this user access, or another program has it locked. " +
  "Ask the owner to check it.";
const FULL = "can't be written: the disk is full. Nothing was changed. Free some space and try again.";

/** The system's error codes, and a few of ours in lower case. */
const WORDING: Readonly<Record<string, readonly [FileFault, string]>> = {
  ENOENT: ["missing", "does not exist."],
  EEXIST: ["exists", "already exists, and is never overwritten. Move or trash it first."],
  ENOTDIR: ["other", "can't be reached: a part of that path is a file, not a folder."],
  EISDIR: ["other", "is a folder, not a file. Use list_dir to see what is in it."],
  EACCES: ["other", DENIED],
  EPERM: ["other", DENIED],
  EBUSY: ["other", "is in use by another program, or is a mount point. Try again once it is free."],
  ENOSPC: ["other", FULL],
  EDQUOT: ["other", "can't be written: this user's disk quota is used up. Nothing was changed. Free some space there."],
  ETXTBSY: ["other", "is a program that is running, so it can't be written. Try again once it has ended."],
  EFBIG: ["other", "can't be written: it would be larger than this disk or user allows. Nothing was changed."],
  EROFS: ["other", "is on a read-only disk."],
  ENAMETOOLONG: ["other", "has a name that is too long for this disk. Use a shorter one."],
  ELOOP: ["changed", "was replaced by a link while the call ran. Try again."],
  changed: [
    "changed",
    "was changed by someone else while the call ran, and their change was kept. Look at it again, then retry.",
  ],
  special: ["other", "is a pipe, a socket or a device, not a regular file."],
  notFolder: ["other", "is not a folder. Use read_file to read a file."],
  readOnly: ["other", "is read-only, so it was left as it is. Ask the owner to make it writable."],
};

export const quoted = (path: string): string => `"${printable(path)}"`;

/** On macOS a user's rights give EACCES, and EPERM comes from the system's own protections. */
const macRefusal = (env: Environment): string =>
  "can't be used: macOS does not permit it. It guards Desktop, Documents, Downloads, iCloud Drive and other " +
  `volumes. ${howToAllow(FOLDER_SETTING, env)} Elsewhere, the file may be locked in Finder, or part of the system.`;

export function fileFailure(code: string, path: string): FileFailure {
  if (code === "EPERM" && process.platform === "darwin")
    return new FileFailure("other", `${quoted(path)} ${macRefusal(process.env)}`);
  const [fault, wording] = WORDING[code] ?? ["other", `can't be used (${code}).`];
  return new FileFailure(fault, `${quoted(path)} ${wording}`);
}

/** Rewords a system error, whose own text names descriptors and drafts instead of the file. */
export function explain(error: unknown, path: string): unknown {
  const code = codeOf(error);
  if (error instanceof Failure || code === undefined) return error;
  return code in WORDING
    ? fileFailure(code, path)
    : new FileFailure("other", `${quoted(path)} can't be used: ${messageOf(error).split(",")[0]}.`);
}

export async function explained<T>(path: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    throw explain(error, path);
  }
}

/** For `catch`: undefined where the path does not exist. */
export function ifMissing(error: unknown): undefined {
  if (codeOf(error) === "ENOENT") return undefined;
  throw error;
}

export const ignore = (): undefined => undefined;
