import { Failure } from "../../ports/failure.js";
import type { Chunks } from "../../ports/fs.js";
import type { Change } from "../../ports/history.js";
import { quote } from "../common/text.js";
import { hashedUpTo, undoneVersion } from "../files/undo.js";
import { pathRules } from "../paths/path-rules.js";
import { type Forecast, type Foreseen, slice } from "./forecast.js";
import { sees, type Undoer } from "./request.js";

/** The path that somebody else has changed, if there is one. */
type Obstacle = Promise<string | undefined>;

/** What a file tool's change would meet when it is taken back or made again, and what it would leave. */
export class FileForecast {
  readonly #undoer: Undoer;
  readonly #disk: Forecast;
  readonly #change: Change;
  readonly #redo: boolean;

  constructor(undoer: Undoer, disk: Forecast, change: Change, redo: boolean) {
    this.#undoer = undoer;
    this.#disk = disk;
    this.#change = change;
    this.#redo = redo;
  }

  async take(): Obstacle {
    const disk = this.#disk;
    const { kind, path, to = path, madeFolders = 0 } = this.#change;
    for (const end of new Set([path, to])) if (!(await this.#missingAbove(end))) return end;
    const obstacle = await (kind === "trash"
      ? this.#trash()
      : kind === "move"
        ? this.#move()
        : kind === "append"
          ? this.#append()
          : this.#write());
    if (obstacle !== undefined || this.#redo) return obstacle;
    for (let left = madeFolders, folder = disk.parentOf(to); left > 0; left--, folder = disk.parentOf(folder))
      if ((await disk.look(folder))?.kind === "folder" && (await disk.isEmpty(folder))) disk.put(folder, undefined);
    return undefined;
  }

  /** Outermost first. Undefined if something else than a folder is in the way. */
  async #missingAbove(path: string): Promise<string[] | undefined> {
    const parent = this.#disk.parentOf(path);
    if (parent === path || !sees(this.#undoer, parent)) return [];
    const found = await this.#disk.look(parent);
    if (found) return found.kind === "folder" ? [] : undefined;
    return (await this.#missingAbove(parent))?.concat(parent);
  }

  async #makeWay(path: string): Promise<void> {
    for (const folder of (await this.#missingAbove(path)) ?? []) this.#disk.put(folder, { kind: "folder" });
  }

  async #saved(expected: string | undefined): Promise<Foreseen & { size: number; read: () => Chunks }> {
    const { ports, permit } = this.#undoer;
    const { id, path } = this.#change;
    const read = (): Chunks => (this.#redo ? undoneVersion(this.#undoer, id) : ports.history.saved(id, permit));
    const { hash, size } = await this.#disk.tree.digest(read());
    if (hash !== (expected ?? hash)) throw new Failure(`The saved version of ${quote(path)} has been altered.`);
    return { kind: "file", hash, size, read };
  }

  async #write(): Obstacle {
    const { path, before, after } = this.#change;
    const [from, to] = this.#redo ? [before, after] : [after, before];
    const now = await this.#disk.look(path);
    const hash = now && ((await this.#disk.hashOf(now)) ?? "other");
    if (hash === to) return undefined;
    if (hash !== from) return path;
    const saved = to === undefined ? undefined : await this.#saved(to);
    await this.#makeWay(path);
    this.#disk.put(path, saved && { ...saved, mode: now?.mode, read: (start, end) => slice(saved.read(), start, end) });
    return undefined;
  }

  async #append(): Obstacle {
    const disk = this.#disk;
    const { path, keptBytes = 0, added, addedBytes = 0, after } = this.#change;
    const now = await disk.look(path);
    if (now?.kind !== "file") return path;
    if (now.size !== keptBytes) {
      const fits = added
        ? now.size === keptBytes + addedBytes && (await disk.hashOf(now, keptBytes)) === added
        : (await disk.hashOf(now)) === after;
      if (!fits) return path;
      if (!this.#redo) disk.put(path, { ...now, size: keptBytes, hash: undefined });
    } else if (this.#redo) {
      const tail = await this.#saved(added);
      const read = async function* (start: number, end: number): AsyncGenerator<Uint8Array> {
        if (start < keptBytes) yield* now.read?.(start, Math.min(end, keptBytes)) ?? [];
        if (end > keptBytes) yield* slice(tail.read(), Math.max(0, start - keptBytes), end - keptBytes);
      };
      disk.put(path, { kind: "file", mode: now.mode, size: keptBytes + tail.size, read });
    }
    return undefined;
  }

  /** Whether this is what a move moved. */
  async isMoved(entry: Foreseen | undefined): Promise<boolean> {
    const { after } = this.#change;
    if (entry?.kind !== "file") return after === (entry && (entry.kind === "folder" ? "folder" : "other"));
    const hash = (entry.size ?? 0) > hashedUpTo(this.#change) ? undefined : await this.#disk.hashOf(entry);
    return after === (hash ?? `size:${entry.size}`);
  }

  async #move(): Obstacle {
    const disk = this.#disk;
    const { path, to: target = path } = this.#change;
    const [from, to] = this.#redo ? [path, target] : [target, path];
    const [moved, there] = [await disk.look(from), await disk.look(to)];
    if (!moved && (await this.isMoved(there))) return undefined;
    if (!(await this.isMoved(moved))) return from;
    const rules = pathRules(this.#undoer.ports.machine.platform);
    if (rules.fold(from) === rules.fold(to)) return undefined;
    if (there) return to;
    await this.#makeWay(to);
    disk.move(from, to);
    return undefined;
  }

  async #trash(): Obstacle {
    const disk = this.#disk;
    const { id, path } = this.#change;
    if (this.#redo) {
      disk.put(path, undefined);
      return undefined;
    }
    const place = { path, trashed: { id, top: path } };
    const [item, there] = [await disk.lookAt(place), await disk.look(path)];
    if (!item === !there) return path;
    if (!item) return undefined;
    await this.#makeWay(path);
    disk.bring(path, place);
    return undefined;
  }
}
