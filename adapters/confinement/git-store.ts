import { createHash, randomUUID } from "node:crypto";
import {
  closeSync,
  constants,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path/posix";
import { Failure } from "../../ports/failure.js";
import { statsOf } from "./links.js";

const MAX_FILE_BYTES = 1024 * 1024;
const KEEP_UNUSED_MS = 24 * 60 * 60 * 1000;

const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 24);

/** Reads what a command may have put there, so never a link, a pipe or something huge. */
export function readPlainFile(path: string): string {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) throw new Failure("it is not a plain file of up to 1 MiB");
    return readFileSync(descriptor, "utf8");
  } finally {
    closeSync(descriptor);
  }
}

/** A file with this text, to be mounted. A mount outlives its source, so old ones can go at any time. */
export function storedFile(store: string, text: string): string {
  const folder = join(store, "files");
  const path = join(folder, digest(text));
  const now = new Date();
  if (statsOf(path)) {
    utimesSync(path, now, now);
    return path;
  }
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const old of readdirSync(folder).map((name) => join(folder, name)))
    if (now.getTime() - (statsOf(old)?.mtimeMs ?? 0) > KEEP_UNUSED_MS) rmSync(old, { force: true });
  const draft = join(folder, randomUUID());
  writeFileSync(draft, text, { mode: 0o700 });
  renameSync(draft, path);
  return path;
}

/** An empty folder of this process's own. Those of processes that have ended are removed. */
export function storedFolder(store: string, key: string): string {
  const folder = join(store, "desks");
  const path = join(folder, `${process.pid}-${digest(key)}`);
  if (statsOf(path)) return path;
  mkdirSync(path, { recursive: true, mode: 0o700 });
  for (const name of readdirSync(folder))
    if (!statsOf(`/proc/${Number.parseInt(name)}`)) rmSync(join(folder, name), { recursive: true, force: true });
  return path;
}
