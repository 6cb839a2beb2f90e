import type { OwnerLimits } from "../../ports/limits.js";
import type { Switch } from "../../ports/switches.js";
import { linkName } from "../common/sandbox-url.js";

/** The owner's limits as they bear on one link. */
export interface Limits {
  /** Wall time at which the pause ends: Infinity until `resume`, 0 when there is none. */
  readonly pausedUntil: number;
  readonly deny: readonly Switch[];
  /** A path must lie inside each of these lists. */
  readonly folderLists: readonly (readonly string[])[];
  readonly hide: readonly string[];
  readonly confine: boolean;
  readonly checkpoints: boolean;
  readonly damaged: string | undefined;
}

export function limitsFor(owner: OwnerLimits, link: string): Limits {
  // A key that was typed by hand may be spelled another way.
  const sets = [
    owner.all,
    ...Object.entries(owner.links).flatMap(([name, set]) => (name === link || linkName(name) === link ? [set] : [])),
  ];
  return {
    pausedUntil: Math.max(
      ...sets.map(({ pause }) => (pause ? (pause.until === undefined ? Infinity : Date.parse(pause.until)) : 0)),
    ),
    deny: [...new Set(sets.flatMap((set) => set.deny ?? []))],
    folderLists: sets.flatMap(({ folders }) => (folders?.length ? [folders] : [])),
    hide: [...new Set(sets.flatMap((set) => set.hide ?? []))],
    confine: sets.some((set) => set.confine),
    checkpoints: sets.every((set) => set.checkpoints !== false),
    damaged: owner.damaged,
  };
}
