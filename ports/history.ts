import type { ChangedEntry, EntryState, FileState, MovedHead, Uncovered } from "./checkpoints.js";
import type { Chunks } from "./fs.js";
import type { OwnerPermit, Permit } from "./permit.js";

/** When the oldest changes are forgotten, with their saved versions. What is in the trash never is. */
export const RETENTION = { days: 30, bytes: 1024 ** 3, changes: 10_000 } as const;

export const CHANGE_KINDS = [
  "create",
  "overwrite",
  "edit",
  "append",
  "move",
  "moves",
  "copy",
  "mkdir",
  "trash",
  "command",
  "undo",
] as const;

/** What a command or job changed in its project, which is the change's `path`. */
export interface CommandFacts {
  /** Masked like the audit log's, and cut. */
  readonly text: string;
  /** The `call` of its audit lines. */
  readonly call: string;
  /** How many `ChangedEntry`s it has. With none, it only tells of `head` or `uncovered`. */
  readonly entries: number;
  readonly savedBytes: number;
  /** Another command was running in the project, and some of this may be its work. */
  readonly overlapped?: boolean;
  /** It had been running unattended, or its agent was killed, so this may be the owner's work. */
  readonly unsure?: boolean;
  readonly head?: MovedHead;
  /** The first of the changed paths that can't be undone. */
  readonly uncovered?: readonly Uncovered[];
  readonly uncoveredCount?: number;
}

/** One change that an undo acted on. `entries` are places in its list of entries, when it was not all of them. */
export interface UndoPart {
  readonly id: string;
  readonly entries?: readonly number[];
}

export interface UndoFacts {
  /** In the order in which they were taken. */
  readonly parts: readonly UndoPart[];
  /** The undo that this one reverses. */
  readonly of?: string;
  /** It made its parts again. */
  readonly redo?: boolean;
  readonly unfinished?: boolean;
}

/** One move among several. */
export type Move = Pick<Change, "path" | "after" | "madeFolders"> & { readonly to: string };

export interface Change {
  readonly id: string;
  readonly at: string;
  readonly link: string;
  readonly kind: (typeof CHANGE_KINDS)[number];
  /** The real path that was written, moved away or trashed. */
  readonly path: string;
  readonly to?: string;
  /** What a copy was made of. */
  readonly from?: string;
  /** In the order in which they were made. The change's own `path` is the folder that the first one left. */
  readonly moves?: readonly Move[];
  /** How many `ChangedEntry`s a tool's change has, and the size of their saved contents. */
  readonly entries?: number;
  readonly savedBytes?: number;
  /** Fingerprints of the file before and after. */
  readonly before?: string;
  readonly after?: string;
  /** The file's size before an append, which needs no saved version. */
  readonly keptBytes?: number;
  /** The fingerprint and size of what was appended in place. Such a change has no `after`. */
  readonly added?: string;
  readonly addedBytes?: number;
  /** How many parent folders the change made. */
  readonly madeFolders?: number;
  readonly command?: CommandFacts;
  readonly undo?: UndoFacts;
  readonly undoneAt?: string;
  /** The last undo that acted on it. */
  readonly by?: string;
  /** The places of the entries that are not undone, though the rest is. */
  readonly left?: readonly number[];
  /** Some of those were beyond the grant, and wait for the owner. */
  readonly withheld?: boolean;
  /** The command whose undo trashed this file, having no copy of it. */
  readonly asideFor?: string;
}

/** How many entries or moves it has, each of which can be undone without the rest. Undefined for a single step. */
export const placesIn = ({
  command,
  entries,
  moves,
}: Pick<Change, "command" | "entries" | "moves">): number | undefined => command?.entries ?? entries ?? moves?.length;

/** The change itself, or each of its moves as a change of its own. */
export const singly = (change: Change): Change[] =>
  change.moves?.map((move) => ({ ...change, moves: undefined, kind: "move", ...move })) ?? [change];

/** A side of an entry that is to be saved. A file without `content` goes to the trash when it is undone. */
export type StateToSave = EntryState & { readonly content?: Chunks };

export interface EntryToSave {
  readonly path: string;
  readonly before?: StateToSave;
  readonly after?: StateToSave;
}

/** Whether only its id can select it for an undo. */
export function isSettled({ undo, undoneAt, withheld, asideFor }: Change): boolean {
  return undo ? !undo.unfinished : asideFor !== undefined || (undoneAt !== undefined && !withheld);
}

/** `before` is what a change replaced, `after` what it wrote, and `undone` what its undo replaced. */
export type Version = "before" | "after" | "undone";

export type Step = "do" | "undo";

/** Something in the trash with no record of its origin, as the stock agent leaves it. */
export interface StrayTrash {
  readonly id: string;
  readonly at: string;
  readonly location: string;
}

/**
 * The journal of file changes, shared by every process that uses the state folder.
 * The permit comes last, so that an adapter written before this port took one still fits.
 */
export interface HistoryPort {
  /** Sorts after every id handed out before. */
  newId(permit: Permit<"write" | "shell">): Promise<string>;
  /** Notes that a step is under way. If its process dies before `end`, the record is made to match the disk. */
  begin?(id: string, step: Step, permit: Permit<"write">): Promise<void>;
  /** `recorded` is false when the record may not say what happened. Never rejects. */
  end?(id: string, recorded: boolean, permit: Permit<"write">): Promise<void>;
  /** Adds or updates a change. It survives a crash once this resolves. */
  record(change: Change, permit: Permit<"write" | "shell">): Promise<void>;
  /** Drops a change that did not happen. A record stays for as long as its item is in the trash. */
  forget(id: string, permit: Permit<"write">): Promise<void>;
  /** This and the listings give only what the permit covers. */
  find(id: string, permit: Permit<"write">): Promise<Change | undefined>;
  newestFirst(permit: Permit<"write">): AsyncIterable<Change>;
  /** The same, without the cost of passing over what `isSettled`. */
  notUndone?(permit: Permit<"write">): AsyncIterable<Change>;
  /** Resolves to the content's fingerprint. */
  save(id: string, version: Version, content: Chunks, permit: Permit<"write">): Promise<string>;
  /** What a change replaced. Reading it throws a `Failure` if it is gone. */
  saved(id: string, permit: Permit<"write">): Chunks;
  /** The same for any version. */
  version?(id: string, version: Version, permit: Permit<"write">): Chunks;
  /** Saves a change's entries, each folder before what it holds. Resolves to the facts for its record. */
  saveEntries?(
    id: string,
    entries: AsyncIterable<EntryToSave> | Iterable<EntryToSave>,
    permit: Permit<"write">,
  ): Promise<{ entries: number; savedBytes: number }>;
  /** What a command or tool changed, sorted by path. Reading it throws a `Failure` if it is gone. */
  entries?(id: string, permit: Permit<"write">): AsyncIterable<ChangedEntry>;
  /** The saved content of one side of such an entry. */
  content?(id: string, file: FileState, permit: Permit<"write">): Chunks;
  /** Where a person finds the saved version or the trashed item. */
  locate(change: Change): string;
  strayTrash(permit: OwnerPermit): Promise<StrayTrash[]>;
  /** Applies `RETENTION` and clears what a killed process left, when either is due. Never rejects. */
  tidy(): Promise<void>;
  /** `tidy`, resolving to how many changes that could be undone were forgotten for lack of space. */
  makeRoom?(): Promise<number>;
}
