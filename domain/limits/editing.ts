import { Failure } from "../../ports/failure.js";
import type { LimitSet, OwnerLimits } from "../../ports/limits.js";
import { limitsFor } from "./link-limits.js";

/** Changes one link's limits, or those for all links. */
export function changeSet(
  limits: OwnerLimits,
  link: string | undefined,
  change: (set: LimitSet) => LimitSet,
): OwnerLimits {
  if (link === undefined) return { ...limits, all: change(limits.all) };
  return { ...limits, links: { ...limits.links, [link]: change(limits.links[link] ?? {}) } };
}

/** Changes one link's limits, or with no link those for all links and each link's own. */
function changeSetsFrom(
  limits: OwnerLimits,
  link: string | undefined,
  change: (set: LimitSet) => LimitSet,
): OwnerLimits {
  const names = link === undefined ? [undefined, ...Object.keys(limits.links)] : [link];
  return names.reduce((changed, name) => changeSet(changed, name, change), limits);
}

export const union = <T>(before: readonly T[] | undefined, added: readonly T[]): T[] | undefined =>
  before || added.length > 0 ? [...new Set([...(before ?? []), ...added])] : undefined;

/** One limit to take away, or only these values of it. */
export interface Lift {
  readonly name: Exclude<keyof LimitSet, "pause">;
  readonly values?: readonly string[] | undefined;
}

/** `clear` removes every earlier limit but a pause. Then `lift` is applied, and then `add`. */
export interface LimitEdit {
  readonly clear: boolean;
  readonly lift: readonly Lift[];
  readonly add: Omit<LimitSet, "pause">;
}

function lifted(set: LimitSet, { name, values }: Lift): LimitSet {
  const list = set[name];
  const left = values && typeof list === "object" ? list.filter((value) => !values.includes(value)) : undefined;
  // Taking the last host off the list must not open the whole network.
  return { ...set, [name]: left?.length || name === "network" ? left : undefined };
}

export function withLimits(before: OwnerLimits, link: string | undefined, edit: LimitEdit): OwnerLimits {
  const { deny = [], folders = [], hide = [], ask = [], allowCommands = [], confine, network, checkpoints } = edit.add;
  const cleared = edit.clear ? changeSetsFrom(before, link, ({ pause }) => ({ pause })) : before;
  const left = changeSet(cleared, link, (set) => edit.lift.reduce(lifted, set));
  return changeSet(left, link, (set) => ({
    pause: set.pause,
    deny: union(set.deny, deny),
    // Adding to a list of folders would widen it unnoticed, so a new list takes the old one's place.
    folders: folders.length > 0 ? folders : set.folders,
    hide: union(set.hide, hide),
    confine: confine || set.confine,
    network: network?.length === 0 ? network : union(set.network, network ?? []),
    ask: union(set.ask, ask),
    allowCommands: union(set.allowCommands, allowCommands),
    checkpoints: checkpoints ?? set.checkpoints,
  }));
}

/** The wall time at which a set's own pause ends: Infinity until `resume`, 0 when it has none. */
export const pauseEnd = ({ pause }: LimitSet): number =>
  pause ? (pause.until === undefined ? Infinity : Date.parse(pause.until)) : 0;

/** Without `until`, an ISO time, the pause lasts until it is lifted. */
export function withPause(limits: OwnerLimits, link: string | undefined, until: string | undefined): OwnerLimits {
  return changeSet(limits, link, (set) => ({ ...set, pause: { until } }));
}

export function withoutPause(limits: OwnerLimits, link: string | undefined, now: number): OwnerLimits {
  const resumed = changeSetsFrom(limits, link, (set) => ({ ...set, pause: undefined }));
  if (link === undefined || limitsFor(resumed, link).pausedUntil <= now) return resumed;
  throw new Failure(
    "Every link is paused, so one can't be resumed alone. Run `intentic-host resume`, then pause the others by name.",
  );
}

/** The ways in which a sandbox could still get around these limits. */
export function loopholes(limits: OwnerLimits, link: string | undefined): string[] {
  // Any link that is free to act could lift another link's limits, so only those for all links count here.
  const { deny, confine, ask } = limitsFor(limits, "");
  const own = link === undefined ? "" : " from any link";
  return [
    !deny.includes("shell") &&
      !confine &&
      `Warning: while "Run commands" is on, ${ask.includes("shell") ? "an approved" : "a"} command${own} ` +
        "can get around these limits or change them. " +
        `\`intentic-host limit --confine\` or \`--deny shell\` stops that.`,
    !deny.includes("control") &&
      `Warning: while "Use the mouse and keyboard" is on, a sandbox can change these limits through a terminal. ` +
        `\`intentic-host limit --deny control\` stops that.`,
  ].filter((line) => line !== false);
}
