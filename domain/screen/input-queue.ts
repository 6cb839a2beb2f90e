import type { ToolCall } from "../calls/tool.js";

const createQueue = (): { last: Promise<unknown> } => ({ last: Promise.resolve() });

/** Runs a task once all earlier input, from any link, is over: there is one keyboard, one pointer and one focus. */
export function inInputQueue<T>(call: ToolCall, task: () => Promise<T>): Promise<T> {
  const queue = call.perHost(createQueue);
  const { signal } = call;
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const leave = (): void => reject(signal.reason);
    signal.addEventListener("abort", leave);
    queue.last = queue.last.then(() => {
      signal.removeEventListener("abort", leave);
      return signal.aborted ? undefined : task().then(resolve, reject);
    });
  });
}
