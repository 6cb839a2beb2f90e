import type { LimitSet, OwnerLimits } from "../../ports/limits.js";
import { type Lift, pauseEnd } from "./editing.js";
import { isAmong } from "./held.js";

const setOf = (limits: OwnerLimits, link: string | undefined): LimitSet =>
  link === undefined ? limits.all : (limits.links[link] ?? {});

const until = ({ pause }: LimitSet): string => `until ${pause?.until ?? "`intentic-host resume`"}`;

/** What a new pause replaced, and which other pauses outlast it. */
export function pauseNotes(before: OwnerLimits, after: OwnerLimits, link: string | undefined, now: number): string[] {
  const [old, next] = [setOf(before, link), setOf(after, link)];
  const others: [string, LimitSet][] = link === undefined ? Object.entries(after.links) : [["Every link", after.all]];
  const replaced = pauseEnd(old) > now && pauseEnd(old) !== pauseEnd(next);
  return [
    ...(replaced
      ? [`This replaces the pause ${until(old)}, and ends ${pauseEnd(next) < pauseEnd(old) ? "sooner" : "later"}.`]
      : []),
    ...others
      .filter(([, set]) => pauseEnd(set) > pauseEnd(next))
      .map(([name, set]) => `${name} stays paused ${until(set)}, by an earlier pause.`),
  ];
}

/** Which folders a new list replaced, and which of its own another list keeps closed. */
export function folderNotes(before: OwnerLimits, link: string | undefined, folders: readonly string[]): string[] {
  if (folders.length === 0) return [];
  const old = setOf(before, link).folders ?? [];
  const others: [string, LimitSet][] = link === undefined ? Object.entries(before.links) : [["every link", before.all]];
  return [
    ...(old.some((folder) => !folders.includes(folder))
      ? [`This replaces the earlier list of folders: ${old.join(", ")}.`]
      : []),
    ...others.flatMap(([name, { folders: list = [] }]) =>
      list.length > 0 && folders.some((folder) => !isAmong(folder, list))
        ? [`The limit for ${name} holds too, so there a path must also lie inside ${list.join(", ")}.`]
        : [],
    ),
  ];
}

/** Whether the change allows something that was ruled out, so that holding its narrowing part does not carry it out. */
export function widens(before: OwnerLimits, after: OwnerLimits, link: string | undefined, now: number): boolean {
  const [old, next] = [setOf(before, link), setOf(after, link)];
  const list = old.folders ?? [];
  return (
    pauseEnd(old) > Math.max(now, pauseEnd(next)) ||
    old.checkpoints !== next.checkpoints ||
    (next.allowCommands?.length ?? 0) > (old.allowCommands?.length ?? 0) ||
    (next.network?.length ?? 0) > (old.network?.length ?? Infinity) ||
    (list.length > 0 && (next.folders ?? []).some((folder) => !isAmong(folder, list)))
  );
}

/** Says of each lift that found nothing to lift, or that another limit undoes, why. */
export function liftNotes(before: OwnerLimits, after: OwnerLimits, link: string | undefined, lift: Lift): string[] {
  const { name, values } = lift;
  const has = (set: LimitSet): boolean => {
    const limit = set[name];
    return typeof limit === "object" && values ? limit.some((value) => values.includes(value)) : limit !== undefined;
  };
  const others: [string, LimitSet][] = link === undefined ? Object.entries(after.links) : [["every link", after.all]];
  const what = [name, ...(values ?? [])].join(" ");
  return [
    ...(has(setOf(before, link)) ? [] : [`There was no limit "${what}" for ${link ?? "every link"} to lift.`]),
    ...others.flatMap(([other, set]) => (has(set) ? [`"${what}" is set for ${other} too, and holds there.`] : [])),
    ...(name === "confine" && setOf(after, link).network
      ? ["Commands stay confined for as long as their network is limited. `--lift network` ends that."]
      : []),
  ];
}
