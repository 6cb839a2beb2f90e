import { Failure } from "../../ports/failure.js";
import type { PromptPort } from "../../ports/prompt.js";
import type { RunSpec } from "../process/runner.js";
import { findPowerShell, powerShellEnvironment } from "../process/windows-programs.js";
import script from "./dialog.ps1?raw";
import { answerNamed, HEADING, LONGEST_SHOWING_S, type PromptDeps, promptPort } from "./prompter.js";

const CHECK_DEADLINE_MS = 20_000;
/** Without -InputFormat None, 5.1 reads stdin for itself. */
const FLAGS = ["-NoLogo", "-NoProfile", "-NonInteractive", "-InputFormat", "None", "-EncodedCommand"];

const encode = (text: string): string => Buffer.from(text).toString("base64");

export function createWindowsPrompt(deps: PromptDeps): PromptPort {
  async function runScript(options: Pick<RunSpec, "input" | "timeoutMs" | "signal">): Promise<Buffer> {
    const file = findPowerShell(deps.machine);
    const args = [...FLAGS, Buffer.from(script, "utf16le").toString("base64")];
    const env = powerShellEnvironment(deps.machine, file);
    const { code, stdout } = await deps.runner.run({ file, args, env, ...options });
    if (code === 0) return stdout;
    const said = stdout.toString().trim().slice(0, 300);
    throw new Failure(
      `PowerShell could not show a dialog${said && ` (${said})`}. ` +
        "Check that you are signed in to the desktop, and that no policy or virus scanner blocks PowerShell.",
    );
  }
  return promptPort(deps, {
    async show(text, signal) {
      const input = `${encode(HEADING)} ${encode(text)} ${LONGEST_SHOWING_S}\n`;
      return answerNamed(await runScript({ input, timeoutMs: LONGEST_SHOWING_S * 1000, signal }));
    },
    async check() {
      await runScript({ input: "\n", timeoutMs: CHECK_DEADLINE_MS });
    },
  });
}
