import { setTimeout as sleep } from "node:timers/promises";
import { type Access, accessFrame } from "../../protocol/access.js";
import type { Connection } from "./connection.js";
import { LIMITS } from "./limits.js";

/** Nothing announces that a folder was made or deleted, and an older agent announces nothing at all. */
const RECHECK_MS = { doubtful: 3000, otherwise: 30_000 };
const LIST_WAIT_MS = 700;
const ON_DISK = ["missing", "notFolder", "moved"];

function bounded(access: Access): Access | undefined {
  const text = JSON.stringify(access, (key, value: unknown) => {
    if (typeof value === "string") return value.slice(0, LIMITS.factChars);
    return Array.isArray(value) ? value.slice(0, key === "approvals" ? LIMITS.approvals : LIMITS.accessItems) : value;
  });
  return text.length <= LIMITS.accessChars ? (JSON.parse(text) as Access) : undefined;
}

/** Follows what really holds on one connection. With an agent that can't say, `describe` stands in. */
export class AccessWatch {
  readonly #connection: Connection;
  readonly #answerMs: number;
  readonly #describe: () => Promise<void>;
  /** Oldest first. Each is read until a newer one speaks. */
  #streams: AbortController[] = [];
  #access: Access | undefined;
  #isOffered = true;
  #latest = { at: performance.now(), shortly: Promise.resolve() };
  #looking = 0;

  constructor(connection: Connection, answerMs: number, describe: () => Promise<void>) {
    this.#connection = connection;
    this.#answerMs = answerMs;
    this.#describe = describe;
  }

  get access(): Access | undefined {
    return this.#access;
  }

  /** Resolves once what is known follows from every grant that the computer has confirmed, or it has not answered. */
  look(): Promise<void> {
    return this.#track(async () => {
      if (!this.#isOffered || !(await this.#open())) await this.#describe();
    });
  }

  /** For right after the greeting, which has just described the computer. */
  start(): void {
    void this.#track(() => this.#open());
  }

  /** For when someone is looking. A computer that has gone to sleep holds them up once, and briefly. */
  freshen(): Promise<void> {
    const isDoubtful = this.#access?.folderProblems.some(({ reason }) => ON_DISK.includes(reason)) ?? true;
    const age = performance.now() - this.#latest.at;
    if (this.#looking === 0 && age > (isDoubtful ? RECHECK_MS.doubtful : RECHECK_MS.otherwise)) void this.look();
    return this.#latest.shortly;
  }

  #track(work: () => Promise<unknown>): Promise<void> {
    this.#looking += 1;
    const ended = (): void => void (this.#looking -= 1);
    const done = work().then(ended, ended);
    this.#latest = {
      at: performance.now(),
      shortly: Promise.race([done, sleep(LIST_WAIT_MS, undefined, { ref: false })]),
    };
    return done;
  }

  /** A new stream's first frame is a fresh look. Resolves with whether one came. */
  #open(): Promise<boolean> {
    const stream = new AbortController();
    this.#streams.push(stream);
    return new Promise<boolean>((resolve) => {
      const late = setTimeout(() => stream.abort(), this.#answerMs).unref();
      const settle = (came: boolean): void => {
        clearTimeout(late);
        resolve(came);
      };
      void this.#read(stream, () => settle(true)).finally(() => settle(false));
    });
  }

  async #read(stream: AbortController, heard: () => void): Promise<void> {
    try {
      for await (const frame of await this.#connection.host.watchAccess(undefined, { signal: stream.signal })) {
        const access = bounded(accessFrame.parse(frame));
        if (!access || stream.signal.aborted) break;
        for (const older of this.#streams.splice(0, this.#streams.indexOf(stream))) older.abort();
        this.#access = access;
        heard();
      }
    } catch (error) {
      if ((error as { status?: unknown } | undefined)?.status === 404) this.#isOffered = false;
    }
    this.#streams = this.#streams.filter((other) => other !== stream);
    // What can no longer be followed is not known, unless the computer has gone and this was its last word.
    if (this.#streams.length === 0 && this.#connection.open) this.#access = undefined;
    stream.abort();
  }
}
