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

/** Limits to add. `clear` removes the earlier ones first, but not a pause. */
export interface LimitEdit extends Required<Omit<LimitSet, "pause" | "checkpoints">> {
  readonly checkpoints: "on" | "off" | undefined;
  readonly clear: boolean;
}

export function withLimits(before: OwnerLimits, link: string | undefined, edit: LimitEdit): OwnerLimits {
  const { deny, folders, hide, confine, checkpoints, clear } = edit;
  return changeSet(clear ? changeSetsFrom(before, link, ({ pause }) => ({ pause })) : before, link, (set) => ({
    pause: set.pause,
    deny: union(set.deny, deny),
    // Adding to a list of folders would widen it unnoticed, so a new list takes the old one's place.
    folders: folders.length > 0 ? folders : set.folders,
    hide: union(set.hide, hide),
    confine: confine || set.confine,
    checkpoints: checkpoints === undefined ? set.checkpoints : checkpoints === "off" ? false : undefined,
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
  const { deny, confine } = limitsFor(limits, "");
  const own = link === undefined ? "" : " from any link";
  return [
    !deny.includes("shell") &&
      !confine &&
      `Warning: while "Run commands" is on, a command${own} can get around these limits or change them. ` +
        `\`intentic-host limit --confine\` or \`--deny shell\` stops that.`,
    !deny.includes("control") &&
      `Warning: while "Use the mouse and keyboard" is on, a sandbox can change these limits through a terminal. ` +
        `\`intentic-host limit --deny control\` stops that.`,
  ].filter((line) => line !== false);
}
