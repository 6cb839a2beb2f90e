import { after } from "../../process/timer.js";

const ENTER = "\r";
/** Programs take an Enter within some 100 ms of other keys for part of a paste. */
const PAUSE_MS = 150;
/** For a program that shows nothing of what is typed, or never stops drawing. */
const LONGEST_PAUSE_MS = 500;
/** Time for a quick program to answer the Enter. */
const ANSWER_MS = 50;

/** Presses the Enter that ends a text by itself, once the program has shown the text and paused. */
export class Typist {
  readonly #send: (text: string) => void;
  #held: { done: () => void; stopLongest: () => void; stopPause?: () => void } | undefined;

  constructor(send: (text: string) => void) {
    this.#send = send;
  }

  write(text: string): void {
    this.#press();
    this.#send(text);
  }

  writeThenEnter(text: string): Promise<void> {
    this.write(text);
    return new Promise((done) => {
      this.#held = { done, stopLongest: after(LONGEST_PAUSE_MS, () => this.#pressWhenPossible()) };
    });
  }

  onOutput(): void {
    if (!this.#held) return;
    this.#held.stopPause?.();
    this.#held.stopPause = after(PAUSE_MS, () => this.#pressWhenPossible());
  }

  /** Gives up the Enter that is held, if there is one. */
  letGo(): void {
    if (!this.#held) return;
    this.#held.stopLongest();
    this.#held.stopPause?.();
    after(ANSWER_MS, this.#held.done);
    this.#held = undefined;
  }

  #press(): void {
    if (!this.#held) return;
    this.#send(ENTER);
    this.letGo();
  }

  #pressWhenPossible(): void {
    try {
      this.#press();
    } catch {
      // The text filled the backlog, but it was accepted, so its Enter must follow.
      this.#held?.stopLongest();
      if (this.#held) this.#held.stopLongest = after(LONGEST_PAUSE_MS, () => this.#pressWhenPossible());
    }
  }
}
