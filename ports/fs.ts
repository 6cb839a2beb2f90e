import type { EntryState } from "./checkpoints.js";
import { Failure } from "./failure.js";
import type { EntryToSave, HistoryPort } from "./history.js";
import type { Lazy } from "./lazy.js";
import type { PathPermit } from "./permit.js";
import type { SearchPort } from "./search.js";

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** `changed` means that someone else got to the path first, so looking again may succeed. */
export type FileFault = "missing" | "exists" | "changed" | "other";

export class FileFailure extends Failure {
  readonly fault: FileFault;

  constructor(fault: FileFault, message: string) {
    super(message);
    this.fault = fault;
  }
}

export function isFault(error: unknown, fault: FileFault): error is FileFailure {
  return error instanceof FileFailure && error.fault === fault;
}

export interface OpenFile {
  readonly size: number;
  /** Differs after any change to the file. */
  readonly stamp: string;
  /** Fewer bytes than asked for only at the end of the file. */
  read(position: number, length: number): Promise<Uint8Array>;
  /** May be called more than once. */
  close(): void;
}

export interface FolderEntry {
  readonly name: string;
  /** A link is `other`, wherever it leads. */
  readonly kind: "file" | "directory" | "other";
  /** Only valid until the listing moves on. Undefined if the entry has gone. */
  details(): Promise<{ size: number; modifiedMs: number } | undefined>;
}

/** Hears a sentence for the answer, about something that a change could not keep. */
export type OnNote = (note: string) => void;

export interface WriteOptions {
  /** The stamp that the file must still have. Undefined means that it must not exist. */
  readonly replacing: string | undefined;
  readonly signal?: AbortSignal;
  /** Runs once the new content is safely on disk, before it takes the file's place. Throwing calls the write off. */
  readonly beforeCommit?: (fingerprint: string) => Promise<void>;
  readonly onNote?: OnNote;
  /** Whether another hard link of the file may change with it. Without this, none may. */
  readonly mayChange?: (path: string) => Promise<boolean>;
}

export type InPlaceOptions = Pick<WriteOptions, "signal" | "onNote" | "mayChange">;

export interface AppendOptions extends InPlaceOptions {
  /** Runs before the file changes, with the addition's fingerprint and offset. Throwing calls the append off. */
  beforeCommit(fingerprint: string, offset: number): Promise<void>;
}

export interface MoveOptions {
  readonly onNote?: OnNote;
  /** How to spell the new name. A permit carries the spelling on disk, which for a change of case is the old one. */
  readonly name?: string;
  readonly signal?: AbortSignal;
}

export interface CopyOptions extends Pick<MoveOptions, "onNote" | "signal"> {
  /** Which entries of a folder of the original to copy. */
  readonly namesIn: (folder: string) => readonly string[];
  /** Runs once the copy is whole, before it gets its name. Throwing calls it off. */
  readonly beforeCommit: (made: readonly EntryToSave[]) => Promise<void>;
}

/** A real path, or with `trashed` where that path is now that the entry at `top` has gone to the trash. */
export interface Place {
  readonly path: string;
  readonly trashed?: { readonly id: string; readonly top: string };
}

export type Found = EntryState | { readonly kind: "other" };

/** For undoing many entries at once. It reaches only what the permit reveals, and follows no link. */
export interface TreePort {
  /** Undefined also where the way leads through a link or a file. A file has no `hash`. */
  look(permit: PathPermit, place: Place): Promise<Found | undefined>;
  /** A folder's names, hidden ones too: they tell whether it is empty, and are never shown. */
  names(permit: PathPermit, place: Place): Promise<string[]>;
  read(permit: PathPermit, place: Place, start: number, end: number): Chunks;
  digest(content: Chunks): Promise<{ hash: string; size: number }>;
  /**
   * Takes an entry at or below the permit's path from one state to another, even in a read-only folder. A folder turns
   * only into a folder or nothing. False if a folder stays because it is not empty.
   */
  set(
    permit: PathPermit<"place">,
    path: string,
    step: { from?: EntryState; to?: EntryState },
    content: Chunks,
  ): Promise<boolean>;
}

/**
 * Every method acts on `permit.path`, follows no link, and rejects with a `FileFailure`.
 * Missing parent folders are made.
 */
export interface FsPort {
  readonly tree?: TreePort;
  /** Regular files only. */
  open(permit: PathPermit<"read" | "write">): Promise<OpenFile>;
  /** The entries of a real folder that the permit reveals, sorted by name. */
  list(permit: PathPermit, folder: string): AsyncIterable<FolderEntry>;
  /**
   * `sha256:<hex>` for a file, `size:<bytes>` for one above `hashUpTo` or unreadable, `folder`, `other`, or undefined
   * for nothing.
   */
  fingerprint(permit: PathPermit, hashUpTo: number): Promise<string | undefined>;
  /** How many of the folders above the path don't exist yet. */
  missingFolders(permit: PathPermit): Promise<number>;
  /** Removes up to `count` folders above the path, as long as they are empty. */
  removeEmptyFolders(permit: PathPermit<"write" | "remove" | "place">, count: number): Promise<void>;
  /** The file is the old one or the new one at every moment, and keeps its mode. */
  write(permit: PathPermit<"write">, content: Chunks, options: WriteOptions): Promise<void>;
  /**
   * Adds to the end of a file in place, all or nothing, and resolves to the offset of the addition.
   * Undefined means that nothing was done, and the file has to be written whole.
   */
  append?(permit: PathPermit<"write">, bytes: Uint8Array, options: AppendOptions): Promise<number | undefined>;
  /** Shortens a file that still has the stamp, in place. False means that it has to be written whole. */
  truncate?(
    permit: PathPermit<"write">,
    size: number,
    options: InPlaceOptions & { replacing: string },
  ): Promise<boolean>;
  /** Takes back the creation of a file that still has this stamp. */
  discard(permit: PathPermit<"write">, stamp: string): Promise<void>;
  /** Never replaces anything. */
  move(from: PathPermit<"remove">, to: PathPermit<"place">, options?: MoveOptions): Promise<void>;
  /** Takes back a `move` with the same permits, which still serve when the grant has since been narrowed. */
  moveBack?(from: PathPermit<"remove">, to: PathPermit<"place">): Promise<void>;
  /** The copy appears whole or not at all, replaces nothing, and is open to nobody that the original is closed to. */
  copy?(from: PathPermit<"read">, to: PathPermit<"place">, options: CopyOptions): Promise<void>;
  /** Makes the folder and its parents. They go again if that fails, or `confirm` does. */
  makeFolder?(permit: PathPermit<"write">, confirm: () => Promise<void>): Promise<void>;
  /** Moves the entry into the trash under a change's id. */
  trash(permit: PathPermit<"remove">, id: string, signal?: AbortSignal, onNote?: OnNote): Promise<void>;
  /** Moves it back. Never replaces anything. */
  restore(permit: PathPermit<"remove">, id: string, signal?: AbortSignal, onNote?: OnNote): Promise<void>;
}

export interface FittedPicture {
  readonly bytes: Uint8Array;
  readonly mimeType: string;
  readonly width: number;
  readonly height: number;
}

/**
 * An image within what a model takes; one that already fits comes back as it is.
 * Rejects with a `Failure` for what it can't scale.
 */
export type FitImage = (bytes: Uint8Array) => Promise<FittedPicture>;

export interface FilePorts {
  readonly fs: FsPort;
  readonly history: HistoryPort;
  readonly search: Lazy<SearchPort>;
  readonly fitImage: Lazy<FitImage>;
}
