export const MAX_RUNNING = 32;
const MAX_WAITING = 1000;
const MAX_WAITING_CHARS = 128 * 1024 * 1024;

/** A link's calls take turns in the order they came. */
export class Slots {
  readonly size: number;
  #running = 0;
  #waitingChars = 0;
  readonly #waiting = new Set<() => void>();

  constructor(size: number = MAX_RUNNING) {
    this.size = size;
  }

  get waiting(): number {
    return this.#waiting.size;
  }

  /** `size` is the length of the call's arguments, which are held while it waits. */
  hasRoomFor(size: number): boolean {
    return this.#waiting.size < MAX_WAITING && this.#waitingChars + size <= MAX_WAITING_CHARS;
  }

  tryTake(): boolean {
    if (this.#running >= this.size) return false;
    this.#running++;
    return true;
  }

  /** Resolves true with a slot, or false when the signal fires first. */
  wait(signal: AbortSignal, size: number): Promise<boolean> {
    this.#waitingChars += size;
    return new Promise<boolean>((resolve) => {
      if (signal.aborted) return resolve(false);
      const admit = (): void => resolve(true);
      this.#waiting.add(admit);
      signal.addEventListener("abort", () => this.#waiting.delete(admit) && resolve(false));
    }).finally(() => (this.#waitingChars -= size));
  }

  release(): void {
    const [next] = this.#waiting;
    if (next) {
      this.#waiting.delete(next);
      next();
    } else {
      this.#running--;
    }
  }
}
