import { readdirSync } from "node:fs";
import { dirname, join } from "node:path/posix";
import type { Attendant } from "../../ports/confinement.js";
import { isShut, isWithin, statsOf, trace } from "./links.js";

/** `scratch` is a folder of the confinement's own. `cover` makes a folder look empty, and a file unreadable. */
export type MountKind = "write" | "read" | "scratch" | "cover" | "dev" | "proc";

/**
 * The file system of a confined command. Each path is real, and the deepest mount above a path decides what it
 * shows.
 */
export class Mounts {
  readonly kinds = new Map<string, MountKind>();
  /** Links to make again, where the folder that holds them is not shown. */
  readonly links = new Map<string, string>();
  /** Where a mount shows something other than what lies at its path outside. */
  readonly sources = new Map<string, string>();
  /** What the command's environment needs in order to use these mounts. */
  readonly variables = new Map<string, string>();
  readonly attendants: (() => Attendant)[] = [];
  readonly #guarded = new Set<string>();
  readonly #frozen = new Set<string>();

  kindAt(path: string): MountKind | undefined {
    for (let above = path; ; above = dirname(above)) {
      const kind = this.kinds.get(above);
      if (kind || above === "/") return kind;
    }
  }

  isShown(path: string): boolean {
    const kind = this.kindAt(path);
    return kind === "write" || kind === "read";
  }

  isFolder(path: string): boolean {
    return this.kinds.get(path) === "scratch" || (statsOf(this.sources.get(path) ?? path)?.isDirectory() ?? true);
  }

  /** Shows `source` at `path`. */
  bind(path: string, source: string, kind: "write" | "read" | "scratch"): void {
    this.kinds.set(path, kind);
    this.sources.set(path, source);
  }

  /** Parents before what they hold. */
  sorted(): [string, MountKind][] {
    return [...this.kinds].sort(([a], [b]) => (a < b ? -1 : 1));
  }

  /** Shows a place read-only, unless it is reached through a link that `isUntrusted` says a command could have made. */
  show(place: string, isUntrusted: (path: string) => boolean, isSecret: (path: string) => boolean): void {
    const { links, real, stats } = trace(place);
    if (!stats || links.some(({ path }) => isUntrusted(path)) || isSecret(real) || isSecret(place)) return;
    for (const { path, target } of links) this.links.set(path, target);
    if (!this.isShown(real) && (stats.isFile() || stats.isDirectory())) this.kinds.set(real, "read");
  }

  /** Covers a real path, or makes it read-only, and keeps it from being moved aside with a folder above it. */
  guard(path: string, kind: "cover" | "read"): void {
    if (kind === "cover" ? this.isShown(path) : this.kindAt(path) === "write") this.kinds.set(path, kind);
    if (kind === "read")
      for (const [inner, was] of this.kinds)
        if (was === "write" && isWithin(path, inner)) this.kinds.set(inner, "read");
    this.#guarded.add(path);
  }

  /**
   * Guards a protected place. Nothing can be mounted on a link, or on a missing path without making it for real,
   * so the folder that holds the link, or would hold the path, is frozen instead.
   */
  protect(place: string, kind: "cover" | "read"): void {
    const { links, real, stats } = trace(place);
    if (stats || isShut(real)) this.guard(real, kind);
    else this.#frozen.add(real);
    for (const { path } of links) this.#frozen.add(dirname(path));
  }

  /** Keeps the folders above a path from being moved. */
  holdInPlace(path: string): void {
    this.#guarded.add(path);
  }

  /** Whether a command could add entries to this folder. */
  isOpen(folder: string): boolean {
    return this.kindAt(folder) === "write" && !this.#frozen.has(folder);
  }

  /** Call after the last guard: this adds writable mounts, which a later guard above them would not close. */
  settle(): void {
    for (const path of [...this.#guarded, ...this.#frozen]) {
      // A mount point can't be renamed.
      for (let above = dirname(path); above !== "/"; above = dirname(above))
        if (this.kindAt(above) === "write") this.kinds.set(above, "write");
    }
    for (const folder of [...this.#frozen].sort()) this.#freeze(folder);
  }

  /** Stops entries from being added to a folder or taken from it. What is in them stays writable. */
  #freeze(folder: string): void {
    if (this.kindAt(folder) !== "write") return;
    this.kinds.set(folder, "read");
    if (!statsOf(folder)?.isDirectory()) return;
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (!this.kinds.has(path) && (entry.isFile() || entry.isDirectory()) && statsOf(path))
        this.kinds.set(path, "write");
    }
  }

  /** Whether a command could swap this mount's path for a link while the mounts are being made. */
  isMovable(path: string, folders: readonly string[]): boolean {
    return folders.some((folder) => folder !== path && isWithin(folder, path));
  }
}
