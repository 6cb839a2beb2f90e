import { createHash, randomBytes } from "node:crypto";
import { lstat, mkdir, readdir, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Failure } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";

/** A socket's path holds 104 bytes on macOS, and the longest name here takes 20. */
const MAX_FOLDER_BYTES = 80;
const PIPE_NAME = /^\\\\\.\\pipe\\intentic-host-[\da-f]{32}$/;

type Where = Pick<Machine, "platform" | "stateDir">;

/** The state folder, or a private stand-in for one whose path is too long. It is the same in every environment. */
async function socketFolder({ platform, stateDir }: Where): Promise<string> {
  const real = await realpath(stateDir).catch(() => stateDir);
  if (platform === "win32" || Buffer.byteLength(real) <= MAX_FOLDER_BYTES) return real;
  const folder =
    `/tmp/intentic-host-${process.getuid?.()}-` + `${createHash("sha256").update(real).digest("hex").slice(0, 16)}`;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const stats = await lstat(folder);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o077) !== 0) {
    throw new Failure(`${folder} is not private to this user. Remove it, or give INTENTIC_HOST_HOME a shorter path.`);
  }
  return folder;
}

export async function controlFile(where: Where, name: string): Promise<string> {
  return join(await socketFolder(where), `${name}.sock`);
}

/**
 * Where a process of this name listens. On Windows the file holds a pipe's name, which no other user can guess and
 * take first.
 */
export async function controlAddress(where: Where, name: string): Promise<string | undefined> {
  const file = await controlFile(where, name);
  if (where.platform !== "win32") return file;
  // The file may be half written, by a start or by a crash, and Node would take an empty name for a TCP port.
  const pipe = await readFile(file, "utf8").catch(() => "");
  return PIPE_NAME.test(pipe) ? pipe : undefined;
}

export async function newControlAddress(where: Where, name: string): Promise<string> {
  const file = await controlFile(where, name);
  await rm(file, { force: true });
  if (where.platform !== "win32") return file;
  const pipe = `\\\\.\\pipe\\intentic-host-${randomBytes(16).toString("hex")}`;
  await writeFile(file, pipe, { mode: 0o600 });
  return pipe;
}

export async function dropControlAddress(where: Where, name: string): Promise<void> {
  await rm(await controlFile(where, name), { force: true });
}

export async function controlNames(where: Where): Promise<string[]> {
  const files = await readdir(await socketFolder(where)).catch(() => []);
  return files.filter((file) => file.endsWith(".sock")).map((file) => file.slice(0, -".sock".length));
}
