import type { Confinement } from "../../ports/permit.js";
import type { CommandTree, RunningEntry } from "../../ports/running.js";
import type { Target } from "./decide-path.js";
import type { Needs } from "./needs.js";

/** Why running work was ended early. It is the `reason` of the work's signal. */
export class Ended extends Error {}

/** What the gate allowed some running work to do, kept so that it can be decided again. */
export interface Admission {
  readonly needs: Needs;
  readonly targets: readonly Target[];
  readonly confinement: Confinement | undefined;
}

/** How the owner sees some work. */
export interface Listing {
  readonly entry: RunningEntry;
  /** With this, the work is listed only while one of these processes runs. */
  readonly remains?: CommandTree;
}

/** A call, a job or anything else that runs under a grant. */
export class Work {
  readonly admissions: Admission[] = [];
  listing: Listing | undefined;
  /** It only gets ready for a later call, so it ends as soon as that call would be asked about. */
  isSpare = false;
  /** Resolves once the work has really stopped. */
  readonly released: Promise<void>;
  readonly #onRelease: (work: Work) => void;
  #resolveReleased!: () => void;
  #controller: AbortController | undefined;
  #ended: Ended | undefined;
  #onEnd: (() => void) | undefined;

  constructor(onRelease: (work: Work) => void) {
    this.#onRelease = onRelease;
    this.released = new Promise((resolve) => (this.#resolveReleased = resolve));
  }

  /** Made on demand: most calls never ask for it, and it is costly next to a small read. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#ended) this.#controller.abort(this.#ended);
    return this.#controller.signal;
  }

  get ended(): Ended | undefined {
    return this.#ended;
  }

  /** Sets the one listener that hears of the end without a signal. */
  whenEnded(listener: (() => void) | undefined): void {
    this.#onEnd = listener;
    if (this.#ended) listener?.();
  }

  end(why: string): void {
    if (this.#ended) return;
    this.#ended = new Ended(why);
    this.#controller?.abort(this.#ended);
    this.#onEnd?.();
  }

  release(): void {
    this.#onRelease(this);
    this.#resolveReleased();
  }
}

/** The part of the gate that holds running work. It makes no permits. */
export interface WorkRegister {
  readonly works: readonly Work[];
  begin(parent: Work): Work;
  resume(admissions: readonly Admission[]): Work;
}
