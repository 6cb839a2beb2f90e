import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { COVERAGE } from "../../ports/checkpoints.js";
import { codeOf } from "../../ports/failure.js";

const MAX_PROJECTS = 50;
const UNUSED_MS = 30 * 86_400_000;

export const INDEX = "index.json";
export const RUNNING = "running.json";

export const storeFolder = (stateDir: string): string => join(stateDir, "checkpoints");

export interface Shelf {
  readonly path: string;
  readonly project: string;
  readonly pid: number;
}

/** Each project has a folder named after it and the process that uses it, so that no two processes share one. */
export function shelves(stateDir: string): Shelf[] {
  const store = storeFolder(stateDir);
  return (existsSync(store) ? readdirSync(store) : []).flatMap((name) => {
    const [, project, pid] = /^([\da-f]{24})\.(\d+)$/.exec(name) ?? [];
    return project === undefined ? [] : [{ path: join(store, name), project, pid: Number(pid) }];
  });
}

export function isAbandoned({ pid }: Shelf): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "ESRCH";
  }
}

/** This process's folder for a project. It takes over one that a dead process left. */
export function takeShelf(stateDir: string, root: string, pid: number): string {
  const project = createHash("sha256").update(root).digest("hex").slice(0, 24);
  const own = join(storeFolder(stateDir), `${project}.${pid}`);
  const left = shelves(stateDir).filter((shelf) => shelf.project === project && isAbandoned(shelf));
  const isInterrupted = ({ path }: Shelf): number => Number(existsSync(join(path, RUNNING)));
  const best = left.sort((a, b) => isInterrupted(b) - isInterrupted(a))[0];
  try {
    if (best && !existsSync(own)) renameSync(best.path, own);
  } catch {
    // Another process took it first.
  }
  mkdirSync(own, { recursive: true, mode: 0o700 });
  return own;
}

/**
 * Drops the projects that were used longest ago, to leave room for `wanted` bytes. That loses no change, whose contents
 * are in the history. False if what is in use leaves no room.
 */
export function makeRoom(stateDir: string, inUse: ReadonlySet<string>, wanted: number): boolean {
  const all = shelves(stateDir).flatMap(({ path }) => {
    try {
      const bytes = readdirSync(path).reduce((sum, name) => sum + statSync(join(path, name)).size, 0);
      const isBusy = inUse.has(path) || existsSync(join(path, RUNNING));
      return [{ path, bytes, isBusy, usedAt: statSync(path).mtimeMs }];
    } catch {
      return [];
    }
  });
  let bytes = all.reduce((sum, shelf) => sum + shelf.bytes, wanted);
  let projects = all.length;
  for (const shelf of all.sort((a, b) => a.usedAt - b.usedAt)) {
    const fits = bytes <= COVERAGE.storeBytes && projects <= MAX_PROJECTS;
    if (shelf.isBusy || (fits && Date.now() - shelf.usedAt < UNUSED_MS)) continue;
    rmSync(shelf.path, { recursive: true, force: true });
    bytes -= shelf.bytes;
    projects--;
  }
  return bytes <= COVERAGE.storeBytes;
}
