import { messageOf } from "../../ports/failure.js";
import type { Ports } from "../../ports/ports.js";
import { quote } from "../common/text.js";
import { type PathNeed, refuseCode, refuseOutside, type Target } from "./decide.js";
import { contains } from "../paths/path-rules.js";
import type { Policy } from "./policy.js";
import { LIMIT_REMEDY, Refusal } from "./refusal.js";
import { expandPath, MAX_PATH_CHARS } from "../paths/roots.js";
import { linkTargets, type ResolvedPolicy } from "./resolved-policy.js";

const MAX_SCANNED_FOR_HIDDEN = 500_000;

/** PathLocks the sandbox's spelling into the place it really leads to. */
export async function resolveTarget(
  { machine, paths }: Ports,
  policy: Policy,
  resolved: ResolvedPolicy,
  { path, access }: PathNeed,
): Promise<Target | Refusal> {
  const { rules, folders, layers } = resolved;
  const first = folders[0];
  if (!first) return refuseOutside(policy, resolved, "", (layers[0]?.length ?? 0) > 0);
  const typed = path === undefined ? first.spelled : expandPath(path, machine);
  if (typed === undefined)
    return new Refusal(`${quote(path ?? "")} is not the URL of a file on this computer. Give a path.`);
  const fault = typed.length > MAX_PATH_CHARS ? "it is too long" : rules.fault(typed);
  if (fault !== undefined) return new Refusal(`${quote(typed)} is not a usable path: ${fault}.`);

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
    return new Refusal(`Where ${quote(spelled)} leads can't be told: ${messageOf(error)}`);
  }
}

/** A hidden file would move with its folder, perhaps to a name that no glob hides. */
export async function refuseHiddenContents(
  { paths }: Ports,
  { limits }: Policy,
  { isHidden }: ResolvedPolicy,
  target: Target,
): Promise<Refusal | undefined> {
  if (target.access !== "remove" || limits.hide.length === 0) return undefined;
  let scanned = 0;
  for await (const path of paths.descendants(target.real)) {
    if (isHidden(path))
      return new Refusal(`${quote(target.spelled)} holds files that a limit on this computer hides. ${LIMIT_REMEDY}`);
    if (++scanned > MAX_SCANNED_FOR_HIDDEN)
      return new Refusal(
        `${quote(target.spelled)} has too many entries to check for hidden files. Work on its subfolders.`,
      );
  }
  return undefined;
}

/** A repository often keeps its hooks among its sources, and links to them from `.git/hooks`. */
export async function refuseLinkedHook(
  { paths }: Ports,
  policy: Policy,
  { rules }: ResolvedPolicy,
  { access, real, spelled }: Target,
): Promise<Refusal | undefined> {
  const refusal =
    access === "write" || access === "place" ? refuseCode(policy, quote(spelled), "a git hook links to it") : undefined;
  if (!refusal) return undefined;
  const parts = real.split(rules.separator);
  const hooksAbove = async (depth: number): Promise<string[]> => {
    const folder = await paths.realPath([...parts.slice(0, depth), ".git", "hooks"].join(rules.separator), true);
    return [folder, ...(await linkTargets(paths, folder))];
  };
  const hooks = (await Promise.all(parts.slice(1).map((_, index) => hooksAbove(index + 1).catch(() => [])))).flat();
  return hooks.some((hook) => contains(rules, hook, real) || contains(rules, real, hook)) ? refusal : undefined;
}
