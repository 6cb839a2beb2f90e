import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";

/** Starts a command that runs until it is ended, and gives its pid. */
export async function longCommand({ call, folder }, name = "pid", options = {}) {
  const file = join(folder, name);
  const answer = call("run_command", { command: `sleep 300 & echo $! > ${name}; wait` }, options).catch(
    (error) => error,
  );
  await expect.poll(() => existsSync(file) && readFileSync(file, "utf8")).toMatch(/\d\n/);
  return { answer, pid: Number(readFileSync(file, "utf8")) };
}
