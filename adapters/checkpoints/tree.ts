import type { Stats } from "node:fs";
import type { WhyUncovered } from "../../ports/checkpoints.js";

/** What `lstat` said. While it says the same, the entry is taken to be the same. */
export interface Stamp {
  mode: number;
  size: number;
  ino: number;
  mtimeMs: number;
  ctimeMs: number;
}

export interface SeenFile extends Stamp {
  readonly kind: "file";
  hash?: string;
  /** Of its content in the pack. */
  offset?: number;
  unsaved?: WhyUncovered;
}

export interface SeenFolder extends Stamp {
  readonly kind: "folder";
  entries: Seen[];
}

export type Seen = { readonly name: string } & (
  | SeenFile
  | SeenFolder
  | (Stamp & { readonly kind: "link"; readonly target: string })
  /** Only its `summary` is compared. */
  | (Stamp & { readonly kind: "skipped"; readonly summary: string })
);

export interface Difference {
  readonly path: string;
  readonly before: Seen | undefined;
  readonly after: Seen | undefined;
  /** `after` is a file that already existed elsewhere. */
  readonly movedIn?: boolean;
}

/**
 * Disks round their times, so a second change within the same tick would leave the same stamp. A stamp that fresh gets
 * a time which matches nothing, and its entry is read again by the next scan.
 */
export function stampOf({ mode, size, ino, mtimeMs, ctimeMs }: Stats): Stamp {
  const tickMs = ctimeMs % 1000 === 0 ? 2500 : 30;
  return { mode, size, ino, mtimeMs, ctimeMs: Math.abs(Date.now() - ctimeMs) < tickMs ? -ctimeMs : ctimeMs };
}

export function sameStamp(a: Stamp, b: Stamp): boolean {
  return (
    a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino && a.mode === b.mode
  );
}

/** As far as a checkpoint cares: times don't count where the content is known. */
export function isSame(a: Seen | undefined, b: Seen | undefined): boolean {
  if (a?.kind === "file" && b?.kind === "file") {
    if (a.hash !== undefined && b.hash !== undefined) return a.hash === b.hash && a.mode === b.mode;
    return sameStamp({ ...a, ctimeMs: Math.abs(a.ctimeMs) }, { ...b, ctimeMs: Math.abs(b.ctimeMs) });
  }
  if (a?.kind === "folder" && b?.kind === "folder") return a.mode === b.mode;
  if (a?.kind === "link" && b?.kind === "link") return a.target === b.target;
  if (a?.kind === "skipped" && b?.kind === "skipped") return a.summary === b.summary;
  return a === b;
}

export function* filesIn(folder: SeenFolder): Generator<SeenFile> {
  for (const entry of folder.entries) {
    if (entry.kind === "file") yield entry;
    else if (entry.kind === "folder") yield* filesIn(entry);
  }
}
