import type { Confinement, NetworkAccess } from "../../ports/permit.js";
import { layerNotNaming } from "./decide-path.js";
import { contains, containsFolded, type PathRules } from "../paths/path-rules.js";
import { isOn, type Policy } from "./policy.js";
import type { KeyedPlace, ResolvedPolicy } from "./resolved-policy.js";

export function confinementOf(
  policy: Policy,
  resolved: ResolvedPolicy,
  network: NetworkAccess,
): Confinement | undefined {
  if (!policy.limits.confine) return undefined;
  const isSecret = (place: KeyedPlace, key: string): boolean =>
    place.protection === "state" || (place.protection === "credentials" && layerNotNaming(resolved, place, key) >= 0);
  const folders = resolved.folders.filter(
    ({ key, real }) =>
      !resolved.isHidden(real) &&
      !resolved.places.some((place) => containsFolded(resolved.rules, place.key, key) && isSecret(place, key)),
  );
  return {
    folders: folders.map(({ real }) => real),
    writable: isOn(policy, "write"),
    concealed: resolved.places.filter((place) => isSecret(place, place.key)).map(({ path }) => path),
    readOnly: resolved.places.filter(({ protection }) => protection === "code").map(({ path }) => path),
    hide: policy.limits.hide,
    isHidden: resolved.isHidden,
    hiddenTargets: resolved.hiddenTargets,
    ...(policy.limits.networkLists.length > 0 && { network }),
  };
}

/** Whether a command that started under `before` reaches nothing that `now` rules out. Its mounts can't be changed. */
export function stillConfinedEnough(
  rules: PathRules,
  before: Confinement | undefined,
  now: Confinement | undefined,
): boolean {
  if (!now) return true;
  return (
    before !== undefined &&
    (before.network !== undefined || now.network === undefined) &&
    (now.writable || !before.writable) &&
    before.folders.every((folder) => now.folders.some((allowed) => contains(rules, allowed, folder))) &&
    now.concealed.every((place) => before.concealed.includes(place)) &&
    now.hide.every((glob) => before.hide.includes(glob))
  );
}
