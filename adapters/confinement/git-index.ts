import { closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path/posix";
import type { Attendant } from "../../ports/confinement.js";
import { isWithin, statsOf } from "./links.js";

const MAX_INDEX_BYTES = 64 * 1024 ** 2;
const MAX_NAMED = 5;

/** A command may have put a pipe or a link in its place. */
function readIndex(file: string): Buffer | undefined {
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
  try {
    const stats = fstatSync(descriptor);
    return stats.isFile() && stats.size <= MAX_INDEX_BYTES ? readFileSync(descriptor) : undefined;
  } finally {
    closeSync(descriptor);
  }
}

/** An entry has its name's length before it and a NUL after it. */
function trackedAmong(tree: string, paths: readonly string[]): string[] | undefined {
  const file = join(tree, ".git/index");
  try {
    const index = readIndex(file);
    if (!index) return undefined;
    return paths.filter((path) => {
      const name = Buffer.from(relative(tree, path));
      const asFile = [Buffer.of(name.length & 0xff), name, Buffer.of(0)];
      return index.includes(Buffer.concat(statsOf(path)?.isDirectory() ? [name, Buffer.from("/")] : asFile));
    });
  } catch {
    return undefined;
  }
}

/** Says when a hidden path leaves an index: a git that is not wrapped, or a library, takes it for deleted. */
export function watchIndexes(settings: readonly string[], hidden: readonly string[]): Attendant {
  const trees = settings.map(dirname).flatMap((folder) => (basename(folder) === ".git" ? [dirname(folder)] : []));
  const look = (tree: string, paths: readonly string[]): string[] | undefined =>
    paths.length > 0 ? trackedAmong(tree, paths) : [];
  const tracked = new Map(
    trees.map((tree) => [
      tree,
      look(
        tree,
        hidden.filter((path) => isWithin(tree, path)),
      ) ?? [],
    ]),
  );
  return {
    async notes() {
      const gone = [...tracked].flatMap(([tree, before]) => {
        const now = look(tree, before) ?? before;
        tracked.set(tree, now);
        return before.filter((path) => !now.includes(path));
      });
      if (gone.length === 0) return [];
      const names = gone.slice(0, MAX_NAMED).map((path) => JSON.stringify(path));
      return [
        `Git no longer tracks ${names.join(", ")}${gone.length > MAX_NAMED ? " and more" : ""}, which the owner ` +
          "hides. A git library, or a git from elsewhere, takes hidden files for deleted. Unless that was meant, " +
          "don't push: `/usr/bin/git reset COMMIT -- PATH`, with a commit that has the path, tracks it again.",
      ];
    },
  };
}
