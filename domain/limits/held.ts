import type { HostProcess } from "../../ports/daemon.js";
import type { HeldLimit, LimitSet, OwnerLimits } from "../../ports/limits.js";
import { changeSet, pauseEnd, union } from "./editing.js";

/** Compared as spelled: a folder that is the same only by another spelling counts as a new one. */
export const isAmong = (folder: string, list: readonly string[]): boolean =>
  list.some((other) => `${folder}/`.replaceAll("\\", "/").startsWith(other.replaceAll("\\", "/").replace(/\/?$/, "/")));

function commonFolders(old: readonly string[] = [], next: readonly string[] = []): readonly string[] | undefined {
  if (old.length === 0) return next.length > 0 ? next : undefined;
  const common = [...next.filter((folder) => isAmong(folder, old)), ...old.filter((folder) => isAmong(folder, next))];
  // An empty list would mean no limit at all.
  return common.length > 0 ? [...new Set(common)] : old;
}

function narrowed(set: LimitSet, by: LimitSet): LimitSet {
  return {
    ...set,
    pause: pauseEnd(by) > pauseEnd(set) ? by.pause : set.pause,
    deny: union(set.deny, by.deny ?? []),
    folders: commonFolders(set.folders, by.folders),
    hide: union(set.hide, by.hide ?? []),
    confine: by.confine || set.confine,
    network: by.network?.length === 0 ? [] : (set.network ?? by.network),
    ask: union(set.ask, by.ask ?? []),
  };
}

/** The saved limits with the held ones on top. It never allows more than the saved ones do. */
export function withHeld(saved: OwnerLimits, held: readonly HeldLimit[]): OwnerLimits {
  return held.reduce((limits, { link, set }) => changeSet(limits, link, (before) => narrowed(before, set)), saved);
}

export function heldBy(processes: readonly HostProcess[]): HeldLimit[] {
  return [...new Map(processes.flatMap(({ report }) => report?.held ?? []).map((held) => [held.id, held])).values()];
}

export const UNSAVED_WARNING: string =
  "A pause or limit is not saved yet. The running agent and `intentic-host mcp` processes hold it, and save it as " +
  "soon as they can. If they all stop before that, it is lost.";
