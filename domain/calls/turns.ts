import type { Clock } from "../../ports/clock.js";
import { TIMED_OUT, unlessAborted, within } from "../common/time.js";
import type { Work } from "../grant/work.js";
import { type Ending, notStarted, refused } from "./ending.js";
import type { LinkContext, Resources } from "./resources.js";
import { Slots } from "./slots.js";

const QUEUE_DEADLINE_MS = 10 * 60_000;
/** Of one tool. Hundreds of whole files, read at once, would wait in memory for the socket until it closed. */
const MAX_RUNNING_WHOLE = 2;

const createWholeLanes = (): Map<string, Slots> => new Map();

/** A call that may have to wait behind others. */
export interface Waiter {
  readonly tool: string;
  readonly args: object;
  readonly work: Work;
  readonly clock: Clock;
}

async function queue({ tool, args, work, clock }: Waiter, slots: Slots): Promise<Ending | undefined> {
  const size = JSON.stringify(args).length;
  if (!slots.hasRoomFor(size)) {
    return refused(
      tool,
      `${slots.size} calls are running and ${slots.waiting} are waiting, which is all there is room for. ` +
        "Try again when some have finished.",
    );
  }
  const stopTimer = clock.after(QUEUE_DEADLINE_MS, () =>
    work.end(`It waited ${QUEUE_DEADLINE_MS / 60_000} minutes behind ${slots.size} running calls.`),
  );
  const admitted = await slots.wait(work.signal, size);
  stopTimer();
  return admitted ? undefined : notStarted(tool, work);
}

export async function inTurn<T>(waiter: Waiter, slots: Slots, task: () => Promise<T>): Promise<T | Ending> {
  const turnedAway = slots.tryTake() ? undefined : await queue(waiter, slots);
  return turnedAway ?? task().finally(() => slots.release());
}

/** This wait holds none of the link's slots, so its other calls go on. */
export function atSocketsPace<T>(
  waiter: Waiter,
  linkResources: Resources<LinkContext>,
  sent: (() => Promise<void>) | undefined,
  task: () => Promise<T>,
): Promise<T | Ending> {
  const { tool, work, clock } = waiter;
  const lanes = linkResources.get(createWholeLanes);
  const lane = lanes.get(tool) ?? new Slots(MAX_RUNNING_WHOLE);
  lanes.set(tool, lane);
  return inTurn(waiter, lane, async () => {
    const drained = unlessAborted(sent?.() ?? Promise.resolve(), work.signal);
    if ((await within(clock, QUEUE_DEADLINE_MS, drained)) === TIMED_OUT)
      work.end("The sandbox is not reading its answers.");
    return work.ended ? notStarted(tool, work) : task();
  });
}
