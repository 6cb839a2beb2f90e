import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { isAlive } from "./machine.js";
import { realHost } from "./real-host.js";

const PWSH_ENV = { POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" };

/** A real host with commands allowed. */
export function shellHost({ scopes = {}, env = {}, ...rest } = {}) {
  const host = realHost({ scopes: { shell: "on", ...scopes }, env: { ...PWSH_ENV, ...env }, ...rest });
  return { ...host, run: async (command, more = {}) => (await host.call("run_command", { command, ...more })).text };
}

export const succeeded = (stdout) =>
  `Exit code 0 (success).${stdout === undefined ? "" : `\n--- stdout ---\n${stdout}`}`;

/** The pids that a command wrote to a file, once there are `count`. Those still alive are ended with the test. */
export async function pidsIn(folder, count = 1, name = "pids") {
  const file = join(folder, name);
  const read = () => (existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1).map(Number) : []);
  await expect.poll(() => read().length).toBeGreaterThanOrEqual(count);
  const pids = read();
  onTestFinished(() => pids.filter(isAlive).forEach((pid) => process.kill(pid, "SIGKILL")));
  return pids;
}

/** The live processes that were started with this home folder, in any namespace, but for the checkpoints' scanner. */
export function processesOf(home) {
  return readdirSync("/proc")
    .filter((pid) => {
      try {
        return (
          readFileSync(`/proc/${pid}/environ`, "utf8").split("\0").includes(`HOME=${home}`) &&
          isAlive(Number(pid)) &&
          !/scanner\.\d+\.cjs/.test(readFileSync(`/proc/${pid}/cmdline`, "utf8"))
        );
      } catch {
        return false;
      }
    })
    .map(Number);
}
