import type { Access } from "../../ports/permit.js";
import type { Switch } from "../../ports/switches.js";
import { quote } from "../common/text.js";
import { containsFolded } from "../paths/path-rules.js";
import { isOn, type Policy } from "./policy.js";
import { isGitCode } from "./protected-places.js";
import { labels, LIMIT_REMEDY, Refusal } from "./refusal.js";
import type { Folder, KeyedPlace, ResolvedPolicy } from "./resolved-policy.js";

export interface PathNeed<A extends Access = Access> {
  /** As the sandbox spelled it. Undefined means the first allowed folder. */
  readonly path: string | undefined;
  readonly access: A;
}

export type PathNeeds = Readonly<Record<string, PathNeed>>;

export interface Needs<P extends PathNeeds = PathNeeds> {
  /** Any one of these is enough. A path that is changed or run in needs its own switch as well. */
  readonly switches: readonly Switch[];
  readonly paths: P;
  /** The call starts a program that confinement can't hold. */
  readonly unconfined?: boolean;
  /** The call only reports the policy, so a pause or damaged limits let it through. */
  readonly evenWhenPaused?: boolean;
}

/** A path with its absolute spelling and where that really leads. */
export interface Target {
  readonly spelled: string;
  readonly real: string;
  readonly access: Access;
}

const SWITCH_FOR: Record<Access, readonly Switch[]> = {
  read: [],
  write: ["write"],
  remove: ["write"],
  place: ["write"],
  run: ["shell"],
};

function decideAnyOf(policy: Policy, switches: readonly Switch[]): Refusal | undefined {
  if (switches.length === 0 || switches.some((name) => isOn(policy, name))) return undefined;
  const open = switches.filter((name) => !policy.limits.deny.includes(name));
  const denied = switches.filter((name) => !open.includes(name));
  if (open.length === 0 || denied.some((name) => policy.grant.on.includes(name))) {
    return new Refusal(`A limit on this computer denies ${labels(denied, "and")}. ${LIMIT_REMEDY}`);
  }
  return new Refusal(
    `${labels(open, "and")} ${open.length > 1 ? "are" : "is"} switched off for this computer. ${policy.remedies.turnOn(open)}`,
  );
}

/** Everything that can be decided without looking at a path. */
export function decideSwitches(policy: Policy, needs: Needs, now: number): Refusal | undefined {
  const { pausedUntil, damaged, confine } = policy.limits;
  if (!needs.evenWhenPaused) {
    if (damaged !== undefined)
      return new Refusal(`Everything is denied, because the owner's limits can't be read: ${damaged} ${LIMIT_REMEDY}`);
    if (now < pausedUntil) {
      const until = Number.isFinite(pausedUntil) ? ` until ${new Date(pausedUntil).toISOString()}` : "";
      return new Refusal(
        `The owner has paused this computer${until}. They can end the pause with \`intentic-host resume\`.`,
      );
    }
  }
  for (const anyOf of [needs.switches, ...Object.values(needs.paths).map(({ access }) => SWITCH_FOR[access])]) {
    const refusal = decideAnyOf(policy, anyOf);
    if (refusal) return refusal;
  }
  if (needs.unconfined && confine)
    return new Refusal(
      `Commands are confined on this computer, and this would start a program outside the confinement. ${LIMIT_REMEDY}`,
    );
  return undefined;
}

const listFolders = (folders: readonly Folder[]): string =>
  folders
    .slice(0, 20)
    .map(({ spelled }) => quote(spelled))
    .join(", ");

/** Why `subject` is not in an allowed folder. `byLimit` says that the pushed grant alone would have allowed it. */
export function refuseOutside(
  { grant, remedies }: Policy,
  { folders }: ResolvedPolicy,
  subject: string,
  byLimit: boolean,
): Refusal {
  const where =
    folders.length > 0
      ? `${subject} is outside the allowed folders (${listFolders(folders)}).`
      : "No folder is allowed on this computer.";
  if (byLimit) return new Refusal(`${where} A limit on this computer narrows the folders. ${LIMIT_REMEDY}`);
  const unclear =
    grant.unclear.length > 0
      ? ` Not understood as a full path, so granting nothing: ${grant.unclear.slice(0, 20).map(quote).join(", ")}.`
      : "";
  return new Refusal(`${where}${unclear} ${remedies.addFolder}`);
}

/** The first layer with no folder that both names this credential store and holds the path, or -1. */
export function layerNotNaming({ rules, layers }: ResolvedPolicy, store: KeyedPlace, key: string): number {
  return layers.findIndex(
    (layer) =>
      !layer.some((folder) => containsFolded(rules, store.key, folder.key) && containsFolded(rules, folder.key, key)),
  );
}

/** Undefined where a command could run code just as well. */
export function refuseCode(policy: Policy, subject: string, why: string): Refusal | undefined {
  const remedy =
    decideAnyOf(policy, ["shell"])?.reason ??
    (policy.limits.confine ? `Commands are confined on this computer. ${LIMIT_REMEDY}` : undefined);
  return remedy === undefined
    ? undefined
    : new Refusal(`${subject} is protected: changing it could run code, as ${why}. ${remedy}`);
}

/** Moving a folder moves all that is in it, and what arrives can take the place of something protected. */
function decideWholeTree(
  policy: Policy,
  { rules, layers, places }: ResolvedPolicy,
  subject: string,
  keys: readonly string[],
): Refusal | undefined {
  const holds = (inner: string): boolean => keys.some((key) => containsFolded(rules, key, inner));
  if (layers.flat().some((folder) => holds(folder.key) || holds(rules.fold(folder.spelled)))) {
    return new Refusal(
      `${subject} is an allowed folder, or holds one, so it can't be trashed, moved or replaced. Work on what is inside it.`,
    );
  }
  const shellIsFree = isOn(policy, "shell") && !policy.limits.confine;
  const held = places.find((place) => holds(place.key) && !(place.protection === "code" && shellIsFree));
  return (
    held &&
    new Refusal(
      `${subject} is the folder of the protected place ${quote(held.path)}, so it can't be trashed, moved or replaced. Work on what is inside it.`,
    )
  );
}

export function decidePath(
  policy: Policy,
  resolved: ResolvedPolicy,
  { spelled, real, access }: Target,
): Refusal | undefined {
  const { rules } = resolved;
  const key = rules.fold(real);
  const subject = quote(spelled);
  const outsideLayer = resolved.layers.findIndex(
    (layer) => !layer.some((folder) => containsFolded(rules, folder.key, key)),
  );
  if (outsideLayer >= 0)
    return refuseOutside(
      policy,
      resolved,
      spelled === real ? subject : `The place that ${subject} leads to`,
      outsideLayer > 0,
    );

  // The spelling counts too: a link kept inside a protected place is part of it, wherever it leads.
  const names = spelled === real || spelled.split(rules.separator).includes("..") ? [real] : [real, spelled];
  const keys = names.map((name) => rules.fold(name));
  const around = resolved.places.filter((place) => keys.some((name) => containsFolded(rules, place.key, name)));
  if (around.some(({ protection }) => protection === "state")) {
    return new Refusal(
      `${subject} is protected: it belongs to Intentic's own files on this computer, which no grant covers.`,
    );
  }
  for (const store of around.filter(({ protection }) => protection === "credentials")) {
    const layer = layerNotNaming(
      resolved,
      resolved.places.find((place) => place.protection === "credentials" && containsFolded(rules, place.key, key)) ??
        store,
      key,
    );
    if (layer < 0) continue;
    return new Refusal(
      `${subject} is protected: ${quote(store.path)} holds credentials, and is reachable only if it is itself an allowed folder. ${layer > 0 ? LIMIT_REMEDY : policy.remedies.addFolder}`,
    );
  }
  if (names.some(resolved.isHidden))
    return new Refusal(`${subject} is hidden by a limit on this computer. ${LIMIT_REMEDY}`);
  if (access === "read" || access === "run") return undefined;

  const code = around.find(({ protection }) => protection === "code");
  const why = code
    ? `programs or start-up files are taken from ${quote(code.path)}`
    : names.some((name) => isGitCode(rules, name, access === "remove"))
      ? "git runs what it names"
      : undefined;
  return (
    (why === undefined ? undefined : refuseCode(policy, subject, why)) ??
    (access === "write" ? undefined : decideWholeTree(policy, resolved, subject, keys))
  );
}
