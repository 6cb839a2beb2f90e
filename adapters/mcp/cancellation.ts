import type { CancelSignal } from "../../ports/session.js";

/** A cheap AbortSignal for one request. It holds one listener, since only that request's call listens. */
export class Cancellation implements CancelSignal {
  aborted = false;
  #listener: (() => void) | undefined;

  addEventListener(_type: "abort", listener: () => void): void {
    this.#listener = listener;
  }

  removeEventListener(): void {
    this.#listener = undefined;
  }

  cancel(): void {
    this.aborted = true;
    this.#listener?.();
  }
}
