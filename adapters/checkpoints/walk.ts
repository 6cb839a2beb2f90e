import { lstatSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import { COVERAGE } from "../../ports/checkpoints.js";
import { enter, inside } from "./entering.js";
import { isDraft, sampleOf, type Skip, skipByContents, skipByName } from "./skipping.js";
import { type Difference, sameStamp, type Seen, type SeenFile, type SeenFolder, stampOf } from "./tree.js";

export class PastLimit extends Error {}

export interface Unsaved {
  readonly folder: string;
  readonly file: SeenFile & { readonly name: string };
  readonly earlier: Seen | undefined;
}

export interface WalkOptions {
  readonly stateDir: string;
  /** On the clock of `performance.now`. */
  readonly deadline: number;
  /** On the wall clock. */
  readonly lastScanAt: number;
  /** Called for each folder before it is read. */
  onFolder(path: string, ino: number): void;
}

const NO_STAMP = { mode: 0, size: 0, ino: 0, mtimeMs: 0, ctimeMs: 0 };
const NO_THROW = { throwIfNoEntry: false } as const;

/** One pass over a project with `lstat`. What has not changed is taken over from the earlier tree as it is. */
export class Walk {
  /** Those whose stamps differ. Their content may still be the same. */
  readonly differences: Difference[] = [];
  readonly unsaved: Unsaved[] = [];
  /** What the files within each of the size limits add up to. */
  readonly bytesWithin: number[] = COVERAGE.fileBytes.map(() => 0);
  /** The files that are new to their place, though they were made before the last scan and have no other name. */
  readonly older: Set<Seen> = new Set();
  entries = 0;
  readonly #options: WalkOptions;
  #device = 0;

  constructor(options: WalkOptions) {
    this.#options = options;
  }

  /** Undefined if the folder is gone. */
  run(root: string, earlier: Seen | undefined): Seen | undefined {
    const stats = lstatSync(root, NO_THROW);
    this.#device = stats?.dev ?? 0;
    const now = stats?.isDirectory() ? this.#folder(root, "", stats, earlier) : undefined;
    this.#compare(root, earlier, now);
    return now;
  }

  #compare(path: string, before: Seen | undefined, after: Seen | undefined): void {
    if (before === after) return;
    this.differences.push({ path, before, after });
    if (before?.kind !== "folder" || after?.kind === "folder") return;
    for (const entry of before.entries) this.#compare(inside(path, entry.name), entry, undefined);
  }

  #skipped(path: string, name: string, skip: Skip, earlier: Seen | undefined): Seen {
    const summary = skip === "sampled" ? sampleOf(path) : skip;
    return earlier?.kind === "skipped" && earlier.summary === summary
      ? earlier
      : { kind: "skipped", name, ...NO_STAMP, summary };
  }

  #folder(path: string, name: string, stats: Stats, earlier: Seen | undefined): Seen {
    if (performance.now() > this.#options.deadline)
      throw new PastLimit(`it takes over ${COVERAGE.scanMs / 1000} s to look through`);
    const known = earlier?.kind === "folder" ? earlier : undefined;
    const isUnchanged = known !== undefined && sameStamp(known, stats);
    const stamp = stampOf(stats);
    let prefix: string;
    let names: string[];
    try {
      this.#options.onFolder(path, stats.ino);
      prefix = enter(path);
      names = isUnchanged ? known.entries.map((entry) => entry.name) : readdirSync(prefix || ".");
    } catch {
      // What can't be seen has not been deleted.
      return known ? { ...known, mode: stats.mode, ctimeMs: -1 } : this.#skipped(path, name, "present", earlier);
    }
    // A folder that was covered stays so, or a command could take it out of sight by adding a marker.
    const skip = known || name === "" ? undefined : skipByContents(names);
    if (skip) return this.#skipped(path, name, skip, earlier);
    if ((this.entries += names.length) > COVERAGE.entries)
      throw new PastLimit(`it has over ${COVERAGE.entries.toLocaleString("en")} files and folders`);
    const folder: SeenFolder = { kind: "folder", ...stamp, entries: [] };
    this.#read(path, prefix, names, isUnchanged, known?.entries ?? [], folder);
    if (!isUnchanged) return { ...folder, name };
    known.entries = folder.entries;
    return known;
  }

  #read(path: string, prefix: string, names: string[], inOrder: boolean, known: Seen[], into: SeenFolder): void {
    const byName = inOrder ? undefined : new Map(known.map((entry) => [entry.name, entry]));
    const subfolders: [string, Stats, Seen | undefined][] = [];
    const add = (name: string, before: Seen | undefined, after: Seen | undefined): void => {
      if (before !== after) this.#compare(inside(path, name), before, after);
      if (after) into.entries.push(after);
    };
    for (const [index, name] of names.entries()) {
      const earlier = byName ? byName.get(name) : known[index];
      byName?.delete(name);
      try {
        const stats = lstatSync(prefix + name, NO_THROW);
        if (stats?.isDirectory()) subfolders.push([name, stats, earlier]);
        else if (stats) add(name, earlier, isDraft(name) ? undefined : this.#leaf(path, prefix, name, stats, earlier));
        // A name that is not valid text can't be given back to the system.
        else add(name, earlier, name.includes("\ufffd") ? this.#skipped(path, name, "present", earlier) : undefined);
      } catch {
        add(name, earlier, earlier ?? this.#skipped(path, name, "present", earlier));
      }
    }
    for (const [name, gone] of byName ?? []) add(name, gone, undefined);
    // These come last, because each becomes the working folder.
    for (const [name, stats, earlier] of subfolders) {
      const below = inside(path, name);
      const isOtherDisk = stats.dev !== this.#device;
      const skip = below === this.#options.stateDir ? "ignored" : isOtherDisk ? "present" : skipByName(name);
      add(name, earlier, skip ? this.#skipped(below, name, skip, earlier) : this.#folder(below, name, stats, earlier));
    }
  }

  #leaf(folder: string, prefix: string, name: string, stats: Stats, earlier: Seen | undefined): Seen {
    const same = earlier && sameStamp(earlier, stats) ? earlier : undefined;
    if (stats.isSymbolicLink())
      return same ?? { kind: "link", name, ...stampOf(stats), target: readlinkSync(prefix + name) };
    if (!stats.isFile()) return this.#skipped(folder, name, "present", earlier);
    const file = same?.kind === "file" ? same : { kind: "file" as const, name, ...stampOf(stats) };
    COVERAGE.fileBytes.forEach((limit, tier) => {
      if (stats.size <= limit) this.bytesWithin[tier] = (this.bytesWithin[tier] ?? 0) + stats.size;
    });
    const isOlder = stats.birthtimeMs > 0 && Math.max(stats.birthtimeMs, stats.mtimeMs) < this.#options.lastScanAt;
    if (isOlder && stats.nlink === 1 && stats.ino !== earlier?.ino) this.older.add(file);
    if (!("hash" in file)) this.unsaved.push({ folder, file, earlier });
    return file;
  }
}
