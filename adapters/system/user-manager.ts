import { realpath } from "node:fs/promises";
import { Failure } from "../../ports/failure.js";
import type { Environment, Machine } from "../../ports/machine.js";
import { findProgram } from "../process/find-program.js";
import type { ProcessRunner } from "../process/runner.js";

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

const DEADLINE_MS = 20_000;

async function control({ machine, runner }: Deps, program: string, args: readonly string[]): Promise<string> {
  const file = findProgram(machine, program);
  if (!file) throw new Failure(`${program} was not found.`);
  const { code, stdout, stderr, cutShort } = await runner.run({ file, args, timeoutMs: DEADLINE_MS });
  if (code === 0) return stdout.toString();
  const reason = cutShort
    ? `no answer came within ${DEADLINE_MS / 1000} s`
    : stderr.toString().trim().split("\n")[0] || `exit code ${code}`;
  throw new Failure(`\`${program} ${args.join(" ")}\` failed: ${reason.replace(/\.$/, "")}.`);
}

export const systemctl = (deps: Deps, ...args: string[]): Promise<string> =>
  control(deps, "systemctl", ["--user", ...args]);

export const succeeds = (attempt: Promise<unknown>): Promise<boolean> =>
  attempt.then(
    () => true,
    () => false,
  );

/** Keeps the user's manager running from boot, and after the last logout. */
export const enableLinger = (deps: Deps): Promise<boolean> =>
  succeeds(control(deps, "loginctl", ["--no-ask-password", "enable-linger"]));

/** systemctl prints a value with special characters as `$'…'`. */
function unquoted(value: string): string {
  return /^\$'.*'$/.test(value) ? value.slice(2, -1).replace(/\\(["'\\])/g, "$1") : value;
}

/**
 * The environment of the user manager, if one runs for this home folder.
 * Under another HOME, as in a test, the manager would never see our unit, and its own is not ours to touch.
 */
export async function managerEnvironment(deps: Deps): Promise<Environment | undefined> {
  const shown = await systemctl(deps, "show-environment").catch(() => undefined);
  if (shown === undefined) return undefined;
  const env: Environment = Object.fromEntries(
    [...shown.matchAll(/^(\w+)=(.*)$/gm)].map(([, name = "", value = ""]) => [name, unquoted(value)]),
  );
  const [theirs, ours] = await Promise.all(
    [env["HOME"] ?? deps.machine.home, deps.machine.home].map((home) => realpath(home).catch(() => home)),
  );
  return theirs === ours ? env : undefined;
}
