import { type PlatformPath, posix, win32 } from "node:path";
import type { Platform } from "../../ports/machine.js";
import { fileFailure } from "../files/disk/failures.js";
import type { LinkReader } from "../files/paths/real-path.js";

export type DiskNode =
  | {
      readonly kind: "file";
      readonly bytes: Uint8Array;
      readonly readOnly: boolean;
      readonly version: number;
      readonly modifiedMs: number;
    }
  | { readonly kind: "directory"; readonly entries: Map<string, DiskEntry> }
  | { readonly kind: "link"; readonly target: string };

/** `name` is spelled as it was made; a folder's keys are folded. */
export interface DiskEntry {
  readonly name: string;
  readonly node: DiskNode;
}

const MAX_LINK_HOPS = 40;
const newFolder = (): DiskNode => ({ kind: "directory", entries: new Map() });

/**
 * A file tree in memory, with one platform's spelling and case rule. Tests fill it and look at it through this class.
 */
export class MemoryDisk implements LinkReader {
  readonly paths: PlatformPath;
  readonly #ignoresCase: boolean;
  readonly #now: () => number;
  readonly #top = new Map<string, DiskEntry>();
  #versions = 0;

  constructor(platform: Platform, now: () => number) {
    this.paths = platform === "win32" ? win32 : posix;
    this.#ignoresCase = platform !== "linux";
    this.#now = now;
  }

  /** The node at a path that has no link on the way. */
  get(path: string): DiskNode | undefined {
    return this.#entry(path)?.node;
  }

  /** Makes missing parents, and replaces whatever is there. */
  set(path: string, node: DiskNode): void {
    const parts = this.#parts(path);
    const name = parts.pop() ?? "";
    let entries = this.#top;
    for (const part of parts) {
      const entry = entries.get(this.fold(part)) ?? { name: part, node: newFolder() };
      if (entry.node.kind !== "directory") throw fileFailure(entry.node.kind === "link" ? "ELOOP" : "ENOTDIR", path);
      entries.set(this.fold(part), entry);
      entries = entry.node.entries;
    }
    entries.set(this.fold(name), { name, node });
  }

  remove(path: string): void {
    const parent = this.get(this.paths.dirname(path));
    if (parent?.kind === "directory") parent.entries.delete(this.fold(this.paths.basename(path)));
  }

  put(path: string, content: string | Uint8Array, { readOnly = false }: { readOnly?: boolean } = {}): void {
    this.set(path, {
      kind: "file",
      bytes: Buffer.from(content),
      readOnly,
      version: ++this.#versions,
      modifiedMs: this.#now(),
    });
  }

  makeFolder(path: string): void {
    if (!this.get(path)) this.set(path, newFolder());
  }

  link(path: string, target: string): void {
    this.set(path, { kind: "link", target });
  }

  /** A file's content as UTF-8, or undefined where there is no file. */
  text(path: string): string | undefined {
    const node = this.get(path);
    return node?.kind === "file" ? Buffer.from(node.bytes).toString() : undefined;
  }

  children(folder: string): DiskEntry[] {
    const node = this.get(folder);
    return node?.kind === "directory" ? [...node.entries.values()].sort((a, b) => (a.name < b.name ? -1 : 1)) : [];
  }

  *descendants(folder: string): Generator<string> {
    for (const { name } of this.children(folder)) {
      const path = this.paths.join(folder, name);
      yield path;
      yield* this.descendants(path);
    }
  }

  fold(name: string): string {
    return this.#ignoresCase ? name.toLowerCase() : name;
  }

  async existingRealPath(path: string): Promise<string | undefined> {
    const pending = this.#parts(path);
    let real = "";
    for (let hops = 0, part = pending.shift(); part !== undefined; part = pending.shift()) {
      if (real !== "" && this.get(real)?.kind !== "directory") return undefined;
      const next = this.paths.isAbsolute(part) ? part : this.paths.join(real, part);
      const entry = this.#entry(next);
      if (!entry || hops > MAX_LINK_HOPS) return undefined;
      if (entry.node.kind === "link") {
        hops++;
        pending.unshift(...this.#parts(entry.node.target));
      } else {
        real = this.paths.isAbsolute(entry.name) ? entry.name : this.paths.join(this.paths.dirname(next), entry.name);
      }
    }
    return real;
  }

  async linkTarget(path: string): Promise<string | undefined> {
    const node = this.get(path);
    return node?.kind === "link" ? node.target : undefined;
  }

  /** The root, if there is one, then each name. */
  #parts(path: string): string[] {
    const { root } = this.paths.parse(path);
    const names = path
      .slice(root.length)
      .split(this.paths === win32 ? /[\\/]/ : "/")
      .filter((name) => name !== "" && name !== ".");
    return root === "" ? names : [this.paths.normalize(root), ...names];
  }

  #entry(path: string): DiskEntry | undefined {
    let entry: DiskEntry | undefined = { name: "", node: { kind: "directory", entries: this.#top } };
    for (const part of this.#parts(path))
      entry = entry?.node.kind === "directory" ? entry.node.entries.get(this.fold(part)) : undefined;
    return entry;
  }
}
