import * as z from "zod";
import { Failure, messageOf, orRefused, Refused } from "../../ports/failure.js";
import type { Content } from "../../ports/session.js";
import { type Answer, text, type ToolCall } from "../calls/tool.js";
import { sleep } from "../common/time.js";
import { AIMS, checkStep, type Done, runStep, type Scene, type Step, stepInput } from "./actions.js";
import { focusGuard } from "./aim.js";
import { inInputQueue } from "./input-queue.js";
import { nameOf, quoted } from "./listing.js";
import { refsOf } from "./refs.js";
import { settledScreen } from "./screenshot.js";
import { SETTLE_MS } from "./settle.js";
import { frameNamed } from "./shown-frames.js";
import { TreeWatch } from "./tree-changes.js";

const MAX_STEPS = 30;
/** Other links' input waits while a list of actions does. */
const MAX_WAIT_MS = 60_000;
/** For the focus to follow a click or a key before the next step relies on it. */
const BETWEEN_STEPS_MS = 50;

export const computerInput = stepInput.partial({ action: true }).extend({
  actions: z.array(stepInput).min(1).max(MAX_STEPS).optional(),
  window: z.string().optional(),
  screenshot: z.boolean().optional(),
  frame: z.string().optional(),
});

type Args = z.output<typeof computerInput>;
type Call = ToolCall<"control">;

export const stepsOf = ({ actions, action, ...rest }: Args): Step[] => actions ?? (action ? [{ ...rest, action }] : []);

/** What each ref stands for, since the owner who is asked has not seen the listing. */
export function refFacts(call: Call, args: Args): [string, string][] {
  return stepsOf(args).flatMap(({ ref }): [string, string][] => {
    if (!ref) return [];
    const listed = refsOf(call).find(ref);
    return [[listed.ref, `${nameOf(listed.control)} in ${quoted(listed.window.title)}`]];
  });
}

/** A mistake in a late step is found before the first one runs. */
function checkSteps(call: Call, args: Args, steps: readonly Step[]): void {
  if (steps.length === 0) throw new Failure("Nothing was done: give action, or a list of actions.");
  const stray = args.actions && (["action", ...AIMS] as const).find((name) => args[name]);
  if (stray) throw new Failure(`Nothing was done: with actions, ${stray} belongs inside a step.`);
  if (steps.reduce((sum, { action, ms }) => sum + (action === "wait" ? ms : 0), 0) > MAX_WAIT_MS)
    throw new Failure(`Nothing was done: one call waits at most ${MAX_WAIT_MS} ms in all.`);
  for (const [at, step] of steps.entries()) {
    try {
      checkStep(call, step);
    } catch (error) {
      throw args.actions ? new Failure(`No step ran, because of step ${at + 1}. ${messageOf(error)}`) : error;
    }
  }
}

async function runSteps(scene: Scene, steps: readonly Step[]): Promise<Done> {
  const { ports, signal } = scene.call;
  const ran: Done[] = [];
  for (const [at, step] of steps.entries()) {
    let done: Done;
    try {
      if (at > 0) await sleep(ports.clock, BETWEEN_STEPS_MS, signal);
      signal.throwIfAborted();
      done = await runStep(scene, step);
    } catch (error) {
      done = { said: messageOf(signal.reason ?? error), stopped: true };
    }
    ran.push(done);
    if (done.stopped) break;
  }
  const stopped = ran.at(-1)?.stopped;
  const before = ["No step ran before it", "Step 1 ran"][ran.length - 1] ?? `Steps 1 to ${ran.length - 1} ran`;
  const head = stopped ? [`Stopped at step ${ran.length} of ${steps.length}. ${before}, and none after it.`] : [];
  return {
    stopped,
    said: [...head, ...ran.map(({ said }, at) => `${at + 1}. ${said}`)].join("\n"),
    detail: [...head, ...ran.map(({ said, detail = said }) => detail)].join(" "),
  };
}

/** Never throws: the action did happen, and an error would invite the model to repeat it. */
async function look({ call, watch }: Scene, screenshot: boolean | undefined, isFresh: boolean): Promise<Content[]> {
  const seeing = await orRefused(call.authorize({ switches: ["screen"], paths: {} }));
  if (seeing instanceof Refused) return [];
  const why = (error: unknown): string => messageOf(call.signal.reason ?? error);
  const content: Content[] = [];
  if (isFresh) await sleep(call.ports.clock, SETTLE_MS, call.signal);
  if (watch.isUsed) {
    try {
      content.push(text(await watch.changes(call)));
      if (!screenshot) return content;
    } catch (error) {
      content.push(text(`What changed could not be read: ${why(error)}`));
    }
  }
  try {
    return [...content, ...(await settledScreen(call, seeing.permit))];
  } catch (error) {
    return [...content, text(`There is no screenshot of the result: ${why(error)}`)];
  }
}

async function actAndLook(call: Call, args: Args, steps: readonly Step[]): Promise<Answer> {
  const requireFocus = args.window?.trim() ? await focusGuard(call, args.window) : undefined;
  const frame = args.frame === undefined ? undefined : await frameNamed(call, args.frame);
  const scene = { call, frame, requireFocus, watch: new TreeWatch() };
  const { said, detail = said, stopped } = await (args.actions ? runSteps(scene, steps) : runStep(scene, steps[0]!));
  const ended = stopped && call.signal.aborted;
  const isFresh = steps.at(-1)?.action !== "wait" || stopped === true;
  const seen = ended || args.screenshot === false ? [] : await look(scene, args.screenshot, isFresh);
  return { content: [text(said), ...seen], detail, ended, isError: stopped };
}

export function computer(call: Call, args: Args): Promise<Answer> {
  const steps = stepsOf(args);
  checkSteps(call, args, steps);
  return steps.every(({ action }) => action === "wait")
    ? actAndLook(call, args, steps)
    : inInputQueue(call, () => actAndLook(call, args, steps));
}
