import { Failure } from "../../ports/failure.js";
import type { Chunks } from "../../ports/fs.js";
import { type Change, placesIn, singly } from "../../ports/history.js";
import type { Permit } from "../../ports/permit.js";
import type { Ports } from "../../ports/ports.js";
import { concat, MIB } from "../common/bytes.js";
import { contains, pathRules } from "../paths/path-rules.js";

/** A larger file is named, and not compared. */
export const MAX_SHOWN_BYTES: number = 8 * MIB;

export type Content = Uint8Array | "large" | "lost";
type Source = () => Chunks | undefined;

export interface DiffContext {
  readonly ports: Pick<Ports, "history" | "machine" | "paths" | "clock">;
  readonly permit: Permit<"write">;
  /** A file as it is now. */
  readonly read: (path: string) => Chunks;
  readonly hashOf: (bytes: Uint8Array) => string;
}

export async function gather(source: Source): Promise<Content> {
  const parts: Uint8Array[] = [];
  let size = 0;
  try {
    const chunks = source();
    if (!chunks) return "lost";
    for await (const chunk of chunks) {
      if ((size += chunk.length) > MAX_SHOWN_BYTES) return "large";
      parts.push(chunk);
    }
  } catch (error) {
    if (error instanceof Failure) return "lost";
    throw error;
  }
  return concat(parts);
}

/** Finds what a change wrote, wherever a copy is left. Nothing is taken for it without a matching fingerprint. */
export class Versions {
  readonly #context: DiffContext;
  readonly #changes: readonly Change[];
  readonly #commandSources = new Map<string, Map<string, Source>>();

  /** `changes` are oldest first, and include all that follow the ones asked about. */
  constructor(context: DiffContext, changes: readonly Change[]) {
    this.#context = context;
    this.#changes = changes;
  }

  /** The file at `path` as the change left it. */
  async after(change: Change, path: string): Promise<Content> {
    const { after, added, keptBytes = 0, addedBytes = 0 } = change;
    if (keptBytes + addedBytes > MAX_SHOWN_BYTES || after?.startsWith("size:")) return "large";
    const sizes = new Set([Infinity]);
    let missing: Content = "lost";
    for await (const source of this.#laterVersions(change, path, sizes)) {
      const bytes = await gather(source);
      if (bytes === "large") missing = bytes;
      if (typeof bytes === "string") continue;
      for (const size of added === undefined ? sizes : [keptBytes + addedBytes]) {
        const start = bytes.subarray(0, size);
        const known = added === undefined ? start : start.subarray(keptBytes);
        if (this.#context.hashOf(known) === (added ?? after)) return start;
      }
    }
    return missing;
  }

  /** Follows the file through moves. Before a later append it was the start of a version, so `sizes` learns of it. */
  async *#laterVersions(change: Change, from: string, sizes: Set<number>): AsyncGenerator<Source> {
    const { ports, permit, read } = this.#context;
    const { history, machine } = ports;
    const rules = pathRules(machine.platform);
    let path = from;
    yield () => history.version?.(change.id, "after", permit);
    if (change.undoneAt !== undefined) yield () => history.version?.(change.id, "undone", permit);
    yield () => read(path);
    for (const later of this.#changes
      .slice(this.#changes.findIndex(({ id }) => id === change.id) + 1)
      .flatMap(singly)) {
      if (!contains(rules, later.path, path)) continue;
      const below = path.slice(later.path.length);
      if (placesIn(later) !== undefined) yield (await this.#savedBy(later)).get(path) ?? (() => undefined);
      else if (later.kind === "trash") yield () => read(history.locate(later) + below);
      else if (later.before !== undefined) yield () => history.saved(later.id, permit);
      else if (later.to !== undefined && later.undoneAt === undefined) path = later.to + below;
      else if (later.keptBytes !== undefined && sizes.size === 1) {
        sizes.add(later.keptBytes);
        yield () => history.version?.(later.id, "after", permit);
      }
    }
    if (path !== from || sizes.size > 1) yield () => read(path);
  }

  async #savedBy({ id }: Change): Promise<Map<string, Source>> {
    const { ports, permit } = this.#context;
    const known = this.#commandSources.get(id);
    if (known) return known;
    const sources = new Map<string, Source>();
    this.#commandSources.set(id, sources);
    try {
      for await (const { path, before } of ports.history.entries?.(id, permit) ?? [])
        if (before?.kind === "file") sources.set(path, () => ports.history.content?.(id, before, permit));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
    }
    return sources;
  }
}
