import { messageOf } from "../../ports/failure.js";
import type { Ports } from "../../ports/ports.js";
import { contains } from "../paths/path-rules.js";
import { expandPath, MAX_PATH_CHARS } from "../paths/roots.js";
import { decideCode, refuseOutside, type Target } from "./decide-path.js";
import type { PathNeed } from "./needs.js";
import type { Policy } from "./policy.js";
import { linkTargets, type ResolvedPolicy } from "./resolved-policy.js";
import { ALLOW, CHANGE_LIMIT, type Refusal, refuse, type Verdict } from "./verdict.js";

const MAX_SCANNED_FOR_HIDDEN = 500_000;

/** Turns the sandbox's spelling into the place it really leads to. */
export async function resolveTarget(
  { machine, paths }: Ports,
  policy: Policy,
  resolved: ResolvedPolicy,
  { path, access }: PathNeed,
): Promise<Target | Refusal> {
  const { rules, folders, layers } = resolved;
  const first = folders[0];
  if (!first) return refuseOutside(policy, resolved, { spelled: "", real: "" }, (layers[0]?.length ?? 0) > 0);
  const typed = path === undefined ? first.spelled : expandPath(path, machine);
  if (typed === undefined) return refuse({ kind: "notAFileUrl", path: path ?? "" }, { kind: "givePath" });
  const fault = typed.length > MAX_PATH_CHARS ? "it is too long" : rules.fault(typed);
  if (fault !== undefined) return refuse({ kind: "unusablePath", path: typed, fault });

  const spelled = rules.absolute(typed, first.spelled);
  // Merely looking at a network path makes Windows sign in to that server.
  const isNetwork = spelled.startsWith("\\\\");
  if (
    isNetwork &&
    !folders.some((folder) => contains(rules, folder.spelled, spelled) || contains(rules, folder.real, spelled))
  ) {
    return { spelled, real: spelled, access };
  }
  try {
    return { spelled, real: await paths.realPath(spelled, access !== "remove" && access !== "place"), access };
  } catch (error) {
    return refuse({ kind: "unresolvable", path: spelled, cause: messageOf(error) });
  }
}

/** A hidden file would move with its folder, perhaps to a name that no glob hides. */
export async function decideHiddenContents(
  { paths }: Ports,
  { limits }: Policy,
  { isHidden }: ResolvedPolicy,
  { access, real, spelled: path }: Target,
): Promise<Verdict> {
  if (access !== "remove" || limits.hide.length === 0) return ALLOW;
  let scanned = 0;
  for await (const inner of paths.descendants(real)) {
    if (isHidden(inner)) return refuse({ kind: "holdsHidden", path }, CHANGE_LIMIT);
    if (++scanned > MAX_SCANNED_FOR_HIDDEN) {
      return refuse({ kind: "tooLargeToCheck", path }, { kind: "workOnSubfolders" });
    }
  }
  return ALLOW;
}

/** A repository often keeps its hooks among its sources, and links to them from `.git/hooks`. */
export async function decideLinkedHook(
  { paths }: Ports,
  policy: Policy,
  { rules }: ResolvedPolicy,
  { access, real, spelled }: Target,
): Promise<Verdict> {
  if (access !== "write" && access !== "place") return ALLOW;
  const ifHook = decideCode(policy, spelled, { kind: "linkedHook" });
  if (ifHook.kind === "allow") return ALLOW;
  const parts = real.split(rules.separator);
  const hooksAbove = async (depth: number): Promise<string[]> => {
    const folder = await paths.realPath([...parts.slice(0, depth), ".git", "hooks"].join(rules.separator), true);
    return [folder, ...(await linkTargets(paths, folder))];
  };
  const hooks = (await Promise.all(parts.slice(1).map((_, index) => hooksAbove(index + 1).catch(() => [])))).flat();
  return hooks.some((hook) => contains(rules, hook, real) || contains(rules, real, hook)) ? ifHook : ALLOW;
}
