export type EntryKind = "file" | "folder" | "link";

/** A closer look at the disk. Each method gives undefined, or nothing, for what is missing or can't be read. */
export interface Inspector {
  /** A link in last place is not followed. */
  kindOf(path: string): Promise<EntryKind | undefined>;
  linkTarget(path: string): Promise<string | undefined>;
  entries(folder: string): Promise<readonly { readonly name: string; readonly kind: EntryKind }[]>;
  /** The text of a file of settings. Rejects if it is too large to be one. */
  text(file: string): Promise<string | undefined>;
}

/** What the gate needs to know about the file system. Tools never see this port. */
export interface PathPort {
  /**
   * Where an absolute path really leads. Missing parts are kept as spelled and dangling links are followed.
   * With `followLast` false, a link in last place is the answer itself.
   */
  realPath(path: string, followLast: boolean): Promise<string>;
  /** Every path below a folder, without following links. Nothing for a file or a missing path. */
  descendants(folder: string): AsyncIterable<string>;
  /** Without it, git's files and hidden links are known only by their names. */
  readonly inspector?: Inspector;
}

/** Where names led when they were set or first seen. */
export interface Pins {
  /** From an allowed folder, or the fixed start of a `--hide` glob, to its real path. */
  readonly names: Readonly<Record<string, string>>;
  /** The real folders that any sandbox has been allowed. */
  readonly reached: readonly string[];
  /** Links that gave something a hidden name, each with its real target. */
  readonly hiddenLinks: readonly (readonly [link: string, target: string])[];
}

export const NO_PINS: Pins = { names: {}, reached: [], hiddenLinks: [] };

/** Keeps the pins across restarts, for every process on one state folder. */
export interface PinStore {
  /** Throws if they can't be read. */
  read(): Pins;
  update(change: (pins: Pins) => Pins): Promise<void>;
}
