import { messageOf } from "../../ports/failure.js";
import type { Ports } from "../../ports/ports.js";
import { contains } from "../paths/path-rules.js";
import { expandPath, MAX_PATH_CHARS } from "../paths/roots.js";
import { refuseOutside, type Target } from "./decide-path.js";
import { wayOf } from "./disk-view.js";
import type { PathNeed } from "./needs.js";
import type { Policy } from "./policy.js";
import type { ResolvedPolicy } from "./resolved-policy.js";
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
  const base = first.movedTo === undefined ? first.spelled : first.real;
  const typed = path === undefined ? base : expandPath(path, machine);
  if (typed === undefined) return refuse({ kind: "notAFileUrl", path: path ?? "" }, { kind: "givePath" });
  const fault = typed.length > MAX_PATH_CHARS ? "it is too long" : rules.fault(typed);
  if (fault !== undefined) return refuse({ kind: "unusablePath", path: typed, fault });

  const spelled = rules.absolute(typed, base);
  // Merely looking at a network path makes Windows sign in to that server.
  const isNetwork = spelled.startsWith("\\\\");
  if (
    isNetwork &&
    !folders.some((folder) => contains(rules, folder.spelled, spelled) || contains(rules, folder.real, spelled))
  ) {
    return { spelled, real: spelled, access };
  }
  try {
    const real = await paths.realPath(spelled, access !== "remove" && access !== "place");
    if (real === spelled) return { spelled, real, access };
    // What is done to a link itself does not pass through it.
    const way = await wayOf(paths, rules, spelled);
    const last = way.findIndex(({ spelling }) => spelling === real);
    const aliases = (last < 0 ? way : way.slice(0, last)).flatMap(({ spelling }) => spelling ?? []);
    return { spelled, real, access, aliases };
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
