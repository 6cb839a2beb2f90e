import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import type { ChangedEntry } from "../../../ports/checkpoints.js";
import { Failure, messageOf } from "../../../ports/failure.js";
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
