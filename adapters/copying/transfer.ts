import {
  CARRIES,
  type Entry,
  type FileEntry,
  type Part,
  type Problem,
  type Sink,
  type Source,
  type Sum,
} from "../../ports/copying.js";

const IN_FLIGHT = 4;
const MAX_CALL_BYTES = 2 * 1024 ** 2;
/** On a slow line calls shrink, since the link's pings wait behind them. */
const QUICK_CALL_MS = 1000;
/** Bounds the time of one call for checksums. A larger file has a call to itself. */
const SUM_BYTES = 1024 ** 3;

export interface Tally {
  totalBytes: number;
  /** Also of files that are not whole. */
  bytes: number;
  copiedBytes: number;
  files: number;
  skipped: number;
  withheld: number;
  readonly problems: Map<string, string>;
}

type Underway = { readonly size: number; missing: number };
type Wanted = Part & { readonly stamp: string };

const isFile = (entry: Entry): entry is FileEntry => entry.kind === "file";
const bytesOf = (entries: readonly Entry[]): number =>
  entries.reduce((total, entry) => total + (isFile(entry) ? entry.size : 0), 0);

function* groups<T extends Entry>(entries: readonly T[], maxBytes = Infinity): Generator<T[]> {
  let [group, bytes] = [[] as T[], 0];
  for (const entry of entries) {
    group.push(entry);
    bytes += bytesOf([entry]);
    if (group.length < CARRIES.entries && bytes < maxBytes) continue;
    yield group;
    [group, bytes] = [[], 0];
  }
  if (group.length > 0) yield group;
}

/** One copy from a source to a sink, whichever of them is the far end. */
export class Transfer {
  readonly #source: Source;
  readonly #tally: Tally;
  #callBytes: number = CARRIES.wholeBytes;

  constructor(source: Source, tally: Tally) {
    this.#source = source;
    this.#tally = tally;
  }

  async list(): Promise<Entry[]> {
    const entries: Entry[] = [];
    let after: string | undefined;
    do {
      const page = await this.#source.list(after);
      for (const entry of page.entries) entries.push(entry);
      this.#note(page.problems);
      this.#tally.withheld += page.withheld;
      after = page.after === after ? undefined : page.after;
    } while (after !== undefined);
    return entries;
  }

  /** Leaves out the files that `there` already has, with the same content and mode. */
  async missing(entries: readonly Entry[], there: Source): Promise<Entry[]> {
    const same = new Set<Entry>();
    for (const group of groups(entries.filter(isFile), SUM_BYTES)) {
      const theirs = await there.sums(group.map(({ name, size }) => ({ name, size })));
      const alike = group.flatMap((file, at): [FileEntry, Sum][] => {
        const sum = theirs[at];
        return sum && (sum.mode ?? file.mode) === file.mode ? [[file, sum]] : [];
      });
      if (alike.length === 0) continue;
      const ours = await this.#source.sums(alike.map(([{ name, size }]) => ({ name, size })));
      for (const [at, [file, { hash }]] of alike.entries()) if (ours[at]?.hash === hash) same.add(file);
    }
    this.#tally.skipped = same.size;
    return entries.filter((entry) => !same.has(entry));
  }

  static extentOf(entries: readonly Entry[]): { entries: number; bytes: number } {
    return { entries: entries.length, bytes: bytesOf(entries) };
  }

  async send(entries: readonly Entry[], sink: Sink): Promise<void> {
    this.#tally.totalBytes = bytesOf(entries);
    for (const all of groups(entries)) {
      const group = all.filter(({ name }) => !this.#hasFailed(name));
      if (group.length > 0) this.#note(await sink.plan(group));
      const files = group.filter(isFile).filter(({ name }) => !this.#hasFailed(name));
      // Naming them together gives the computer's audit log one line for them all.
      if (files.length > 1) await this.#source.sums(files.map(({ name }) => ({ name })));
      const calls = this.#calls(files);
      const left = new Map(files.map(({ name, size }) => [name, { size, missing: size }]));
      const lanes = await Promise.allSettled(Array.from({ length: IN_FLIGHT }, () => this.#carry(calls, left, sink)));
      for (const lane of lanes) if (lane.status === "rejected") throw lane.reason;
    }
  }

  /** Lanes share the generator, so one that fails ends it for all. */
  async #carry(calls: Generator<Wanted[]>, left: ReadonlyMap<string, Underway>, sink: Sink): Promise<void> {
    for (const wanted of calls) {
      const began = performance.now();
      const load = await this.#source.read(wanted);
      this.#note(load.problems);
      const keyOf = ({ name, offset, length }: Part): string => `${offset} ${length} ${name}`;
      const came = new Set(load.parts.map(keyOf));
      this.#note(wanted.filter((part) => !came.has(keyOf(part))).map(({ name }) => ({ name, why: "It never came." })));
      if (load.parts.length > 0) this.#note(await sink.put(load));
      for (const { name, length } of wanted) {
        if (this.#hasFailed(name)) continue;
        this.#tally.bytes += length;
        const file = left.get(name) as Underway;
        if ((file.missing -= length) > 0) continue;
        this.#tally.files++;
        this.#tally.copiedBytes += file.size;
      }
      const next = this.#callBytes * (performance.now() - began < QUICK_CALL_MS ? 2 : 0.5);
      this.#callBytes = Math.min(MAX_CALL_BYTES, Math.max(CARRIES.wholeBytes, next));
    }
  }

  *#calls(files: readonly FileEntry[]): Generator<Wanted[]> {
    let [parts, room] = [[] as Wanted[], this.#callBytes];
    for (const { name, size, stamp } of files) {
      let offset = 0;
      do {
        if (room < Math.min(size - offset, CARRIES.wholeBytes)) {
          yield parts;
          [parts, room] = [[], this.#callBytes];
        }
        const length = Math.min(size - offset, room);
        parts.push({ name, offset, length, stamp });
        offset += length;
        room -= length;
      } while (offset < size && !this.#tally.problems.has(name));
    }
    if (parts.length > 0) yield parts;
  }

  /** Itself, or a folder above it. */
  #hasFailed(name: string): boolean {
    const { problems } = this.#tally;
    if (problems.size === 0) return false;
    return problems.has(name) || (name !== "" && this.#hasFailed(name.slice(0, Math.max(0, name.lastIndexOf("/")))));
  }

  /** Only the first cause is kept, and a folder stands for what it holds. */
  #note(problems: readonly Problem[]): void {
    for (const { name, why } of problems.toSorted((a, b) => a.name.length - b.name.length))
      if (!this.#hasFailed(name)) this.#tally.problems.set(name, why);
  }
}
