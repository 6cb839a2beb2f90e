import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { ChangedEntry, FileState } from "../../../ports/checkpoints.js";
import { Failure, messageOf } from "../../../ports/failure.js";
import type { Chunks } from "../../../ports/fs.js";
import type { EntryToSave, Version } from "../../../ports/history.js";
import { makeFolders } from "../../state/make-folders.js";
import { writeNew } from "../disk/drafts.js";
import { explain, explained, ignore } from "../disk/failures.js";
import { packed, readEntries, readSaved } from "./saved.js";

/** The part of the history that holds files' contents, beside the records of their changes. */
export class SavedContents {
  /** Since the history was last tidied. */
  protected addedBytes = 0;
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async save(id: string, version: Version, content: Chunks): Promise<string> {
    const file = join(this.#folder, `${id}.${version}`);
    try {
      await makeFolders(this.#folder);
      await rm(file, { force: true });
      return await writeNew(file, 0o600, content, async (handle) => {
        const { size } = await handle.stat();
        this.addedBytes += size;
      });
    } catch (error) {
      await rm(file, { force: true }).catch(ignore);
      throw new Failure(
        "The file was left as it is, because its present version can't be saved first: " +
          `${messageOf(explain(error, this.#folder))}`,
      );
    }
  }

  async saveEntries(
    id: string,
    entries: AsyncIterable<EntryToSave> | Iterable<EntryToSave>,
  ): Promise<{ entries: number; savedBytes: number }> {
    const saved: ChangedEntry[] = [];
    let savedBytes = 0;
    const write = async (ending: string, content: Chunks): Promise<void> => {
      const file = join(this.#folder, `${id}.${ending}`);
      await makeFolders(this.#folder);
      await rm(file, { force: true });
      await writeNew(file, 0o600, content, async (handle) => {
        savedBytes += (await handle.stat()).size;
      });
    };
    await explained(this.#folder, write("files", packed(entries, saved)));
    const lines = saved.map((entry) => `${JSON.stringify(entry)}\n`);
    await explained(this.#folder, write("entries", [Buffer.from(lines.join(""))]));
    this.addedBytes += savedBytes;
    return { entries: saved.length, savedBytes };
  }

  saved(id: string): Chunks {
    return this.version(id, "before");
  }

  version(id: string, version: Version): Chunks {
    return readSaved(join(this.#folder, `${id}.${version}`));
  }

  entries(id: string): AsyncIterable<ChangedEntry> {
    return readEntries(join(this.#folder, `${id}.entries`));
  }

  content(id: string, { offset = 0, size }: FileState): Chunks {
    return size === 0 ? [] : readSaved(join(this.#folder, `${id}.files`), { start: offset, end: offset + size - 1 });
  }
}
