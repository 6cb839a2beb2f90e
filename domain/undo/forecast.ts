import type { Chunks, Found, Place, TreePort } from "../../ports/fs.js";
import type { PathPermit } from "../../ports/permit.js";
import { joinPath, splitPath } from "../paths/names.js";
import type { PathRules } from "../paths/path-rules.js";

/** An entry as it will be. A mode is undefined where the system will choose it. */
export interface Foreseen {
  readonly kind: Found["kind"];
  readonly mode?: number;
  readonly size?: number;
  readonly target?: string;
  readonly hash?: string;
  readonly read?: (start: number, end: number) => Chunks;
}

interface Node {
  /** Set once a step has changed it. Null is nothing. */
  entry?: Foreseen | null;
  /** Where it is today, with all below it that no step has changed. Null is nowhere, and undefined in its parent. */
  origin?: Place | null;
  readonly children: Map<string, Node>;
}

export async function* slice(content: Chunks, start: number, end: number): AsyncGenerator<Uint8Array> {
  let at = 0;
  for await (const chunk of content) {
    if (at + chunk.length > start) yield chunk.subarray(Math.max(0, start - at), end - at);
    if ((at += chunk.length) >= end) return;
  }
}

/** The disk as it will be after the steps taken so far, none of which touches it. */
export class Forecast {
  readonly tree: TreePort;
  readonly #sight: PathPermit;
  readonly #rules: PathRules;
  readonly #top: Node = { children: new Map() };

  constructor(tree: TreePort, sight: PathPermit, rules: PathRules) {
    this.tree = tree;
    this.#sight = sight;
    this.#rules = rules;
  }

  parentOf(path: string): string {
    return splitPath(this.#rules, path).folder;
  }

  async look(path: string): Promise<Foreseen | undefined> {
    const { node, origin } = this.#find(path);
    if (node.entry !== undefined) return node.entry ?? undefined;
    return origin ? this.lookAt(origin) : undefined;
  }

  async lookAt(place: Place): Promise<Foreseen | undefined> {
    const found = await this.tree.look(this.#sight, place);
    return found && { ...found, read: (start, end) => this.tree.read(this.#sight, place, start, end) };
  }

  /** Undefined for what is no file, or can't be read. */
  async hashOf(entry: Foreseen | undefined, start = 0): Promise<string | undefined> {
    if (entry?.kind !== "file" || !entry.read) return undefined;
    if (start === 0 && entry.hash !== undefined) return entry.hash;
    return (await this.tree.digest(entry.read(start, entry.size ?? 0)).catch(() => undefined))?.hash;
  }

  async isEmpty(folder: string): Promise<boolean> {
    const { node, origin } = this.#find(folder);
    const isDecided = (child: Node | undefined): boolean => child?.entry !== undefined || child?.origin !== undefined;
    for (const child of node.children.values()) if (child.entry !== null && isDecided(child)) return false;
    const names = origin ? await this.tree.names(this.#sight, origin) : [];
    return names.every((name) => isDecided(node.children.get(this.#rules.fold(name))));
  }

  /** Whether the folders above the path are the ones that are there today. */
  isAsToday(path: string): boolean {
    const parent = this.parentOf(path);
    const { origin } = this.#find(parent);
    return origin?.path === parent && !origin.trashed;
  }

  /** A folder that stays a folder keeps what it holds. */
  put(path: string, entry: Foreseen | undefined, keepsContents = false): void {
    const { node } = this.#find(path);
    node.entry = entry ?? null;
    if (keepsContents) return;
    node.origin = null;
    node.children.clear();
  }

  move(from: string, to: string): void {
    const { node, origin } = this.#find(from);
    const moved = { entry: node.entry, children: new Map(node.children) };
    this.put(from, undefined);
    Object.assign(this.#find(to).node, moved, { origin });
  }

  /** Brings in what lies elsewhere today, such as in the trash. */
  bring(path: string, origin: Place): void {
    Object.assign(this.#find(path).node, { entry: undefined, origin, children: new Map() });
  }

  #find(path: string): { node: Node; origin: Place | null } {
    const rules = this.#rules;
    let node = this.#top;
    let origin: Place | null | undefined;
    for (const name of path.split(rules.separator)) {
      const key = rules.fold(name);
      const child = node.children.get(key) ?? { children: new Map() };
      node.children.set(key, child);
      node = child;
      if (node.origin !== undefined) origin = node.origin;
      else if (origin) origin = { ...origin, path: joinPath(rules, origin.path, name) };
    }
    return { node, origin: origin === undefined ? { path } : origin };
  }
}
