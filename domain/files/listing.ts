import type { FolderEntry } from "../../ports/fs.js";
import type { PathPermit } from "../../ports/permit.js";
import type { PathRules } from "../paths/path-rules.js";
import { PAGE_CHARS } from "./lines.js";
import { joinPath } from "../paths/names.js";

export interface PageRequest {
  readonly depth: number;
  readonly offset: number;
  readonly limit: number;
  readonly maxChars?: number;
  readonly signal: AbortSignal;
}

export interface Page {
  /** Each entry as JSON. */
  readonly rows: readonly string[];
  readonly more: boolean;
  /** Subfolders that could not be opened. */
  readonly closed: readonly string[];
  /** Folders among the rows that the depth reaches into, but that were not entered. */
  readonly passed: readonly string[];
}

/** The disk's `list`, which may save itself the entries that sort before `from`. */
interface Lister {
  list(permit: PathPermit, folder: string, from?: string): AsyncIterable<FolderEntry>;
}

interface Pending {
  readonly path: string;
  readonly prefix: string;
  readonly level: number;
  /** The name to go on from, in a folder that an earlier page began. */
  readonly from?: string;
}

/** Huge, and seldom what a look at a project is for. */
const NOT_ENTERED = new Set(["node_modules", ".git"]);

/** Where the latest listing stopped, so that its next page need not count all that came before. */
const bookmarks = new WeakMap<Lister, { readonly key: string; readonly folders: readonly Pending[] }>();

async function rowOf(name: string, entry: FolderEntry): Promise<string> {
  const details = await entry.details();
  const modified = details && new Date(details.modifiedMs).toJSON()?.replace(/\.\d+Z$/, "Z");
  return JSON.stringify({ name, kind: entry.kind, size: entry.kind === "file" ? details?.size : undefined, modified });
}

/** Level by level, so that one deep folder can't push its neighbours off the first page. */
export async function listPage(
  fs: Lister,
  rules: PathRules,
  permit: PathPermit<"read">,
  { depth, offset, limit, maxChars = PAGE_CHARS, signal }: PageRequest,
): Promise<Page> {
  const keyAt = (position: number): string => JSON.stringify([permit.link, permit.path, depth, position]);
  const bookmark = bookmarks.get(fs);
  const continuing = bookmark?.key === keyAt(offset);
  if (continuing) bookmarks.delete(fs);
  const folders: Pending[] = continuing ? [...bookmark.folders] : [{ path: permit.path, prefix: "", level: 1 }];
  const rows: string[] = [];
  const closed: string[] = [];
  const passed: string[] = [];
  let toSkip = continuing ? 0 : offset;
  let chars = 2;
  for (const [index, { path, prefix, level, from = "" }] of folders.entries()) {
    signal.throwIfAborted();
    // The owner may have hidden it since an earlier page found it.
    if (level > 1 && !permit.reveals(path)) continue;
    let previous: string | undefined;
    // Another adapter may sort differently, and then a name does not mark a place.
    let ascending = true;
    try {
      for await (const entry of fs.list(permit, path, from)) {
        signal.throwIfAborted();
        if (previous === undefined && entry.name < from) continue;
        ascending &&= (previous ?? "") < entry.name;
        previous = entry.name;
        const name = prefix + entry.name;
        const inReach = entry.kind === "directory" && level < depth;
        if (toSkip-- <= 0) {
          const row = await rowOf(name, entry);
          chars += row.length + 1;
          if (rows.length === limit || chars > maxChars) {
            const rest = [{ path, prefix, level, from: entry.name }, ...folders.slice(index + 1)];
            if (ascending) bookmarks.set(fs, { key: keyAt(offset + rows.length), folders: rest });
            return { rows, more: true, closed, passed };
          }
          rows.push(row);
          if (inReach && NOT_ENTERED.has(entry.name)) passed.push(name);
        }
        if (inReach && !NOT_ENTERED.has(entry.name))
          folders.push({ path: joinPath(rules, path, entry.name), prefix: `${name}/`, level: level + 1 });
      }
    } catch (error) {
      if (level === 1 || signal.aborted) throw error;
      closed.push(prefix);
    }
  }
  return { rows, more: false, closed, passed };
}
