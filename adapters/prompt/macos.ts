import { Failure } from "../../ports/failure.js";
import type { PromptPort } from "../../ports/prompt.js";
import { Programs } from "../desktop/common/programs.js";
import script from "./dialog.applescript?raw";
import {
  ANSWER_ELSEWHERE,
  answerNamed,
  HEADING,
  LONGEST_SHOWING_S,
  type PromptDeps,
  promptPort,
  rowsOf,
} from "./prompter.js";

/** The dialog does not scroll. */
const fits = (text: string): boolean => rowsOf(text, 45) <= 30;

export function createMacPrompt(deps: PromptDeps): PromptPort {
  const programs = new Programs(deps, deps.machine.env);
  return promptPort(deps, {
    async show(text, signal) {
      // Escape presses the first button, and Enter the second. Options end at the "-", which reads the script.
      const shown = fits(text) ? [text, "Not now", "Deny", "Allow"] : [ANSWER_ELSEWHERE, "Not now", "OK"];
      const args = ["-", String(LONGEST_SHOWING_S), HEADING, ...shown];
      const timeoutMs = LONGEST_SHOWING_S * 1000;
      return answerNamed(await programs.output("osascript", args, { input: script, timeoutMs, signal }));
    },
    async check() {
      programs.need("osascript");
      if ((await programs.output("launchctl", ["managername"])).toString().trim() !== "Aqua")
        throw new Failure("This is not a desktop session. Start the agent from a terminal on the Mac's own screen.");
    },
  });
}
