import type { Outcome } from "../../ports/audit.js";
import { messageOf } from "../../ports/failure.js";
import type { Work } from "../grant/work.js";
import { type Answer, text } from "./tool.js";

/** A call's answer, with the outcome that the audit log gets. */
export interface Ending extends Answer {
  readonly outcome: Outcome;
}

export const problem = (outcome: Outcome, message: string): Ending => ({
  outcome,
  content: [text(message)],
  isError: true,
  detail: message,
});

export const withLine = (ending: Ending, line: string): Ending =>
  line === "" ? ending : { ...ending, content: [...ending.content, text(line)] };

export const refused = (tool: string, reason: string): Ending => ({
  ...problem("refused", `Refused ${tool}: ${reason}`),
  detail: reason,
});

export const notStarted = (tool: string, work: Work): Ending =>
  problem("ended", `${tool} was not started: ${messageOf(work.ended)}`);
