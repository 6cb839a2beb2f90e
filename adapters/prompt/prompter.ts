import type { Log } from "../../ports/audit.js";
import { messageOf } from "../../ports/failure.js";
import { variable } from "../../ports/machine.js";
import type { PromptAnswer, PromptPort } from "../../ports/prompt.js";
import type { DesktopDeps } from "../desktop/common/programs.js";

export interface PromptDeps extends DesktopDeps {
  readonly log: Log;
}

/** One desktop's way of asking. Both methods reject with the cause and its fix. */
export interface Prompter {
  show(text: string, signal: AbortSignal): Promise<PromptAnswer>;
  check(): Promise<void>;
}

/** Headings are cut short and read as markup in too many ways, so this one is fixed, and the title joins the text. */
export const HEADING = "intentic-host asks";
/** A question's own signal withdraws it sooner. This also closes a dialog whose agent was killed. */
export const LONGEST_SHOWING_S = 3600;
/** Shown, with no way to allow, in place of a question that can't be shown whole. */
export const ANSWER_ELSEWHERE = "A sandbox waits for your answer. To read its request, run: intentic-host approvals";

const SWITCH = "INTENTIC_HOST_PROMPTS";

/** Anything but ASCII is counted as wide. */
const widthOf = (text: string): number => text.replace(/[^ -~]/gu, "  ").length;

/** Breaks long lines, and marks each break so that it is not taken for a line end of the text's own. */
export function wrapped(text: string, columns: number): string {
  let width = 0;
  return text.replace(/./gsu, (character) => {
    width = character === "\n" ? 0 : width + widthOf(character);
    if (width <= columns) return character;
    width = widthOf(character);
    return `↩\n${character}`;
  });
}

/** About how many rows the text takes once it is wrapped. */
export function rowsOf(text: string, columns: number): number {
  const rows = (line: string): number => Math.ceil(widthOf(line) / columns) || 1;
  return text.split("\n").reduce((sum, line) => sum + rows(line), 0);
}

export const escapeMarkup = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** A yes is the button's name. No exit code is one, since a program that fails has those too. */
export function answerNamed(name: unknown): PromptAnswer {
  const said = String(name).trim().toLowerCase();
  return said === "allow" || said === "deny" ? said : "none";
}

export function promptPort({ machine, log }: PromptDeps, prompter: Prompter): PromptPort {
  const isOff = variable(machine, SWITCH)?.trim().toLowerCase() === "off";
  return {
    async ask({ title, body, signal }) {
      if (isOff || signal.aborted) return "none";
      try {
        // A NUL would end the text early, and half a character would make it invalid.
        const answer = await prompter.show(`${title}\n${body}`.replace(/[\0\p{Cs}]/gu, "\ufffd"), signal);
        return signal.aborted ? "none" : answer;
      } catch (error) {
        if (!signal.aborted) log(`A question could not be shown on the desktop. ${messageOf(error)}`);
        return "none";
      }
    },
    problem: async () =>
      isOff
        ? `${SWITCH} is off. Unset it to be asked on the desktop.`
        : prompter.check().then(() => undefined, messageOf),
  };
}
