import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, fsyncSync, openSync, readSync, statfsSync, writeSync } from "node:fs";

const SPARE_BYTES = 512 * 1024 ** 2;
const SPARE_SHARE = 1 / 10;
const LOOK_EVERY_BYTES = 1024 ** 2;

export const hashOf = (bytes: Uint8Array): string => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

export function readAt(descriptor: number, offset: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  let filled = 0;
  for (let got = 1; got > 0 && filled < size; filled += got)
    got = readSync(descriptor, bytes, filled, size - filled, offset + filled);
  return bytes.subarray(0, filled);
}

/** Contents one after another in a single file, which is many times quicker and smaller than a file for each. */
export class Pack {
  readonly path: string;
  size: number;
  readonly #descriptor: number;
  #allowance = 0;

  constructor(path: string) {
    this.path = path;
    this.#descriptor = openSync(path, constants.O_RDWR | constants.O_CREAT, 0o600);
    this.size = fstatSync(this.#descriptor).size;
  }

  /** A checkpoint must never be what fills the owner's disk. */
  hasRoomFor(bytes: number): boolean {
    if (bytes > this.#allowance) {
      const { bavail, blocks, bsize } = statfsSync(this.path);
      const room = bavail * bsize - Math.min(SPARE_BYTES, blocks * bsize * SPARE_SHARE);
      this.#allowance = Math.min(room, bytes + LOOK_EVERY_BYTES);
    }
    return bytes <= this.#allowance;
  }

  /** Gives the offset. */
  add(bytes: Uint8Array): number {
    const offset = this.size;
    for (let done = 0; done < bytes.length;)
      done += writeSync(this.#descriptor, bytes, done, bytes.length - done, offset + done);
    this.size += bytes.length;
    this.#allowance -= bytes.length;
    return offset;
  }

  read(offset: number, size: number): Buffer {
    return readAt(this.#descriptor, offset, size);
  }

  flush(): void {
    fsyncSync(this.#descriptor);
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}
