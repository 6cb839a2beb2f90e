import { existsSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import type { ChangedEntry, EntryState } from "../../ports/checkpoints.js";
import { CARRIES, type Entry, type FileEntry, type Load, type Problem, type Sink } from "../../ports/copying.js";
import { codeOf, Failure } from "../../ports/failure.js";
import { hashOf } from "../checkpoints/pack.js";
import { ignore } from "../files/disk/failures.js";
import type { Ledger } from "./ledger.js";
import { LEADS_OUT, pacer, pathOf, problemOf, staysInside } from "./names.js";
import { type Arrival, Placer, setFolderMode } from "./placing.js";
import { Staged } from "./staging.js";

const MAX_STAGED = 32;

interface Ready {
  readonly arrival: Arrival;
  readonly old: Stats | undefined;
  readonly change: ChangedEntry;
}

const stateOf = (entry: Entry): EntryState =>
  entry.kind === "link"
    ? { kind: "link", target: entry.target }
    : entry.kind === "folder"
      ? { kind: "folder", mode: entry.mode }
      : { kind: "file", mode: entry.mode, size: entry.size };

function missingAbove(path: string): Arrival[] {
  const above = dirname(path);
  if (above === path || existsSync(above)) return [];
  return [...missingAbove(above), { entry: { kind: "folder", name: "", mode: 0o755 }, path: above }];
}

/** Writes a copy at a real path on this disk, one step at a time. With a ledger, it can be undone. */
export class DiskSink implements Sink {
  /** How many files have taken their places. */
  files = 0;
  readonly #top: string;
  readonly #stateDir: string;
  readonly #ledger: Ledger | undefined;
  readonly #placer: Placer;
  readonly #signal: AbortSignal;
  readonly #pace: () => Promise<void>;
  readonly #expected = new Map<string, FileEntry>();
  readonly #staged = new Map<string, Staged>();
  /** Folders that get their read-only modes at the end. */
  readonly #toShut: [string, number][] = [];
  #last: Promise<unknown> = Promise.resolve();

  constructor(top: string, stateDir: string, signal: AbortSignal, ledger?: Ledger) {
    this.#top = top;
    this.#stateDir = stateDir;
    this.#ledger = ledger;
    this.#placer = new Placer(stateDir);
    this.#signal = signal;
    this.#pace = pacer(signal);
  }

  expects(name: string): boolean {
    return this.#expected.has(name);
  }

  plan(entries: readonly Entry[]): Promise<Problem[]> {
    return this.#inTurn(async (problems) => {
      const arrivals = entries.some(({ name }) => name === "") ? missingAbove(this.#top) : [];
      for (const entry of entries)
        await this.#attempt(entry.name, problems, async () => {
          const path = pathOf(this.#top, entry.name);
          if (entry.kind === "link" && !staysInside(entry.name, entry.target)) throw new Failure(LEADS_OUT);
          if (entry.kind === "file") this.#expected.set(entry.name, entry);
          else arrivals.push({ entry, path });
        });
      await this.#arrive(arrivals, problems);
    });
  }

  put({ parts, data }: Load): Promise<Problem[]> {
    return this.#inTurn(async (problems) => {
      const all = Buffer.from(data, "base64");
      const arrivals: Arrival[] = [];
      let start = 0;
      for (const { name, offset, length, hash } of parts) {
        const bytes = all.subarray(start, (start += length));
        await this.#attempt(name, problems, async () => {
          const entry = this.#expected.get(name);
          if (!entry || offset + length > entry.size) throw new Failure("It was not announced with this size.");
          if (bytes.length !== length || hashOf(bytes) !== hash)
            throw new Failure("It was damaged on the way: its checksum does not match.");
          const path = join(this.#top, name);
          const isWhole = length === entry.size && length <= CARRIES.wholeBytes;
          const staged = isWhole ? undefined : await this.#stage(name, path);
          await staged?.write(offset, bytes);
          if (staged && staged.filled < entry.size) return;
          this.#expected.delete(name);
          arrivals.push({ entry, path, ...(staged ? { staged } : { bytes }) });
        });
      }
      await this.#arrive(arrivals, problems);
      for (const { entry } of arrivals) await this.#forget(entry.name);
    });
  }

  async close(): Promise<void> {
    await this.#last;
    for (const name of this.#staged.keys()) await this.#forget(name);
    this.#expected.clear();
    for (const [path, mode] of this.#toShut.splice(0).reverse()) await setFolderMode(path, mode).catch(ignore);
  }

  #inTurn(step: (problems: Problem[]) => Promise<void>): Promise<Problem[]> {
    const problems: Problem[] = [];
    const turn = this.#last.then(() => step(problems)).finally(() => this.#placer.leave());
    this.#last = turn.catch(ignore);
    return turn.then(() => problems);
  }

  /** One entry's failure is listed, and the rest goes on. */
  async #attempt(name: string, problems: Problem[], step: () => Promise<void>): Promise<void> {
    await this.#pace();
    try {
      await step();
    } catch (error) {
      this.#signal.throwIfAborted();
      problems.push(problemOf(name, join(this.#top, name), error));
      await this.#forget(name);
    }
  }

  async #stage(name: string, path: string): Promise<Staged> {
    if (!this.#staged.has(name)) {
      if (this.#staged.size >= MAX_STAGED) throw new Failure(`${MAX_STAGED} other files are still unfinished.`);
      this.#staged.set(name, await Staged.begin(this.#stateDir, path));
    }
    return this.#staged.get(name) as Staged;
  }

  async #forget(name: string): Promise<void> {
    const staged = this.#staged.get(name);
    this.#staged.delete(name);
    this.#expected.delete(name);
    await staged?.clear();
  }

  async #prepare(arrival: Arrival, coming: ReadonlySet<string>): Promise<Ready | undefined> {
    const { entry, path, bytes } = arrival;
    const old = coming.has(dirname(path))
      ? undefined
      : await this.#placer.inspect(arrival).catch((error: unknown) => {
          throw codeOf(error) === "ENOENT" ? new Failure("Its folder could not be made.") : error;
        });
    if (old === "same") return undefined;
    const before = old && (await this.#ledger?.saveOld(path, old));
    const state = stateOf(entry);
    const after = bytes && state.kind === "file" ? await this.#ledger?.saveNew(state, bytes) : state;
    return { arrival, old, change: { path, before, after } };
  }

  async #arrive(arrivals: readonly Arrival[], problems: Problem[]): Promise<void> {
    const [ready, done, coming] = [[] as Ready[], [] as ChangedEntry[], new Set<string>()];
    for (const arrival of arrivals)
      await this.#attempt(arrival.entry.name, problems, async () => {
        const one = await this.#prepare(arrival, coming);
        if (one) ready.push(one);
        if (one && arrival.entry.kind === "folder") coming.add(arrival.path);
      });
    if (ready.length === 0) return;
    await this.#ledger?.announce(ready.map(({ change }) => change));
    try {
      for (const { arrival, old, change } of ready)
        await this.#attempt(arrival.entry.name, problems, async () => {
          const { entry, path } = arrival;
          await this.#placer.place(arrival, old);
          done.push(change);
          if (entry.kind === "file") this.files++;
          if (entry.kind === "folder" && ~entry.mode & 0o700) this.#toShut.push([path, entry.mode]);
        });
    } finally {
      if (done.length < ready.length) this.#ledger?.correct(done);
    }
  }
}
