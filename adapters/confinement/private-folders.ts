import { createHash } from "node:crypto";
import { mkdirSync, readlinkSync, renameSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path/posix";
import { statsOf } from "./links.js";
import type { Mounts } from "./mounts.js";

/** A shell would run these before every later command, asked about or not. */
const START_UP_FILES = ".profile .bash_profile .bash_login .bashrc .zshenv .zprofile .zlogin .zshrc".split(" ");

export const shortHash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** Nothing is deleted by path here, since a running command could swap a link into it. */
function setAside(path: string): void {
  if (statsOf(path)?.isDirectory()) renameSync(path, `${path}.moved-${Date.now()}`);
  else if (statsOf(path)) unlinkSync(path);
}

/** bubblewrap would follow a link that a command had left where a mount goes. */
function prepareMountPoint(path: string, isFolder: boolean): void {
  const stats = statsOf(path);
  if (isFolder ? stats?.isDirectory() : stats?.isFile()) return;
  setAside(path);
  if (isFolder) mkdirSync(path);
  else writeFileSync(path, "", { flag: "wx" });
}

function prepareLink(path: string, target: string): void {
  if (statsOf(path)?.isSymbolicLink() && readlinkSync(path) === target) return;
  setAside(path);
  symlinkSync(target, path);
}

/**
 * Backs the throw-away `tops` with folders in `store`, so that what is written there lasts. Each folder on the way to
 * a mount gets a backing of its own, side by side with the others: a command can then replace neither a mount's source
 * nor a folder above its place. Call it last. If it throws, the mounts are as they were.
 */
export function makeLasting(mounts: Mounts, store: string, tops: readonly string[], home: string): void {
  const backed = new Set(tops.filter((top) => mounts.kinds.get(top) === "scratch"));
  const holderOf = (path: string): string => {
    let above = dirname(path);
    while (above !== "/" && !mounts.kinds.has(above)) above = dirname(above);
    return above;
  };
  const inside = [...mounts.kinds.keys(), ...mounts.links.keys()].filter((path) => backed.has(holderOf(path)));
  for (const path of inside)
    for (let above = dirname(path); !backed.has(above); above = dirname(above)) backed.add(above);
  const sourceOf = (folder: string): string => join(store, `${basename(folder).slice(0, 40)}-${shortHash(folder)}`);
  const inStore = (path: string): string => join(sourceOf(dirname(path)), basename(path));
  for (const folder of backed) mkdirSync(sourceOf(folder), { recursive: true, mode: 0o700 });
  for (const path of new Set([...inside, ...backed])) {
    const target = mounts.links.get(path);
    if (!backed.has(dirname(path))) continue;
    if (target !== undefined && !mounts.kinds.has(path) && !backed.has(path)) prepareLink(inStore(path), target);
    else prepareMountPoint(inStore(path), backed.has(path) || mounts.isFolder(path));
  }
  for (const path of backed.has(home) ? START_UP_FILES.map((name) => join(home, name)) : [])
    if (!inside.includes(path)) setAside(inStore(path));
  for (const path of inside) mounts.links.delete(path);
  for (const folder of backed) mounts.bind(folder, sourceOf(folder), "scratch");
}
