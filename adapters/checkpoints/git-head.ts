import { readFileSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";

const MAX_BYTES = 32 * 1024 ** 2;

/** No link below `folder` is followed: it could lead to a hidden key, which looks just like a commit's id. */
function textOf(folder: string, name: string): string | undefined {
  try {
    const path = join(realpathSync(folder), name);
    if (realpathSync(path) !== path) return undefined;
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MAX_BYTES ? readFileSync(path, "utf8").trim() : undefined;
  } catch {
    return undefined;
  }
}

/** The commit that is checked out. It is read from the files, since running git would run the project's config. */
export function headOf(root: string): string | undefined {
  const pointer = /^gitdir: (.+)/.exec(textOf(root, ".git") ?? "")?.[1];
  const own = resolve(root, pointer ?? ".git");
  let head = textOf(own, "HEAD");
  const branch = /^ref: (refs\/(?!.*\.\.).+)/.exec(head ?? "")?.[1];
  if (branch !== undefined) {
    const common = resolve(own, textOf(own, "commondir") ?? ".");
    const packed = (): string[] => textOf(common, "packed-refs")?.split("\n") ?? [];
    head = textOf(common, branch) ?? packed().find((line) => line.endsWith(` ${branch}`));
  }
  return /^(?:[\da-f]{64}|[\da-f]{40})\b/.exec(head ?? "")?.[0];
}
