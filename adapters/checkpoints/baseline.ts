import { readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { COVERAGE, type RunningNote, type Scan, type ScanOptions } from "../../ports/checkpoints.js";
import { saveContents } from "./contents.js";
import { keep, markMovedIn, sortOut } from "./findings.js";
import { headOf } from "./git-head.js";
import { Pack } from "./pack.js";
import { Stillness } from "./stillness.js";
import { INDEX, RUNNING, takeShelf } from "./store.js";
import { type Difference, filesIn, type Seen } from "./tree.js";
import { PastLimit, Walk } from "./walk.js";

const FORMAT = 1;
/** In a smaller project a walk costs less than watching. */
const WORTH_WATCHING = 500;
const LARGE_ENTRIES = 5000;
/** A disk's clock runs up to a tick behind. */
const TICK_MS = 20;
const MIN_WASTE_BYTES = 64 * 1024 ** 2;

interface Index {
  readonly version: typeof FORMAT;
  readonly pack: string;
  readonly packSize: number;
  /** Absent when the project's folder has been removed. */
  readonly tree?: Seen;
  readonly head?: string;
}

export interface StoreAccess {
  readonly stateDir: string;
  /** Of the process that the scanner works for. */
  readonly pid: number;
  makeRoom(bytes: number): boolean;
}

function readIndex(shelf: string): Index | undefined {
  try {
    const index = JSON.parse(readFileSync(join(shelf, INDEX), "utf8")) as Index;
    return index.version === FORMAT && statSync(join(shelf, index.pack)).size >= index.packSize ? index : undefined;
  } catch {
    return undefined;
  }
}

/** One project as it was at its last scan. On disk it is only a cache: without it, the next scan is a first one. */
export class Baseline {
  readonly shelf: string;
  readonly #root: string;
  readonly #store: StoreAccess;
  readonly #stillness: Stillness;
  #pack: Pack;
  #known: Pick<Index, "tree" | "head"> | undefined;
  #entries = 0;
  #covered: readonly Difference[] = [];
  #isSaved = true;
  #lastScanAt = 0;

  constructor(root: string, store: StoreAccess) {
    this.#root = root;
    this.#store = store;
    this.#stillness = new Stillness(root);
    this.shelf = takeShelf(store.stateDir, root, store.pid);
    const index = readIndex(this.shelf);
    this.#known = index;
    this.#removeAllBut(index ? [index.pack, INDEX, RUNNING] : []);
    this.#pack = new Pack(join(this.shelf, index?.pack ?? "0.pack"));
  }

  get isLarge(): boolean {
    return this.#entries >= LARGE_ENTRIES;
  }

  scan({ except, atRest }: ScanOptions): Scan {
    const known = this.#known;
    const head = headOf(this.#root);
    const startedAt = Date.now();
    const walked = known && atRest && this.#stillness.isStill ? undefined : this.#walk();
    this.#lastScanAt = startedAt - TICK_MS;
    const { covered, scan } = sortOut(known ? (walked?.differences ?? []) : [], except);
    this.#covered = covered;
    this.#known = { tree: walked ? walked.tree : known?.tree, head };
    if (head === known?.head) return scan;
    this.#isSaved = false;
    return known?.head === undefined || head === undefined ? scan : { ...scan, head: { from: known.head, to: head } };
  }

  #walk(): { tree: Seen | undefined; differences: readonly Difference[] } {
    const deadline = performance.now() + COVERAGE.scanMs;
    const watches = this.#entries >= WORTH_WATCHING;
    if (watches) this.#stillness.beginWalk();
    const walk = new Walk({
      stateDir: this.#store.stateDir,
      deadline,
      lastScanAt: this.#lastScanAt,
      onFolder: (path, ino) => watches && this.#stillness.watch(path, ino),
    });
    const tree = walk.run(this.#root, this.#known?.tree);
    this.#entries = Math.max(this.#entries, walk.entries);
    const maxBytes = COVERAGE.fileBytes.find((_, tier) => (walk.bytesWithin[tier] ?? 0) <= COVERAGE.projectBytes);
    if (maxBytes === undefined) throw new PastLimit(`it holds over ${COVERAGE.projectBytes / 1024 ** 3} GiB`);
    const wanted = walk.unsaved.reduce((sum, { file }) => sum + (file.size > maxBytes ? 0 : file.size), 0);
    const needsLook = !this.#known || wanted > MIN_WASTE_BYTES;
    if (needsLook && !this.#store.makeRoom(wanted)) throw new Error("the store is full of projects that are in use");
    saveContents(walk.unsaved, this.#pack, maxBytes, deadline);
    if (walk.differences.length > 0 || wanted > 0) this.#isSaved = false;
    return { tree, differences: markMovedIn(walk.differences, walk.older) };
  }

  keep(stem: string, except: readonly string[]): number {
    const left = new Set(except);
    const kept = this.#covered.filter(({ path }) => !left.has(path));
    this.#covered = [];
    return keep(kept, this.#pack, stem);
  }

  /** The note lets the next process record what this one did not live to. */
  noteRunning(running: RunningNote | undefined): void {
    const file = join(this.shelf, RUNNING);
    if (running) writeFileSync(file, JSON.stringify({ root: this.#root, running }), { mode: 0o600 });
    else rmSync(file, { force: true });
  }

  save(): void {
    if (this.#isSaved || !this.#known) return;
    const pack = basename(this.#pack.path);
    const index: Index = { ...this.#known, version: FORMAT, pack, packSize: this.#pack.size };
    const draft = join(this.shelf, `${INDEX}.new`);
    try {
      writeFileSync(draft, JSON.stringify(index), { mode: 0o600 });
      renameSync(draft, join(this.shelf, INDEX));
      this.#isSaved = true;
    } catch {
      // An index that is out of date would pass older changes off as new ones.
      for (const file of [draft, join(this.shelf, INDEX)]) rmSync(file, { force: true });
    }
  }

  /** Leaves out the contents that no file has any more, once they are most of the pack. */
  compact(): void {
    const tree = this.#known?.tree;
    const old = this.#pack;
    if (old.size < MIN_WASTE_BYTES || tree?.kind !== "folder") return;
    const files = [...filesIn(tree)].filter(({ offset }) => offset !== undefined);
    const live = files.reduce((sum, { size }) => sum + size, 0);
    if (old.size - live < Math.max(live, MIN_WASTE_BYTES) || !old.hasRoomFor(live)) return;
    const pack = new Pack(join(this.shelf, `${Number.parseInt(basename(old.path)) + 1}.pack`));
    const offsets = files.map(({ offset = 0, size }) => pack.add(old.read(offset, size)));
    files.forEach((file, index) => (file.offset = offsets[index]));
    old.close();
    [this.#pack, this.#covered, this.#isSaved] = [pack, [], false];
    this.save();
    this.#removeAllBut([basename(pack.path), INDEX, RUNNING]);
  }

  close(): void {
    this.#stillness.close();
    this.#pack.close();
  }

  discard(): void {
    this.close();
    rmSync(this.shelf, { recursive: true, force: true });
  }

  #removeAllBut(names: readonly string[]): void {
    for (const name of readdirSync(this.shelf)) if (!names.includes(name)) rmSync(join(this.shelf, name));
  }
}
