import { type FSWatcher, readFileSync, watch } from "node:fs";
import { isOnLocalDisk } from "../files/paths/local-disk.js";

/** The owner's editor and dev servers draw on the same allowance of watches. */
const SHARE_OF_WATCHES = 1 / 8;

let watchesLeft: number | undefined;

/**
 * Tells that nothing in a project has changed since its last walk began, which saves the walk before a command.
 * Only inotify on a local disk reports a change before the call that made it returns. It can miss a write through a
 * memory map, so the walk after a command is never left out.
 */
export class Stillness {
  readonly #watchers = new Map<string, { watcher: FSWatcher; ino: number }>();
  #canTell: boolean;
  #isStill = false;

  constructor(root: string) {
    this.#canTell = isOnLocalDisk(root);
  }

  get isStill(): boolean {
    return this.#canTell && this.#isStill;
  }

  beginWalk(): void {
    this.#isStill = true;
  }

  watch(folder: string, ino: number): void {
    if (!this.#canTell || this.#watchers.get(folder)?.ino === ino) return;
    try {
      this.#drop(folder);
      watchesLeft ??= Number(readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8")) * SHARE_OF_WATCHES;
      if (watchesLeft < 1) return this.close();
      const watcher = watch(folder, { persistent: false }, (event) => {
        this.#isStill = false;
        // The folder itself may be what went, and a new one can get its number.
        if (event === "rename") this.#drop(folder);
      });
      this.#watchers.set(folder, { watcher: watcher.on("error", () => this.close()), ino });
      watchesLeft--;
    } catch {
      this.close();
    }
  }

  close(): void {
    this.#canTell = false;
    for (const folder of this.#watchers.keys()) this.#drop(folder);
  }

  #drop(folder: string): void {
    this.#watchers.get(folder)?.watcher.close();
    if (this.#watchers.delete(folder) && watchesLeft !== undefined) watchesLeft++;
  }
}
