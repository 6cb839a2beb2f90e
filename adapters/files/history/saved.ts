import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import type { ChangedEntry, EntryState } from "../../../ports/checkpoints.js";
import { Failure, messageOf } from "../../../ports/failure.js";
import type { EntryToSave, StateToSave } from "../../../ports/history.js";
import { explain } from "../disk/failures.js";

const unreadable = (error: unknown, file: string): Failure =>
  new Failure(`The saved version can't be read: ${messageOf(explain(error, file))}`);

export async function* readSaved(file: string, range?: { start: number; end: number }): AsyncGenerator<Uint8Array> {
  try {
    yield* createReadStream(file, range) as AsyncIterable<Uint8Array>;
  } catch (error) {
    throw unreadable(error, file);
  }
}

/** Gives the contents one after another, and adds each entry to `saved` with their fingerprints and places. */
export async function* packed(
  entries: AsyncIterable<EntryToSave> | Iterable<EntryToSave>,
  saved: ChangedEntry[],
): AsyncGenerator<Uint8Array> {
  let end = 0;
  async function* pack(side: StateToSave | undefined): AsyncGenerator<Uint8Array, EntryState | undefined> {
    if (side?.kind !== "file" || !side.content) return side;
    const [hash, offset] = [createHash("sha256"), end];
    for await (const chunk of side.content) {
      hash.update(chunk);
      end += chunk.length;
      yield chunk;
    }
    return { kind: "file", mode: side.mode, size: end - offset, hash: `sha256:${hash.digest("hex")}`, offset };
  }
  for await (const { path, before, after } of entries)
    saved.push({ path, before: yield* pack(before), after: yield* pack(after) });
}

export async function* readEntries(file: string): AsyncGenerator<ChangedEntry> {
  const input = createReadStream(file);
  try {
    for await (const line of createInterface({ input })) if (line !== "") yield JSON.parse(line) as ChangedEntry;
  } catch (error) {
    throw unreadable(error, file);
  } finally {
    input.destroy();
  }
}
