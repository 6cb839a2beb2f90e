import { randomBytes } from "node:crypto";
import {
  appendFileSync,
  closeSync,
  constants,
  openSync,
  readSync,
  statfsSync,
  statSync,
  truncateSync,
  writeSync,
} from "node:fs";
import { dirname } from "node:path";
import { attempt } from "../../ports/failure.js";

const RESERVE_BYTES = 1024 * 1024;
/** The file's start is never given up. It is overwritten in place, which takes no new space. */
const HEAD_BYTES = 512;
const BLOCK_BYTES = 4096;
/** Kept from calls that are about to start, for the outcomes of those that have, and for the owner's commands. */
const LAST_BYTES = 64 * 1024;

/** Records that could not be written. */
export interface Gap {
  readonly lost: number;
  readonly from: string;
  readonly to: string;
}

/** Disk space held for the audit log, and a place to note a gap until the log can take it. Nothing here throws. */
export class AuditReserve {
  readonly #file: string;

  constructor(file: string) {
    this.#file = file;
  }

  /** Takes no more than a quarter of what is free. True once it is whole. */
  fill(): boolean {
    const filled = attempt(() => {
      if (this.#size() >= RESERVE_BYTES) return true;
      if (this.#size() < HEAD_BYTES) this.noteGap(undefined);
      const { bavail, bsize } = statfsSync(dirname(this.#file));
      const missing = Math.min(RESERVE_BYTES, Math.floor((bavail * bsize) / 4)) - this.#size();
      // Random, so that a disk which compresses really sets the space aside.
      if (missing > 0) appendFileSync(this.#file, randomBytes(missing), { mode: 0o600 });
      return this.#size() >= RESERVE_BYTES;
    });
    return filled === true;
  }

  /** Frees room for one line, and no more, since whatever filled the disk would take the rest. */
  release(bytes: number, toTheLast: boolean): boolean {
    const released = attempt(() => {
      const left = this.#size() - Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;
      if (left < (toTheLast ? HEAD_BYTES : LAST_BYTES)) return false;
      truncateSync(this.#file, left);
      return true;
    });
    return released === true;
  }

  gap(): Gap | undefined {
    return this.#opened(constants.O_RDONLY, (descriptor) => {
      const head = Buffer.alloc(HEAD_BYTES, " ");
      readSync(descriptor, head, 0, HEAD_BYTES, 0);
      const gap = JSON.parse(head.toString()) as Gap;
      return gap.lost > 0 ? gap : undefined;
    });
  }

  noteGap(gap: Gap | undefined): boolean {
    const head = JSON.stringify(gap ?? {}).padEnd(HEAD_BYTES);
    return this.#opened(constants.O_RDWR | constants.O_CREAT, (file) => writeSync(file, head, 0)) === HEAD_BYTES;
  }

  #size(): number {
    return statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0;
  }

  #opened<T>(flags: number, use: (descriptor: number) => T): T | undefined {
    return attempt(() => {
      const descriptor = openSync(this.#file, flags, 0o600);
      try {
        return use(descriptor);
      } finally {
        closeSync(descriptor);
      }
    });
  }
}
