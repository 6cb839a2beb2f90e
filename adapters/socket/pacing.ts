const CALLS_PER_TURN = 4;

const waiting: (() => void)[] = [];
let startedThisTurn = 0;

function admitWaiting(): void {
  const admitted = waiting.splice(0, CALLS_PER_TURN);
  startedThisTurn = admitted.length;
  if (startedThisTurn > 0) setImmediate(admitWaiting);
  for (const start of admitted) start();
}

/**
 * Spreads a burst of calls over turns of the event loop, in order, so that a ping or a narrower grant behind it is not
 * kept waiting. Returns nothing when the call may start at once.
 */
export function waitForTurn(): Promise<void> | undefined {
  if (startedThisTurn === 0) setImmediate(admitWaiting);
  if (startedThisTurn++ < CALLS_PER_TURN && waiting.length === 0) return undefined;
  return new Promise((resolve) => waiting.push(resolve));
}
