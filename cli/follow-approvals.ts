import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { answerRequest, listApprovals } from "../domain/owner/approvals.js";
import type { OwnerPorts } from "../domain/owner/owner-ports.js";
import type { OwnerAnswer, OwnerRequest } from "../ports/asking.js";
import { messageOf } from "../ports/failure.js";
import { typedDuration } from "../domain/common/typed-time.js";
import { requestLines } from "./print/approvals.js";
import { say, sayError } from "./print/output.js";

const POLL_MS = 500;
const QUESTION = "Allow? y, y 30m, n, n REASON, or Enter to skip: ";

function typedAnswer(id: string, line: string): OwnerAnswer | undefined {
  const [, word = "", rest = ""] = /^\s*(\S+)\s*(.*?)\s*$/.exec(line) ?? [];
  if (/^no?[,:]?$/i.test(word)) return { id, allow: false, reason: rest };
  const forMs = typedDuration(rest.replace(/^for\s/i, ""));
  return /^y(es)?$/i.test(word) && (rest === "" || forMs) ? { id, allow: true, forMs } : undefined;
}

/** Resolves when the request has been answered, skipped, or has gone. False if the owner wants to leave. */
async function askAbout(ports: OwnerPorts, { id }: OwnerRequest, isWaiting: () => Promise<boolean>): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout, historySize: 0, prompt: "" });
  const over = new AbortController();
  let hasLeft = false;
  terminal.on("close", () => {
    hasLeft = true;
    over.abort();
  });
  void (async () => {
    while (!over.signal.aborted && (await isWaiting().catch(() => true))) await sleep(POLL_MS);
    over.abort();
  })();
  try {
    // What was typed before the request came, perhaps by the model, is read and thrown away.
    await sleep(POLL_MS / 2);
    if (!hasLeft) for (const name of ["u", "k"]) terminal.write(null, { ctrl: true, name });
    for (;;) {
      const line = await terminal.question(QUESTION, { signal: over.signal }).catch(() => undefined);
      if (line === undefined) say(hasLeft ? "" : `${id} is no longer waiting.`);
      if (line === undefined || line.trim() === "") return !hasLeft;
      const answer = typedAnswer(id, line);
      if (!answer) continue;
      await answerRequest(ports, answer).then(
        () => say(`${answer.allow ? "Approved" : "Denied"} ${id}.`),
        (error: unknown) => sayError(messageOf(error)),
      );
      return !hasLeft;
    }
  } finally {
    terminal.close();
  }
}

/** Shows each request as it comes, until Ctrl+C. On a terminal it asks for the answer. */
export async function followApprovals(ports: OwnerPorts, json: boolean): Promise<void> {
  const canAsk = !json && process.stdin.isTTY && process.stdout.isTTY;
  const seen = new Set<string>();
  if (!json) say("Waiting for requests. Ctrl+C stops.");
  for (;;) {
    const request = (await listApprovals(ports)).waiting.find(({ id }) => !seen.has(id));
    if (!request) {
      await sleep(POLL_MS);
      continue;
    }
    seen.add(request.id);
    say(...(json ? [JSON.stringify(request)] : ["", ...requestLines(request)]));
    const isWaiting = async (): Promise<boolean> =>
      (await listApprovals(ports)).waiting.some(({ id }) => id === request.id);
    if (canAsk && !(await askAbout(ports, request, isWaiting))) return;
  }
}
