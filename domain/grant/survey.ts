import type { Ports } from "../../ports/ports.js";
import { joinPath } from "../paths/names.js";
import { contains, pathRules } from "../paths/path-rules.js";
import { inspectorOf } from "./disk-view.js";
import { isGitFolder } from "./git-layout.js";
import type { Globs } from "./hidden.js";

const MAX_LINK_SEARCH_MS = 10_000;
const MAX_HIDDEN_LINKS = 10_000;
const GIT_SEARCH = { folders: 2000, repositories: 100 };
/** A search that takes longer than this is not made again for every call. */
const QUICK_MS = 20;
const REST_PER_SEARCH = 20;
const MAX_KEPT = 64;

/** The links in these folders that give something a hidden name, with where they lead. Shallow ones come first. */
export async function findHiddenLinks(
  { paths, machine, clock, log }: Ports,
  folders: readonly string[],
  globs: Globs,
): Promise<[string, string][]> {
  const rules = pathRules(machine.platform);
  const deadline = clock.elapsed() + MAX_LINK_SEARCH_MS;
  const found: [string, string][] = [];
  const pending = new Set(folders);
  for (const folder of pending) {
    if (clock.elapsed() > deadline || found.length >= MAX_HIDDEN_LINKS) {
      log(`The search for links with hidden names stopped at ${folder}. Narrower allowed folders let it finish.`);
      break;
    }
    for (const { name, kind } of await inspectorOf(paths).entries(folder)) {
      if (kind === "file") continue;
      const path = joinPath(rules, folder, name);
      if (kind === "folder") pending.add(path);
      if (kind !== "link" || !(globs.matches(path) || globs.matchesStart(path))) continue;
      const target = await paths.realPath(path, true).catch(() => path);
      // A link to a folder around itself would hide the whole project, and those in a hidden virtual environment
      // would hide the system's programs.
      if (contains(rules, target, path)) continue;
      if (!globs.matches(folder) || folders.some((top) => contains(rules, top, target))) found.push([path, target]);
    }
  }
  return found;
}

/** The working trees and git folders that a short search from the top finds. */
export async function findRepositories({ paths, machine }: Ports, folders: readonly string[]): Promise<string[]> {
  const rules = pathRules(machine.platform);
  const found: string[] = [];
  const pending = new Set(folders);
  for (const folder of pending) {
    const entries = await inspectorOf(paths).entries(folder);
    const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted);
    if ((has(".git") || isGitFolder(has)) && found.push(folder) >= GIT_SEARCH.repositories) break;
    if (isGitFolder(has)) continue;
    for (const { name, kind } of entries) {
      if (kind === "folder" && name !== ".git" && name !== "node_modules" && pending.size < GIT_SEARCH.folders)
        pending.add(joinPath(rules, folder, name));
    }
  }
  return found;
}

/** Repeats a quick search each time. A slow one is repeated in the background, for a small share of the time. */
export class Searches<T> {
  readonly #now: () => number;
  readonly #last = new Map<string, { readonly found: T; restUntil: number }>();
  readonly #running = new Map<string, Promise<T>>();

  constructor(now: () => number) {
    this.#now = now;
  }

  async result(key: string, search: () => Promise<T>, mustBeFresh: boolean): Promise<T> {
    const last = this.#last.get(key);
    if (mustBeFresh || last?.restUntil === 0) return this.#run(key, search);
    if (!last) return this.#running.get(key) ?? this.#run(key, search);
    if (this.#now() >= last.restUntil && !this.#running.has(key)) this.#run(key, search).catch(() => undefined);
    return last.found;
  }

  #run(key: string, search: () => Promise<T>): Promise<T> {
    const started = this.#now();
    const running = search()
      .then((found) => {
        const took = this.#now() - started;
        if (this.#last.size >= MAX_KEPT) this.#last.clear();
        this.#last.set(key, { found, restUntil: took > QUICK_MS ? this.#now() + took * REST_PER_SEARCH : 0 });
        return found;
      })
      .finally(() => this.#running.delete(key));
    this.#running.set(key, running);
    return running;
  }
}
