import type { Access } from "../../ports/permit.js";
import { containsFolded } from "../paths/path-rules.js";
import { decideFreeShell } from "./decide-switches.js";
import type { Policy } from "./policy.js";
import { isGitCode } from "./protected-places.js";
import { type KeyedPlace, movedFolders, type ResolvedPolicy } from "./resolved-policy.js";
import { ALLOW, CHANGE_LIMIT, type CodeRisk, type Refusal, refuse, strictest, type Verdict } from "./verdict.js";

/** A path with its absolute spelling and where that really leads. */
export interface Target {
  readonly spelled: string;
  readonly real: string;
  readonly access: Access;
  /** The path as it is spelled from each link on its way. */
  readonly aliases?: readonly string[];
}

/** `byLimit` says that the pushed grant alone would have allowed the path. */
export function refuseOutside(
  { grant, source }: Policy,
  resolved: ResolvedPolicy,
  { spelled, real }: Pick<Target, "spelled" | "real">,
  byLimit: boolean,
): Refusal {
  return refuse(
    {
      kind: "outsideFolders",
      path: spelled,
      throughLink: spelled !== real,
      folders: resolved.folders.map((folder) => folder.spelled),
      byLimit,
      unclearLines: grant.unclear,
      moved: movedFolders(resolved),
    },
    byLimit ? CHANGE_LIMIT : { kind: "addFolder", source },
  );
}

/** The first list of folders in which none both lies in this credential store and holds the path, or -1. */
export function layerNotNaming({ rules, layers }: ResolvedPolicy, store: KeyedPlace, key: string): number {
  const names = (folderKey: string): boolean =>
    containsFolded(rules, store.key, folderKey) && containsFolded(rules, folderKey, key);
  return layers.findIndex((layer) => !layer.some((folder) => names(folder.key)));
}

/** A change to a file that runs code is allowed only where a command could run that code just as well. */
export function decideCode(policy: Policy, path: string, risk: CodeRisk): Verdict {
  const shell = decideFreeShell(policy);
  if (shell.kind === "allow") return ALLOW;
  return refuse({ kind: "runsCode", path, risk, noFreeShell: shell.reason }, shell.remedy);
}

/** Moving a folder moves all that is in it, and what arrives can take the place of something protected. */
function decideWholeTree(policy: Policy, resolved: ResolvedPolicy, path: string, keys: readonly string[]): Verdict {
  const { rules, layers, places } = resolved;
  const holds = (inner: string): boolean => keys.some((key) => containsFolded(rules, key, inner));
  if (layers.flat().some((folder) => holds(folder.key) || holds(rules.fold(folder.spelled)))) {
    return refuse({ kind: "holdsAllowedFolder", path }, { kind: "workInside" });
  }
  const shellIsFree = decideFreeShell(policy).kind === "allow";
  const held = places.find(
    (place) =>
      (holds(place.key) || place.links?.some((link) => holds(rules.fold(link)))) &&
      !(place.protection === "code" && shellIsFree),
  );
  return held ? refuse({ kind: "holdsProtectedPlace", path, place: held.path }, { kind: "workInside" }) : ALLOW;
}

export function decidePath(policy: Policy, resolved: ResolvedPolicy, target: Target): Verdict {
  const { spelled: path, real, access } = target;
  const { rules, layers, places } = resolved;
  const key = rules.fold(real);
  const outsideLayer = layers.findIndex((layer) => !layer.some((folder) => containsFolded(rules, folder.key, key)));
  if (outsideLayer >= 0) return refuseOutside(policy, resolved, target, outsideLayer > 0);

  const isPlain = (name: string): boolean => !name.split(rules.separator).includes("..");
  // The spelling counts too: a link kept inside a protected place is part of it, wherever it leads.
  const names = path === real ? [real] : [real, ...[path, ...(target.aliases ?? [])].filter(isPlain)];
  const keys = names.map((name) => rules.fold(name));
  const enclosing = places.filter((place) => keys.some((name) => containsFolded(rules, place.key, name)));
  if (enclosing.some(({ protection }) => protection === "state")) return refuse({ kind: "ownFiles", path });
  const stores = enclosing.filter(({ protection }) => protection === "credentials");
  for (const store of stores) {
    const layer = layerNotNaming(resolved, stores.find((place) => containsFolded(rules, place.key, key)) ?? store, key);
    if (layer < 0) continue;
    return refuse(
      { kind: "credentials", path, store: store.path },
      layer > 0 ? CHANGE_LIMIT : { kind: "addFolder", source: policy.source },
    );
  }
  if (names.some(resolved.isHidden)) return refuse({ kind: "hidden", path }, CHANGE_LIMIT);
  if (access === "read" || access === "run") return ALLOW;

  const code = enclosing.find(({ protection }) => protection === "code");
  const isGit = names.some((name) => isGitCode(rules, name, access === "remove"));
  return strictest([
    code ? decideCode(policy, path, { kind: "protectedPlace", place: code.path }) : ALLOW,
    isGit ? decideCode(policy, path, { kind: "gitSettings" }) : ALLOW,
    access === "write" ? ALLOW : decideWholeTree(policy, resolved, path, keys),
  ]);
}
