import { Failure } from "../../ports/failure.js";
import type { Chunks, OpenFile } from "../../ports/fs.js";
import { concat } from "../common/bytes.js";
import { quote } from "../common/text.js";
import { UTF8 } from "./charset.js";

/** A larger file is known by its stamp, so that a page of it costs no more than before. */
const HASHED_BYTES = 32 * 1024;

/** FNV-1a, twice over with different primes. It tells accidents apart, and keeps no secret. */
function digest(bytes: Uint8Array): string {
  let [first, second] = [0x811c9dc5, bytes.length];
  for (const byte of bytes) {
    first = Math.imul(first ^ byte, 0x01000193);
    second = Math.imul(second ^ byte, 0x9e3779b1) ^ (second >>> 15);
  }
  // The letter keeps a client from taking it for a number.
  return `r${[first, second].map((half) => (half >>> 0).toString(36).padStart(7, "0")).join("")}`;
}

/** Take it before the content: a change in between then makes it stale, and never vouches for what was not seen. */
export async function revisionOf(file: OpenFile): Promise<string> {
  return digest(file.size > HASHED_BYTES ? UTF8.encode(file.stamp) : await file.read(0, file.size));
}

/** From what was written where that is enough, since another program may have changed the file again already. */
export async function revisionAfter(written: Chunks, open: () => Promise<OpenFile>): Promise<string> {
  const parts: readonly Uint8Array[] | undefined = Array.isArray(written) ? written : undefined;
  if (parts && parts.reduce((size, { length }) => size + length, 0) <= HASHED_BYTES) return digest(concat(parts));
  const file = await open();
  return revisionOf(file).finally(() => file.close());
}

export async function requireRevision(file: OpenFile | undefined, path: string, given: string): Promise<void> {
  const revision = /\br[\da-z]{14}\b/.exec(given.toLowerCase())?.[0];
  if (revision === undefined)
    throw new Failure(
      `Nothing was changed: ${quote(given)} is no revision. Give the one in read_file's note, or leave revision out.`,
    );
  if (!file)
    throw new Failure(`Nothing was changed: ${quote(path)} no longer exists. To create it anew, leave revision out.`);
  if ((await revisionOf(file)) !== revision)
    throw new Failure(
      `Nothing was changed: ${quote(path)} has changed since revision ${revision}. ` +
        "Read it again, make your change to what it holds now, and give the new revision.",
    );
}
