import type { Cancel } from "../../ports/clock.js";

const LATE_MS = 50;
const CATCH_UP_MS = 500;

/**
 * A timer that lets pending I/O be heard first. One that fires late means that this process was suspended or starved,
 * so what it waits for may have happened in time, and be a few pipes away from being known.
 */
export function after(ms: number, task: () => void): Cancel {
  const due = performance.now() + ms;
  let turn: NodeJS.Immediate | undefined;
  const afterIo = (): void => void (turn = setImmediate(task));
  let timer = setTimeout(() => {
    if (performance.now() - due < LATE_MS) afterIo();
    else timer = setTimeout(afterIo, Math.min(ms, CATCH_UP_MS));
  }, ms);
  return () => {
    clearTimeout(timer);
    clearImmediate(turn);
  };
}
