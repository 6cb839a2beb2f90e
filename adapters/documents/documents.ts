import { createHash } from "node:crypto";
import { Worker } from "node:worker_threads";
import type { DocumentPart, DocumentsPort, DocumentText, Unreadable } from "../../ports/documents.js";
import { MAX_TEXT_CHARS, type Message } from "./parsing.js";

const MIB = 1024 * 1024;
const LIMITS = { bytes: 100 * MIB, ms: 20_000, memory: 1024 * MIB, chars: MAX_TEXT_CHARS };
const MEMORY_CHECK_MS = 50;
/** Long enough for a search to bring its next document. */
const KEEP_THREAD_MS = 500;
/** Long enough for a model to ask for the next page, or to follow a match. */
const KEEP_TEXT_MS = 60_000;

type Outcome = DocumentText | Unreadable;
type Parser = keyof typeof SCRIPTS;

const SCRIPTS = {
  pdf: () => import("./pdf-worker.ts?script"),
  office: () => import("./office-worker.ts?script"),
};

function parserFor(bytes: Uint8Array): Parser {
  const start = Buffer.from(bytes.subarray(0, 1024));
  return start.includes("%PDF-") && start.toString("latin1", 0, 2) !== "PK" ? "pdf" : "office";
}

/** Parsers never yield and can take much memory, so they get a thread, and one document at a time. */
class Documents implements DocumentsPort {
  readonly maxBytes: number;
  readonly #limits: typeof LIMITS;
  readonly #threads = new Map<Parser, Worker>();
  readonly #recent = new Map<string, { text: DocumentText; chars: number }>();
  #queue: Promise<unknown> = Promise.resolve();
  #threadTimer: NodeJS.Timeout | undefined;
  #textTimer: NodeJS.Timeout | undefined;

  constructor(limits: typeof LIMITS) {
    this.#limits = limits;
    this.maxBytes = limits.bytes;
  }

  read(bytes: Uint8Array, signal: AbortSignal): Promise<Outcome> {
    const turn = this.#queue.then(() => this.#recallOrParse(bytes, signal));
    this.#queue = turn.then(
      () => undefined,
      () => undefined,
    );
    return new Promise((resolve, reject) => {
      const stop = (): void => reject(signal.reason);
      signal.addEventListener("abort", stop);
      void turn.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
    });
  }

  async #recallOrParse(bytes: Uint8Array, signal: AbortSignal): Promise<Outcome> {
    signal.throwIfAborted();
    const key = createHash("sha256").update(bytes).digest("hex");
    clearTimeout(this.#threadTimer);
    try {
      const known = this.#recent.get(key);
      if (known) return known.text;
      const outcome = await this.#parse(parserFor(bytes), bytes, signal);
      signal.throwIfAborted();
      if ("parts" in outcome) this.#remember(key, outcome);
      return outcome;
    } finally {
      this.#threadTimer = setTimeout(() => this.#endThreads(), KEEP_THREAD_MS).unref();
    }
  }

  #remember(key: string, text: DocumentText): void {
    this.#recent.set(key, { text, chars: text.parts.reduce((sum, part) => sum + part.text.length, 0) });
    let kept = 0;
    for (const [older, { chars }] of [...this.#recent].reverse())
      if ((kept += chars) > this.#limits.chars) this.#recent.delete(older);
    clearTimeout(this.#textTimer);
    this.#textTimer = setTimeout(() => this.#recent.clear(), KEEP_TEXT_MS).unref();
  }

  #endThreads(): void {
    for (const thread of this.#threads.values()) void thread.terminate();
    this.#threads.clear();
  }

  async #thread(parser: Parser): Promise<Worker> {
    const running = this.#threads.get(parser);
    if (running) return running;
    const thread = new Worker((await SCRIPTS[parser]()).default, { eval: true, execArgv: [], env: {} });
    this.#threads.set(parser, thread);
    return thread.on("error", () => this.#threads.get(parser) === thread && this.#threads.delete(parser));
  }

  async #parse(parser: Parser, bytes: Uint8Array, signal: AbortSignal): Promise<Outcome> {
    const thread = await this.#thread(parser);
    signal.throwIfAborted();
    const { ms, memory, chars } = this.#limits;
    const text = { parts: [] as DocumentPart[], gaps: [] as string[], remark: undefined as string | undefined };
    let room = chars;
    return new Promise((resolve) => {
      const finish = (outcome: Outcome): void => {
        clearTimeout(deadline);
        clearInterval(watch);
        signal.removeEventListener("abort", fail);
        thread.off("message", take).off("error", fail).unref();
        resolve(outcome);
      };
      const fail = (): void => {
        this.#endThreads();
        finish({ fault: "parser failed", reason: "could not be read, because its parser crashed" });
      };
      const cutShort = (reason: string): void => {
        this.#endThreads();
        const last = text.parts.at(-1);
        if (!last) return finish({ fault: "over a limit", reason });
        text.gaps.push(`The file ${reason}, so its text stops in ${last.name}.`);
        finish(text);
      };
      const take = (message: Message): void => {
        if ("end" in message) finish(message.end ?? text);
        else if ("gap" in message) text.gaps.push(message.gap);
        else if ("remark" in message) text.remark = message.remark;
        else if ("part" in message) {
          text.parts.push({ name: message.part.name, text: message.part.text.slice(0, room).toWellFormed() });
          room -= message.part.text.length;
          if (room < 0) cutShort(`has more than ${chars.toLocaleString("en")} characters`);
        }
      };
      const deadline = setTimeout(() => cutShort(`takes more than ${ms / 1000} s to read`), ms);
      // A thread's own limits leave out buffers, which is where a PDF's streams unpack.
      const ceiling = process.memoryUsage.rss() + memory;
      const watch = setInterval(() => {
        if (process.memoryUsage.rss() > ceiling) cutShort(`takes more than ${memory / MIB} MiB of memory to read`);
      }, MEMORY_CHECK_MS);
      signal.addEventListener("abort", fail);
      // A view would bring its whole buffer along.
      const copy = new Uint8Array(bytes);
      thread.on("message", take).on("error", fail).postMessage(copy, [copy.buffer]);
    });
  }
}

export function createDocuments(limits: Partial<typeof LIMITS> = {}): DocumentsPort {
  return new Documents({ ...LIMITS, ...limits });
}
