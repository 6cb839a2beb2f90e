import { type FileHandle, open } from "node:fs/promises";
import { dirname } from "node:path";
import { withDraft } from "../files/disk/drafts.js";
import { ignore } from "../files/disk/failures.js";
import { holding, PinnedFolder, type Spot } from "../files/disk/pinned.js";

/** A draft that outlasts a call. */
export interface LentDraft {
  readonly spot: Spot;
  /** Clears whatever has the name by then. */
  giveBack(): Promise<void>;
}

export function lendDraft(stateDir: string, folder: string): Promise<LentDraft> {
  return new Promise((lend, fail) => {
    const over: Promise<void> = holding(PinnedFolder.take(folder), (pinned) =>
      withDraft(stateDir, pinned, (spot) => new Promise<void>((done) => lend({ spot, giveBack: () => after(done) }))),
    ).catch(fail);
    const after = (done: () => void): Promise<void> => {
      done();
      return over;
    };
  });
}

/** A large file on its way, private and under another name beside its place. */
export class Staged {
  readonly draft: LentDraft;
  readonly handle: FileHandle;
  /** How much is there without a gap. */
  filled = 0;
  readonly #ahead = new Map<number, number>();

  private constructor(draft: LentDraft, handle: FileHandle) {
    this.draft = draft;
    this.handle = handle;
  }

  static async begin(stateDir: string, path: string): Promise<Staged> {
    const draft = await lendDraft(stateDir, dirname(path));
    try {
      return new Staged(draft, await open(draft.spot.route, "wx", 0o600));
    } catch (error) {
      await draft.giveBack();
      throw error;
    }
  }

  async write(offset: number, bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length;)
      done += (await this.handle.write(bytes, done, bytes.length - done, offset + done)).bytesWritten;
    this.#ahead.set(offset, bytes.length);
    for (let length; (length = this.#ahead.get(this.filled)) !== undefined; this.filled += length)
      this.#ahead.delete(this.filled);
  }

  async clear(): Promise<void> {
    await this.handle.close().catch(ignore);
    await this.draft.giveBack();
  }
}
