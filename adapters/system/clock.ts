import type { Clock } from "../../ports/clock.js";
import { after } from "../process/timer.js";

export const systemClock: Clock = {
  now: () => Date.now(),
  elapsed: () => performance.now(),
  random: () => Math.random(),
  after,
};
