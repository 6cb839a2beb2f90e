import { type FileHandle, open, readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { AuditEntry } from "../../ports/audit.js";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";
import { AUDIT_FILE, AUDIT_PART } from "./audit-file.js";
import { LineSplitter } from "../text/line-splitter.js";

const MAX_LINE_BYTES = 32 * 1024 * 1024;
const CHUNK_BYTES = 64 * 1024;
const POLL_MS = 200;

/** A line of the log, or `torn` for one that a crash or a full disk cut short. */
export type AuditLine = AuditEntry | "torn";

function parse(line: string | undefined): AuditLine {
  try {
    const entry = JSON.parse(line ?? "") as Partial<AuditEntry>;
    const { at, tool, args = {}, paths = [] } = entry;
    return typeof at === "string" &&
      typeof tool === "string" &&
      typeof args === "object" &&
      args !== null &&
      Array.isArray(paths)
      ? (entry as AuditEntry)
      : "torn";
  } catch {
    return "torn";
  }
}

/** One file of the log, held open so that it can be read to its end even if it is rotated meanwhile. */
class Part {
  position = 0;
  #lines = new LineSplitter(MAX_LINE_BYTES);

  private constructor(
    readonly handle: FileHandle,
    readonly inode: bigint,
    readonly sizeAtOpen: number,
  ) {}

  static async open(file: string): Promise<Part | undefined> {
    try {
      const handle = await open(file);
      const { ino, size } = await handle.stat({ bigint: true });
      return new Part(handle, ino, Number(size));
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw new Failure(`${file} can't be read: ${messageOf(error)}.`);
    }
  }

  rewind(): void {
    this.position = 0;
    this.#lines = new LineSplitter(MAX_LINE_BYTES);
  }

  /** Reads on, up to `end`. Unless `whole`, a last line without its line break is left for the next read. */
  async *read(end: number, whole: boolean): AsyncGenerator<AuditLine[]> {
    const batch = (lines: Iterable<string | undefined>): AuditLine[] =>
      [...lines].filter((line) => line !== "").map(parse);
    while (this.position < end) {
      const { buffer, bytesRead } = await this.handle.read(
        Buffer.allocUnsafe(CHUNK_BYTES),
        0,
        Math.min(CHUNK_BYTES, end - this.position),
        this.position,
      );
      if (bytesRead === 0) break;
      this.position += bytesRead;
      yield batch(this.#lines.push(buffer.subarray(0, bytesRead)));
    }
    if (whole) yield batch(this.#lines.end());
  }
}

/** Reads the log in batches, oldest first and across its rotated parts, in constant memory. */
export class AuditReader {
  readonly #stateDir: string;
  #parts: string[] = [];
  #current: Part | undefined;

  private constructor(stateDir: string) {
    this.#stateDir = stateDir;
  }

  static async open(stateDir: string): Promise<AuditReader> {
    const reader = new AuditReader(stateDir);
    await reader.#look();
    return reader;
  }

  /** The log as it was when opened. It can be read again, and gives the same lines. */
  async *history(since: number, following: boolean): AsyncGenerator<AuditLine[]> {
    const stamp = new Date(Math.max(0, since)).toISOString().replace(/[-:.]/g, "");
    yield* this.#readParts(this.#parts.filter((name) => name >= `audit-${stamp}`));
    this.#current?.rewind();
    if (this.#current) yield* this.#current.read(this.#current.sizeAtOpen, !following);
  }

  /** What is written after `history`, for ever. An empty batch comes whenever there is nothing new. */
  async *follow(): AsyncGenerator<AuditLine[]> {
    for (;;) {
      const before = this.#current;
      const inode = (await stat(join(this.#stateDir, AUDIT_FILE), { bigint: true }).catch(() => undefined))?.ino;
      const rotated = inode !== before?.inode;
      if (before) yield* before.read(Infinity, rotated);
      if (rotated) {
        const seen = new Set(this.#parts);
        await this.#look();
        yield* this.#readParts(
          this.#parts.filter((name) => !seen.has(name)),
          before?.inode,
        );
        await before?.handle.close();
      } else {
        yield [];
        await sleep(POLL_MS);
      }
    }
  }

  async close(): Promise<void> {
    await this.#current?.handle.close();
  }

  async #look(): Promise<void> {
    this.#current = await Part.open(join(this.#stateDir, AUDIT_FILE));
    this.#parts = (await readdir(this.#stateDir).catch(() => [])).filter((name) => AUDIT_PART.test(name)).sort();
  }

  async *#readParts(names: readonly string[], alreadyRead?: bigint): AsyncGenerator<AuditLine[]> {
    for (const name of names) {
      const part = await Part.open(join(this.#stateDir, name));
      try {
        if (part && part.inode !== this.#current?.inode && part.inode !== alreadyRead) yield* part.read(Infinity, true);
      } finally {
        await part?.handle.close();
      }
    }
  }
}
