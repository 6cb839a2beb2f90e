import type { PathPermit } from "./permit.js";

export interface SearchedFile {
  readonly size: number;
  read(position: number, length: number): Promise<Uint8Array>;
}

export interface SearchQuery {
  /** A regular expression for lines. Without it, files are found by name alone. */
  readonly pattern?: string;
  /** A wider spelling of `pattern`, to be used instead if the engine takes it. */
  readonly loosePattern?: string;
  readonly ignoreCase: boolean;
  readonly context: number;
  readonly includeIgnored: boolean;
  /** Files in other charsets matter, however many files there are. */
  readonly thorough?: boolean;
  /** The search stops once it has more matches than this. */
  readonly limit: number;
  /** Decides on a file's path below the searched folder, spelled with forward slashes. */
  wants(name: string): boolean;
  /** Every wanted name ends in one of these, whatever its case. Only there to save work. */
  readonly endings?: readonly string[];
  /** Files whose names end in one of these, whatever its case, are searched only through `textOf`. */
  readonly documentEndings?: readonly string[];
  /**
   * A file's text in runs of whole lines, each ending in LF, and none for a file to skip.
   * Every file that is not searched whole as the plain text it is goes through here, unless `unchecked`.
   */
  textOf(name: string, file: SearchedFile): AsyncIterable<string>;
  /** Stops the search, which then resolves with what it has. */
  readonly signal: AbortSignal;
}

export interface FoundLine {
  readonly number: number;
  /** False for a line of context. */
  readonly matches: boolean;
  /** Without its line end. UTF-8. */
  readonly bytes: Uint8Array;
  /** A long line is cut around its first match. */
  readonly cut: boolean;
  readonly cutBefore?: boolean;
}

export interface FoundFile {
  /** Below the searched folder, with forward slashes. Empty when a single file was searched. */
  readonly name: string;
  readonly lines: readonly FoundLine[];
}

export interface Findings {
  readonly files: readonly FoundFile[];
  /** It stopped early, with plenty found. */
  readonly more: boolean;
  /** There were matches among many files, and those that are not plain text were skipped without `textOf`. */
  readonly unchecked?: boolean;
  /** Some files could not be read, or changed while they were. */
  readonly incomplete: boolean;
}

export interface SearchPort {
  /** Follows no link, skips `.git`, and finds only what the permit reveals. */
  search(permit: PathPermit<"read">, query: SearchQuery): Promise<Findings>;
}
