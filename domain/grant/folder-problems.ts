import type { Ports } from "../../ports/ports.js";
import type { FolderProblem } from "../../ports/access.js";
import { TIMED_OUT, within } from "../common/time.js";
import { containsFolded } from "../paths/path-rules.js";
import { MAX_ROOT_LINES, parseFolder, rootLines } from "../paths/roots.js";
import { decidePath } from "./decide-path.js";
import type { PolicyResolver } from "./policy-resolver.js";
import type { Policy } from "./policy.js";

const LOOK_MS = 2000;

/** The lines of a pushed folder list that don't give the folder that they name. */
export async function folderProblems(
  roots: string,
  policy: Policy,
  { resolver, ports: { clock, machine, paths } }: { resolver: PolicyResolver; ports: Ports },
): Promise<FolderProblem[]> {
  const lines = rootLines(roots);
  if (lines.length === 0) return [];
  const resolved = await resolver.resolve(policy, "read");

  async function reasonFor(path: string): Promise<FolderProblem["reason"] | undefined> {
    if (!policy.grant.folders.includes(path)) return "held";
    const folder = resolved.layers[0]?.find(({ spelled }) => spelled === path);
    if (!folder || !resolved.folders.some(({ key }) => containsFolded(resolved.rules, folder.key, key)))
      return "outsideLimit";
    if (folder.movedTo !== undefined) return "moved";
    const verdict = decidePath(policy, resolved, { spelled: path, real: folder.real, access: "read" });
    // `outsideFolders` here means that a limit leaves a part of it.
    if (verdict.kind === "refuse") return verdict.reason.kind === "outsideFolders" ? undefined : "protected";
    // What exists is told only where a call could find it out too.
    if (!paths.inspector || clock.now() < policy.limits.pausedUntil) return undefined;
    const kind = await within(clock, LOOK_MS, paths.inspector.kindOf(folder.real)).catch(() => undefined);
    if (kind === TIMED_OUT || kind === "folder") return undefined;
    return kind === "file" ? "notFolder" : "missing";
  }

  const found = await Promise.all(
    lines.slice(0, MAX_ROOT_LINES).map(async (line): Promise<FolderProblem[]> => {
      const path = parseFolder(line, machine);
      const reason = path === undefined ? "relative" : await reasonFor(path);
      return reason ? [{ line, reason, path }] : [];
    }),
  );
  const excess = lines.slice(MAX_ROOT_LINES, MAX_ROOT_LINES + 1).map((line) => ({ line, reason: "tooMany" }) as const);
  return [...found.flat(), ...excess];
}
