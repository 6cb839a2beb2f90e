import { contains, pathRules } from "../paths/path-rules.js";
import type { HostContext } from "../calls/resources.js";

export interface PathLocks {
  /** Runs the task after every earlier one on the same paths, or on a folder above or below them. */
  hold<T>(paths: readonly string[], signal: AbortSignal, task: () => Promise<T>): Promise<T>;
}

function unlessAborted(signal: AbortSignal, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) return abort();
    signal.addEventListener("abort", abort);
    void work.then(() => {
      signal.removeEventListener("abort", abort);
      resolve();
    });
  });
}

export function createPathLocks({ ports }: HostContext): PathLocks {
  const rules = pathRules(ports.machine.platform);
  const queue = new Set<{ paths: readonly string[]; done: Promise<unknown> }>();
  const overlap = (a: string, b: string): boolean => contains(rules, a, b) || contains(rules, b, a);
  return {
    hold(paths, signal, task) {
      const ahead = [...queue].filter((other) =>
        other.paths.some((theirs) => paths.some((ours) => overlap(ours, theirs))),
      );
      const result = unlessAborted(signal, Promise.all(ahead.map(({ done }) => done))).then(task);
      const leave = (): boolean => queue.delete(turn);
      const turn = { paths, done: result.then(leave, leave) };
      queue.add(turn);
      return result;
    },
  };
}
