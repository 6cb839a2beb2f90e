import { Failure } from "../../ports/failure.js";

export class Overdue extends Failure {}

export const ignore = (): undefined => undefined;

/**
 * Runs `work` with a signal that also fires at the deadline, and rejects as soon as it does, so late work sends no
 * input.
 */
export function bounded<T>(
  ms: number,
  overdue: string,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    outer?.throwIfAborted();
    const controller = new AbortController();
    const finish = (): void => {
      clearTimeout(timer);
      outer?.removeEventListener("abort", onAbort);
    };
    const stop = (reason: unknown): void => {
      finish();
      controller.abort(reason);
      reject(reason);
    };
    const onAbort = (): void => stop(outer?.reason);
    const timer = setTimeout(() => stop(new Overdue(overdue)), ms);
    outer?.addEventListener("abort", onAbort);
    work(controller.signal).then(resolve, reject).finally(finish).catch(ignore);
  });
}

/** The result, or undefined if the work fails or takes longer than `ms`. */
export function attempt<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return bounded(ms, "", undefined, () => work).catch(ignore);
}
