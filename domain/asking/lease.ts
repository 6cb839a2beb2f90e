import type { Cancel, Clock } from "../../ports/clock.js";
import { messageOf } from "../../ports/failure.js";
import type { Work } from "../grant/work.js";

const RAN_OUT = "It ran out.";

/** A request or an approval. It holds for a time, and like any work only while the grant covers it. */
export class Lease {
  readonly #clock: Clock;
  readonly #work: Work;
  #until = 0;
  #cancelTimer: Cancel | undefined;

  constructor(clock: Clock, work: Work, ms: number) {
    this.#clock = clock;
    this.#work = work;
    this.renew(ms);
  }

  get until(): number {
    return this.#until;
  }

  /** The wall clock counts too, since timers stand still while a computer sleeps. */
  holds(): boolean {
    if (this.#clock.now() > this.#until) this.end(RAN_OUT);
    return !this.#work.ended;
  }

  /** Must be called once. */
  whenOver(listener: (why: string) => void): void {
    this.#work.whenEnded(() => {
      this.#cancelTimer?.();
      this.#work.release();
      listener(messageOf(this.#work.ended));
    });
  }

  renew(ms: number): void {
    this.#cancelTimer?.();
    this.#until = this.#clock.now() + ms;
    // A timer can't be set beyond 2^31 ms. `holds` still sees the end of a longer lease.
    this.#cancelTimer = ms < 2 ** 31 ? this.#clock.after(ms, () => this.end(RAN_OUT)) : undefined;
  }

  end(why: string): void {
    this.#work.end(why);
  }
}
