import { createHash } from "node:crypto";
import { appendFileSync, rmSync, type Stats, truncateSync } from "node:fs";
import { open, readlink } from "node:fs/promises";
import { join } from "node:path";
import type { ChangedEntry, EntryState, FileState } from "../../ports/checkpoints.js";
import type { Recording } from "../../ports/copying.js";
import { Failure } from "../../ports/failure.js";
import { hashOf, Pack } from "../checkpoints/pack.js";
import { until } from "../files/disk/drafts.js";
import { explained } from "../files/disk/failures.js";
import { contentOf } from "../files/disk/reading.js";
import { makeFolders } from "../state/make-folders.js";

/** Keeps what an upload does in the form of a command's change, so that undo and `diff` need nothing new. */
export class Ledger {
  entries = 0;
  readonly #folder: string;
  readonly #list: string;
  readonly #recording: Recording;
  #pack: Pack | undefined;
  #listBytes = 0;
  #lastBatch = { entries: 0, listBytes: 0 };

  constructor(stateDir: string, recording: Recording) {
    this.#folder = join(stateDir, "changes");
    this.#list = join(this.#folder, `${recording.id}.entries`);
    this.#recording = recording;
  }

  get savedBytes(): number {
    return this.#listBytes + (this.#pack?.size ?? 0);
  }

  /** Saves the file or link that is about to be replaced. */
  async saveOld(path: string, stats: Stats): Promise<EntryState> {
    if (stats.isSymbolicLink()) return { kind: "link", target: await readlink(path) };
    const pack = await this.#opened();
    if (!pack.hasRoomFor(stats.size))
      throw new Failure("It was left as it is, because the disk has no room to save its present version first.");
    const [offset, hash] = [pack.size, createHash("sha256")];
    for await (const chunk of until(this.#recording.signal, contentOf(path))) {
      pack.add(chunk);
      hash.update(chunk);
    }
    const size = pack.size - offset;
    return { kind: "file", mode: stats.mode & 0o7777, size, hash: `sha256:${hash.digest("hex")}`, offset };
  }

  /** A file without a saved copy goes to the trash when it is undone. */
  async saveNew(file: FileState, bytes: Uint8Array): Promise<FileState> {
    const pack = await this.#opened();
    return pack.hasRoomFor(bytes.length) ? { ...file, hash: hashOf(bytes), offset: pack.add(bytes) } : file;
  }

  /** Comes before the disk changes. After a kill, undo passes over the entries that never happened. */
  async announce(batch: readonly ChangedEntry[]): Promise<void> {
    const pack = await this.#opened();
    this.#lastBatch = { entries: this.entries, listBytes: this.#listBytes };
    try {
      await explained(this.#folder, (async () => this.#append(batch))());
      await this.#recording.beforeChange();
      if (!batch.some(({ before }) => before)) return;
      for (const path of [pack.path, this.#list]) {
        const handle = await open(path, "r+");
        await explained(this.#folder, handle.sync()).finally(() => handle.close());
      }
    } catch (error) {
      this.correct([]);
      throw error;
    }
  }

  /** Replaces the last batch by those of its entries that happened. */
  correct(done: readonly ChangedEntry[]): void {
    ({ entries: this.entries, listBytes: this.#listBytes } = this.#lastBatch);
    truncateSync(this.#list, this.#listBytes);
    this.#append(done);
  }

  close(): void {
    this.#pack?.close();
    if (this.#pack && this.entries === 0)
      for (const path of [this.#pack.path, this.#list]) rmSync(path, { force: true });
  }

  #append(batch: readonly ChangedEntry[]): void {
    const lines = Buffer.from(batch.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
    appendFileSync(this.#list, lines, { mode: 0o600 });
    this.#listBytes += lines.length;
    this.entries += batch.length;
  }

  async #opened(): Promise<Pack> {
    if (!this.#pack) await explained(this.#folder, makeFolders(this.#folder));
    return (this.#pack ??= new Pack(join(this.#folder, `${this.#recording.id}.files`)));
  }
}
