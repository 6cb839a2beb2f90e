/** One line of `intentic-host ps`. */
export interface RunningEntry {
  /** The `call` in the audit log that started it. */
  readonly id: string;
  readonly sandbox: string;
  /** A `leftover` is what a finished command or job left in the background. */
  readonly kind: "command" | "job" | "browser" | "leftover";
  /** Masked as in the audit log. */
  readonly command: string;
  readonly startedAt: string;
  readonly cwd?: string;
  /** A job's. */
  readonly name?: string;
  /** Its processes, where they had to be looked for. */
  readonly pids?: readonly number[];
  /** The process that started it has gone, and none has taken it over. */
  readonly unattended?: boolean;
}

/** What a later process needs in order to list a tree, and to decide it again. */
export interface TreeNote {
  readonly entry: RunningEntry;
  readonly admissions?: unknown;
}

/** A command's processes, which may outlive its shell and this program. */
export interface CommandTree {
  /** Those that are running now. It takes a look at every process. */
  pids(): Promise<readonly number[]>;
  /** Replaces the note. One of a `leftover` keeps the tree from being ended after this program is killed. */
  note(note: TreeNote): void;
  end(): Promise<void>;
  /** For a tree with no process left. */
  forget(): void;
  /** Lets it run on, unattended. It is ended instead if a later process could not find it. */
  leave(): Promise<void>;
}

export interface UnattendedTree extends TreeNote {
  readonly tree: CommandTree;
}
