import type { Change, FlowEnding } from "../../ports/flow-book.js";
import { type Answer, text } from "../calls/tool.js";
import { MAX_ANSWER_CHARS } from "../common/text.js";
import type { Transcript } from "./transcript.js";

export const IC_DEADLINE_MS = 60 * 60_000;

const LAST_LINES = 15;
const LAST_LINES_CHARS = 3000;
/** For the note on a cut, and the line breaks between parts. */
const NOTE_CHARS = 600;
/** `ic` exits with 0 after saying this. */
const NO_NEWER_IMAGE = /no newer sandbox image/i;
const CHECK = "Check the sandbox with list_sandboxes before trying again.";

export interface FlowOutcome {
  readonly outcome: "ok" | "failed" | "ended";
  /** Its first line goes to the audit log. */
  readonly message: string;
  readonly exitCode?: number;
  /** How many of the last lines the message holds. */
  readonly linesQuoted?: number;
}

const DONE: Readonly<Record<Change["op"], (name: string) => string>> = {
  start: (name) => `Started sandbox ${name}.`,
  stop: (name) => `Stopped sandbox ${name}.`,
  restart: (name) => `Restarted sandbox ${name}.`,
  prepare: (name) =>
    `Prepared an update for sandbox ${name}. Nothing was changed: the sandbox stays as it is until it is updated.`,
  update: (name) => `Updated sandbox ${name}.`,
  rebuild: (name) => `Rebuilt sandbox ${name}.`,
  rollback: (name) => `Rolled sandbox ${name} back.`,
  remove: (name) => `Removed sandbox ${name}.`,
};

const NOUNS: Readonly<Partial<Record<Change["op"], string>>> = { remove: "removal", prepare: "preparation" };

/** Such as `update of sandbox "web"`. */
export function nameOf({ op, slug }: Change): string {
  return `${NOUNS[op] ?? op} of sandbox "${slug}"`;
}

export function outcomeOf(change: Change, ending: FlowEnding, transcript: Transcript): FlowOutcome {
  const subject = `The ${nameOf(change)}`;
  const foundNothing =
    (change.op === "update" || change.op === "prepare") &&
    transcript.tail(Infinity, Infinity).some((line) => NO_NEWER_IMAGE.test(line));
  const name = `"${change.slug}"`;
  const message = foundNothing
    ? `There is no newer image for sandbox ${name}, so it stays on the one it had.`
    : DONE[change.op](name);
  const done: FlowOutcome = { outcome: "ok", message };
  const failed = (headline: string): FlowOutcome => {
    const last = transcript.tail(LAST_LINES, LAST_LINES_CHARS);
    return {
      outcome: "failed",
      message: [headline, last.length > 0 ? "Its last lines:" : "It printed nothing.", ...last].join("\n"),
      linesQuoted: last.length,
    };
  };
  switch (ending.kind) {
    case "done":
      return done;
    case "exit":
      return {
        ...(ending.code === 0 ? done : failed(`${subject} failed: ic exited with code ${ending.code}.`)),
        exitCode: ending.code,
      };
    case "deadline":
      return failed(`${subject} did not finish within ${IC_DEADLINE_MS / 60_000} minutes, so ic was ended. ${CHECK}`);
    case "lost":
      return failed(
        `${subject} has no known result: the process in charge of it was killed, or the computer restarted. ${CHECK}`,
      );
    case "failed":
      return { outcome: "failed", message: `${subject} failed: ${ending.reason}` };
    case "ended":
      return { outcome: "ended", message: `${subject} was ended: ${ending.reason}` };
  }
}

/** The message, which a stream sends as its last frame, then as many of the last lines as fit. */
export function answerOf(
  { outcome, message, exitCode, linesQuoted = 0 }: FlowOutcome,
  transcript: Transcript,
  whereTheRestIs: string,
): Answer {
  const lines = transcript.tail(Infinity, MAX_ANSWER_CHARS - message.length - NOTE_CHARS);
  const cut = transcript.count - lines.length;
  const output = [...(cut > 0 ? [`[The first ${cut} lines do not fit here. ${whereTheRestIs}]`] : []), ...lines].join(
    "\n",
  );
  const content = transcript.count > linesQuoted && output !== "" ? [text(message), text(output)] : [text(message)];
  return { content, exitCode, detail: message, isError: outcome !== "ok", ended: outcome === "ended" };
}
