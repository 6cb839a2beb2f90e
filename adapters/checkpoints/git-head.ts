import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";

const MAX_BYTES = 32 * 1024 ** 2;

function textOf(path: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MAX_BYTES ? readFileSync(path, "utf8").trim() : undefined;
  } catch {
    return undefined;
  }
}

/** The commit that is checked out. It is read from the files, since running git would run the project's config. */
export function headOf(root: string): string | undefined {
  const pointer = /^gitdir: (.+)/.exec(textOf(join(root, ".git")) ?? "")?.[1];
  const own = resolve(root, pointer ?? ".git");
  let head = textOf(join(own, "HEAD"));
  const branch = /^ref: (refs\/(?!.*\.\.).+)/.exec(head ?? "")?.[1];
  if (branch !== undefined) {
    const common = resolve(own, textOf(join(own, "commondir")) ?? ".");
    const packed = (): string[] => textOf(join(common, "packed-refs"))?.split("\n") ?? [];
    head = textOf(join(common, branch)) ?? packed().find((line) => line.endsWith(` ${branch}`));
  }
  return /^(?:[\da-f]{64}|[\da-f]{40})\b/.exec(head ?? "")?.[0];
}
