import type { PathPermit } from "./permit.js";

/** What a checkpoint takes on. */
export const COVERAGE = {
  entries: 250_000,
  projectBytes: 1024 ** 3,
  /** The first that keeps a project within `projectBytes` is its limit for one file. */
  fileBytes: [20 * 1024 ** 2, 256 * 1024],
  /** For the present content of all projects together. */
  storeBytes: 4 * 1024 ** 3,
  scanMs: 10_000,
} as const;

/** `hash` is a fingerprint, and `offset` the place among its change's saved contents. Without them it was not saved. */
export interface FileState {
  readonly kind: "file";
  readonly mode: number;
  readonly size: number;
  readonly hash?: string;
  readonly offset?: number;
  /** It was moved here from where no checkpoint looks, so it may be somebody's only copy. */
  readonly movedIn?: boolean;
}

export type EntryState =
  | FileState
  | { readonly kind: "link"; readonly target: string }
  | { readonly kind: "folder"; readonly mode: number };

/** One real path that a command changed. A side is absent where nothing was there. A `before` is always saved. */
export interface ChangedEntry {
  readonly path: string;
  readonly before?: EntryState;
  readonly after?: EntryState;
}

/** `skipped` is a dependency folder, `.git`, another disk, or anything that is no file, link or folder. */
export const WHY_UNCOVERED = ["skipped", "large", "unreadable", "full", "late"] as const;
export type WhyUncovered = (typeof WHY_UNCOVERED)[number];

export interface Uncovered {
  readonly path: string;
  readonly why: WhyUncovered;
}

export interface MovedHead {
  readonly from: string;
  readonly to: string;
}

/** What differs from the previous scan. The lists are cut, and the counts whole. */
export interface Scan {
  readonly count: number;
  readonly changed: readonly { readonly path: string; readonly how: "created" | "changed" | "deleted" }[];
  readonly uncoveredCount: number;
  readonly uncovered: readonly Uncovered[];
  readonly head?: MovedHead;
}

/** Enough to record a command whose agent was killed. */
export interface RunningNote {
  readonly link: string;
  readonly call: string;
  readonly command: string;
}

export interface ScanOptions {
  /** Differences in these paths, and folders made or removed above them, are somebody else's to record. */
  readonly except: readonly string[];
  /** Nothing of ours has run since the last scan, so the system's word that nothing changed is enough. */
  readonly atRest: boolean;
  /** What runs in the project from now on. */
  readonly running: RunningNote | undefined;
}

/** One folder under checkpoints. Methods reject with a `Failure` whose message is a clause that says why. */
export interface Project {
  readonly root: string;
  /** The first scan of a project finds no differences. */
  scan(options: ScanOptions): Promise<Scan>;
  /** Saves the last scan's entries, but for those in `except`, under a change's id. Resolves to the bytes written. */
  keep(id: string, except: readonly string[]): Promise<number>;
}

export interface CheckpointPort {
  /** The repository or package around the permit's folder, within what the permit reveals. */
  projectAround(folder: PathPermit<"run">): Promise<Project>;
  /** The projects in which a process that has since died was running something. */
  interrupted(): Promise<{ project: Project; running: RunningNote }[]>;
}
