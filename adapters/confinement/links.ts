import { accessSync, constants, lstatSync, readlinkSync, type Stats } from "node:fs";
import { dirname, join } from "node:path/posix";

const MAX_LINKS = 40;

export interface Trace {
  /** Each link on the way: where it really is, and what it says. */
  readonly links: readonly { readonly path: string; readonly target: string }[];
  /** Where the path leads or, when that is missing, the last thing on the way that exists. */
  readonly real: string;
  /** Undefined when the path is missing. */
  readonly stats: Stats | undefined;
}

export const isWithin = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder === "/" ? "/" : `${folder}/`);

export function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Whether a folder's mode keeps us from seeing what is in it. Its owner could open it up at any time. */
export function isShut(folder: string): boolean {
  try {
    accessSync(folder, constants.R_OK | constants.X_OK);
    return false;
  } catch {
    return statsOf(folder)?.isDirectory() ?? false;
  }
}

/** One plan traces hundreds of paths through the same few folders. They are forgotten as soon as it yields. */
const realFolders = new Set<string>();

function rememberFolder(path: string): void {
  if (realFolders.size === 0) queueMicrotask(() => realFolders.clear());
  realFolders.add(path);
}

/** Resolves a path one name at a time. Whoever can replace a link on the way decides where it leads. */
export function trace(path: string): Trace {
  const links: Trace["links"][number][] = [];
  const names = path.split("/");
  let real = "/";
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    if (name === "") continue;
    const next = name === ".." ? dirname(real) : join(real, name);
    if (realFolders.has(next)) {
      real = next;
      continue;
    }
    const stats = statsOf(next);
    if (stats?.isDirectory()) rememberFolder(next);
    if (!stats || links.length > MAX_LINKS) return { links, real, stats: undefined };
    if (stats.isSymbolicLink()) {
      const target = readlinkSync(next);
      links.push({ path: next, target });
      names.unshift(...target.split("/"));
      if (target.startsWith("/")) real = "/";
    } else {
      real = next;
    }
  }
  return { links, real, stats: statsOf(real) };
}
