import { messageOf } from "../../ports/failure.js";
import { type Answer, text, type ToolCall } from "../calls/tool.js";
import { type FlowRun, MAX_JOINED } from "./flow-run.js";
import { answerOf, nameOf } from "./wording.js";

/** A sandbox aborts an `mcp` call after 15 minutes, and its model would then hear nothing. */
const MCP_PATIENCE_MS = 14 * 60_000;

/** The file tools refuse the state folder, so the model is not sent there. */
const whereTheRestIs = ({ outputFile }: FlowRun["flow"]): string => `The owner finds them in ${outputFile}.`;

function goesOn({ flow, transcript }: FlowRun, why: string): Answer {
  const message = `The ${nameOf(flow.ticket)} goes on, but this call no longer waits for it: ${why}`;
  const advice =
    "The same call joins it while it runs, and starts it anew once it has finished. Its outcome goes to the audit log.";
  const answer = answerOf({ outcome: "ended", message }, transcript, whereTheRestIs(flow));
  return { ...answer, content: [text(`${message}\n${advice}`), ...answer.content.slice(1)] };
}

/**
 * Shows a run to a call and answers with its outcome, or sooner if the call must end.
 * `endsRun` fires when the run itself is being ended.
 */
export async function awaitRun(call: ToolCall, run: FlowRun, endsRun?: AbortSignal): Promise<Answer> {
  const { caller } = run.flow.ticket;
  const isStarter = caller.call === call.id;
  const watching = new AbortController();
  call.publish(run.transcript.read(watching.signal));

  let giveUp!: (why: string) => void;
  const gaveUp = new Promise<string>((resolve) => (giveUp = resolve));
  const onEnded = (): void => giveUp(messageOf(call.signal.reason));
  if (call.signal.aborted) onEnded();
  call.signal.addEventListener("abort", onEnded);
  const stopTimer =
    call.door === "mcp"
      ? call.ports.clock.after(MCP_PATIENCE_MS, () =>
          giveUp(`A call can wait only ${MCP_PATIENCE_MS / 60_000} minutes.`),
        )
      : undefined;
  const leave = isStarter ? undefined : run.join(() => giveUp(`${MAX_JOINED} newer calls are waiting for it.`));

  const why = await Promise.race([gaveUp, run.settled.then(() => "The agent was stopped.")]);
  stopTimer?.();
  leave?.();
  if (endsRun?.aborted) await run.settled;
  if (isStarter) run.starterWaits = false;
  if (!run.outcome) watching.abort();
  const answer = run.outcome ? answerOf(run.outcome, run.transcript, whereTheRestIs(run.flow)) : goesOn(run, why);
  return isStarter ? answer : { ...answer, detail: `Joined call ${caller.call}. ${answer.detail}` };
}
