import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { onTestFinished } from "vitest";

export function which(program) {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, program))
    .find((path) => existsSync(path));
}

/** For `skipIf`: true when a program is absent. CI installs them all, so there a missing one fails. */
export function lacks(...programs) {
  const missing = programs.filter((program) => !which(program));
  if (missing.length > 0 && process.env.CI) throw new Error(`CI must install: ${missing.join(", ")}`);
  return missing.length > 0;
}

/** A folder that is removed when the current test ends. */
export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "ih-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

export function put(path, content, options = {}) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, options);
  return path;
}

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // A container's first process may never reap a zombie.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
