import type { PathPermit } from "./permit.js";

/** What one call of a copy carries. Its bytes, as base64, stay far below a frame and the hub's limit for a body. */
export const CARRIES = {
  entries: 1000,
  bytes: 4 * 1024 ** 2,
  /** A file up to this size always travels in one part. */
  wholeBytes: 256 * 1024,
} as const;

/** `name` is the way from the copy's top, with `/` between its steps. The top's own is empty. */
export type Entry =
  | { readonly kind: "folder"; readonly name: string; readonly mode: number }
  | { readonly kind: "link"; readonly name: string; readonly target: string }
  | FileEntry;

export interface FileEntry {
  readonly kind: "file";
  readonly name: string;
  readonly mode: number;
  readonly size: number;
  /** Differs after any change to the file. */
  readonly stamp: string;
}

/** Why one entry is not copied. */
export interface Problem {
  readonly name: string;
  readonly why: string;
}

export interface Page {
  /** A folder comes before what it holds. */
  readonly entries: readonly Entry[];
  readonly problems: readonly Problem[];
  /** How many entries the gate would not read. They are never named. */
  readonly withheld: number;
  /** Where the next page starts, if there is one. */
  readonly after?: string;
}

export interface Part {
  readonly name: string;
  readonly offset: number;
  readonly length: number;
}

export interface Load {
  readonly parts: readonly (Part & { readonly hash: string })[];
  /** The parts' bytes one after another, as base64. */
  readonly data: string;
}

export interface Sum {
  readonly hash: string;
  /** Absent where the system has no modes. */
  readonly mode?: number;
}

/** The end that a copy reads. It follows no link. */
export interface Source {
  /** What the top is. */
  look(): Promise<"file" | "folder" | "other" | "missing">;
  list(after?: string): Promise<Page>;
  /** For each file, its checksum if it has that size. */
  sums(files: readonly { readonly name: string; readonly size?: number }[]): Promise<(Sum | null)[]>;
  read(parts: readonly (Part & { readonly stamp: string })[]): Promise<Load & { readonly problems: Problem[] }>;
}

/** The end that a copy writes. It follows no link, and a file takes its place only when it is whole. */
export interface Sink {
  /** Makes the folders and links, and expects the files. */
  plan(entries: readonly Entry[]): Promise<Problem[]>;
  /** Parts may come in any order. */
  put(load: Load): Promise<Problem[]>;
  /** Clears what is half there. */
  close(): Promise<void>;
}

/** A sink whose work is kept as the entries of one change. */
export interface RecordedSink extends Omit<Sink, "plan"> {
  /** Each entry comes with the permit for its own path. */
  plan(entries: readonly (readonly [Entry, PathPermit<"write" | "place">])[]): Promise<Problem[]>;
  expects(name: string): boolean;
  readonly tally: { readonly entries: number; readonly files: number; readonly savedBytes: number };
}

export interface Recording {
  readonly id: string;
  readonly signal: AbortSignal;
  /** Runs before each batch of entries changes the disk. Throwing calls the batch off. */
  beforeChange(): Promise<void>;
}

export interface CopyPort {
  source(top: PathPermit<"read">, signal: AbortSignal): Source;
  sink(top: PathPermit<"write">, recording: Recording): RecordedSink;
}

/** Whether a name from the other end stays below the top. */
export function isPlainName(name: string, isWindows: boolean): boolean {
  const odd = isWindows ? /^$|[\0\\:]|[. ]$/ : /^\.{0,2}$|\0/;
  return name === "" || !name.split("/").some((step) => odd.test(step));
}
