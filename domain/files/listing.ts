import type { FolderEntry, FsPort } from "../../ports/fs.js";
import type { PathPermit } from "../../ports/permit.js";
import type { PathRules } from "../paths/path-rules.js";
import { PAGE_CHARS } from "./lines.js";
import { joinPath } from "../paths/names.js";

export interface PageRequest {
  readonly depth: number;
  readonly offset: number;
  readonly limit: number;
  readonly signal: AbortSignal;
}

export interface Page {
  /** Each entry as JSON. */
  readonly rows: readonly string[];
  readonly more: boolean;
  /** Subfolders that could not be opened. */
  readonly closed: readonly string[];
}

async function rowOf(name: string, entry: FolderEntry): Promise<string> {
  const details = await entry.details();
  const modified = details && new Date(details.modifiedMs).toJSON()?.replace(/\.\d+Z$/, "Z");
  return JSON.stringify({ name, kind: entry.kind, size: entry.kind === "file" ? details?.size : undefined, modified });
}

/** Level by level, so that one deep folder such as node_modules can't push its neighbours off the first page. */
export async function listPage(
  fs: FsPort,
  rules: PathRules,
  permit: PathPermit<"read">,
  { depth, offset, limit, signal }: PageRequest,
): Promise<Page> {
  const folders = [{ path: permit.path, prefix: "", level: 1 }];
  const rows: string[] = [];
  const closed: string[] = [];
  let skipped = 0;
  let chars = 2;
  for (const { path, prefix, level } of folders) {
    signal.throwIfAborted();
    try {
      for await (const entry of fs.list(permit, path)) {
        const name = prefix + entry.name;
        if (entry.kind === "directory" && level < depth)
          folders.push({ path: joinPath(rules, path, entry.name), prefix: `${name}/`, level: level + 1 });
        if (skipped++ < offset) continue;
        const row = await rowOf(name, entry);
        chars += row.length + 1;
        if (rows.length === limit || chars > PAGE_CHARS) return { rows, more: true, closed };
        rows.push(row);
      }
    } catch (error) {
      if (level === 1) throw error;
      closed.push(prefix);
    }
  }
  return { rows, more: false, closed };
}
