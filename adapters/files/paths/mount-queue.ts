import { Failure } from "../../../ports/failure.js";

const DEAD_AFTER_MS = 10_000;

interface Line {
  last: Promise<unknown>;
  busySince: number | undefined;
}

/**
 * Lookups on one slow mount take turns.
 * Node has four threads for all files and name lookups, and a dead mount must hold only one.
 */
export class MountQueue {
  readonly #lines = new Map<string, Line>();
  readonly #now: () => number;

  constructor(now: () => number = () => performance.now()) {
    this.#now = now;
  }

  inTurn<T>(mount: string, lookUp: () => Promise<T>): Promise<T> {
    const line = this.#lines.get(mount) ?? { last: Promise.resolve(), busySince: undefined };
    if (line.busySince !== undefined && this.#now() - line.busySince > DEAD_AFTER_MS) {
      return Promise.reject(new Failure(`the mount ${mount} is not answering. The owner can reconnect or unmount it.`));
    }
    const result = line.last.then(() => {
      line.busySince = this.#now();
      return lookUp().finally(() => (line.busySince = undefined));
    });
    line.last = result.catch(() => undefined);
    this.#lines.set(mount, line);
    return result;
  }
}
