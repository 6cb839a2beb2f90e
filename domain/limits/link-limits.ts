import type { Askable, OwnerLimits } from "../../ports/limits.js";
import type { AnySwitch } from "../../ports/switches.js";
import { linkName } from "../common/sandbox-url.js";

/** The owner's limits as they bear on one link. */
export interface Limits {
  /** Wall time at which the pause ends: Infinity until `resume`, 0 when there is none. */
  readonly pausedUntil: number;
  readonly deny: readonly AnySwitch[];
  /** A path must lie inside each of these lists. */
  readonly folderLists: readonly (readonly string[])[];
  readonly hide: readonly string[];
  readonly confine: boolean;
  /** A host must be on each of these lists. With none, the network is open. */
  readonly networkLists: readonly (readonly string[])[];
  readonly ask: readonly Askable[];
  readonly allowCommands: readonly string[];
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
    // Only a confined command can be kept off the network.
    confine: sets.some((set) => set.confine || set.network),
    networkLists: sets.flatMap(({ network }) => (network ? [network] : [])),
    ask: [...new Set(sets.flatMap((set) => set.ask ?? []))],
    allowCommands: [...new Set(sets.flatMap((set) => set.allowCommands ?? []))],
    checkpoints: sets.every((set) => set.checkpoints !== false),
    damaged: owner.damaged,
  };
}
