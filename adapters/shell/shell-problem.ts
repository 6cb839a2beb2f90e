import { isProgram } from "../process/find-program.js";
import { after } from "../process/timer.js";
import type { ShellDeps } from "./deps.js";
import { Launcher } from "./launcher.js";
import { unconfined } from "./login-environment.js";
import { findLoginShell, loginFolder } from "./login-shell.js";

const DEADLINE_MS = 20_000;

/** Why commands would not run. With `withProfile`, one is started in the way that a sandbox's are. */
export async function shellProblem(
  deps: Pick<ShellDeps, "machine" | "runner">,
  withProfile: boolean,
): Promise<string | undefined> {
  const { machine, runner } = deps;
  const shell = findLoginShell(machine);
  if (!isProgram(shell.file)) return `${shell.file} was not found. Install it, or set SHELL.`;
  if (!withProfile) return undefined;
  const waiting = await new Launcher(deps, shell).launch(await unconfined(machine, runner, shell.file), {
    input: "closed",
  });
  let printed = "";
  const running = waiting.run(loginFolder(machine), {
    command: "echo shell-works",
    onOutput: (_stream, bytes) => (printed = (printed + Buffer.from(bytes).toString()).slice(-4096)),
  });
  let cancel: (() => void) | undefined;
  const exit = await Promise.race([running.exited, new Promise<void>((done) => (cancel = after(DEADLINE_MS, done)))]);
  cancel?.();
  if (exit) running.release();
  else await running.end();
  if (exit?.began && printed.includes("shell-works")) return undefined;
  const fault = exit ? "never reached the command" : `did not get through its login profile in ${DEADLINE_MS / 1000} s`;
  return `${shell.file} ${fault}. Look in the profile for something that waits, exits or starts another shell.`;
}
