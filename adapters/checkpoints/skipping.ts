import { createHash } from "node:crypto";
import { lstatSync, readdirSync } from "node:fs";
import { inside } from "./entering.js";

const DEPENDENCIES = new Set(
  "node_modules bower_components site-packages .pnpm-store .terraform .venv .cache".split(" "),
);
const CACHES = new Set(
  `__pycache__ .gradle .mypy_cache .next .nox .nuxt .parcel-cache .pytest_cache .ruff_cache .svelte-kit .tox
   .turbo`.split(/\s+/),
);
const MARKERS = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];
const VERSION_CONTROL = new Set([".git", ".hg", ".jj", ".svn"]);
/** A sample is taken at each scan, and a whole dependency folder would cost more than the project. */
const SAMPLED_ENTRIES = 200;

/** Of `ignored` nothing is told, of `present` its coming and going, and of `sampled` any change that is seen. */
export type Skip = "ignored" | "present" | "sampled";

export function skipByName(name: string): Skip | undefined {
  if (CACHES.has(name)) return "ignored";
  return VERSION_CONTROL.has(name) ? "present" : DEPENDENCIES.has(name) ? "sampled" : undefined;
}

/** Names such as `target` and `env` are source folders too, so these go by the file that marks them. */
export function skipByContents(names: readonly string[]): Skip | undefined {
  return MARKERS.some((marker) => names.includes(marker)) ? "sampled" : undefined;
}

/** A file tool's write that is under way. */
export const isDraft = (name: string): boolean => name.startsWith(".intentic-") && name.endsWith(".tmp");

/** Differs when anything near the top of the folder does, its caches aside. */
export function sampleOf(top: string): string {
  const hash = createHash("sha256");
  const folders = [top];
  let left = SAMPLED_ENTRIES;
  for (const folder of folders) {
    try {
      const names = readdirSync(folder).filter((name) => !CACHES.has(name) && !/^\.(vite|cache$)/.test(name));
      hash.update(names.sort().join("/"));
      for (const name of names.slice(0, left)) {
        const stats = lstatSync(inside(folder, name));
        if (stats.isDirectory()) folders.push(inside(folder, name));
        else hash.update(`${stats.size} ${stats.mtimeMs}`);
      }
      if ((left -= names.length) <= 0) break;
    } catch {
      hash.update("unreadable");
    }
  }
  return hash.digest("base64");
}
