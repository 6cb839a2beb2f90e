import type { LimitSet, LimitsInEffect } from "../../ports/limits.js";
import { type AnySwitch, labelOf, type Switch, SWITCHES } from "../../ports/switches.js";
import { quote } from "../common/text.js";
import { commonHosts } from "../limits/hosts.js";
import { isOn, type Policy } from "./policy.js";
import { movedFolders, type ResolvedPolicy } from "./resolved-policy.js";
import type { MovedFolder } from "./verdict.js";
import { movedInWords } from "./wording.js";

/** What holds for a link, as `status` and `describe` report it. */
export interface EffectiveGrant {
  /** After the owner's limits. `destructive` is there only where the sandbox has that switch, or a limit denies it. */
  readonly switches: Readonly<Record<Switch, "on" | "off"> & { destructive?: "on" | "off" }>;
  /** Present on a link to a sandbox of the newer generation. */
  readonly generation?: "newer";
  readonly folders: readonly string[];
  readonly unclearFolders: readonly string[];
  /** Present when an allowed folder's name has come to lead elsewhere. */
  readonly movedFolders?: readonly MovedFolder[];
  readonly unenforced: readonly string[];
  readonly paused: boolean;
  readonly pausedUntil?: string;
  readonly limits: LimitsInEffect;
}

export function effectiveGrantOf(policy: Policy, resolved: ResolvedPolicy, now: number): EffectiveGrant {
  const { pausedUntil, deny, folderLists, hide, confine, damaged } = policy.limits;
  const { networkLists, ask, allowCommands, checkpoints } = policy.limits;
  const added = {
    network: commonHosts(networkLists),
    ask: ask.length > 0 ? ask : undefined,
    allowCommands: allowCommands.length > 0 ? allowCommands : undefined,
    checkpoints: checkpoints ? undefined : (false as const),
  };
  const destructive = deny.includes("destructive") ? "off" : policy.grant.destructive;
  const paused = now < pausedUntil;
  const moved = movedFolders(resolved);
  return {
    ...(moved.length > 0 && { movedFolders: moved }),
    ...(policy.grant.isNewer && { generation: "newer" }),
    switches: Object.fromEntries([
      ...SWITCHES.map((name) => [name, isOn(policy, name) ? "on" : "off"]),
      ...(destructive ? [["destructive", destructive]] : []),
    ]) as EffectiveGrant["switches"],
    folders: resolved.folders.map(({ spelled }) => spelled),
    unclearFolders: policy.grant.unclear,
    unenforced: policy.grant.unenforced,
    paused,
    pausedUntil: paused && Number.isFinite(pausedUntil) ? new Date(pausedUntil).toISOString() : undefined,
    limits: { deny, folders: folderLists.flat(), hide, confine, ...added, damaged },
  };
}

/** Each switch that holds for a link, as `Label (key)`, with its state. */
export function namedSwitches({ switches, generation }: EffectiveGrant): { name: string; state: string }[] {
  const isNewer = generation === "newer";
  return Object.entries(switches).map(([key, state]) => ({
    name:
      isNewer && key === "sandboxRemove"
        ? "Remove sandboxes, which takes sandboxes and destructive (sandboxRemove)"
        : `${labelOf(key as AnySwitch, isNewer)} (${key})`,
    state,
  }));
}

/** The allowed folders that don't mean what they say. */
export function unclearFolderLines({ unclearFolders, movedFolders: moved = [] }: EffectiveGrant): string[] {
  return [
    ...unclearFolders.map((line) => `Not understood as a full path, so granting nothing: ${quote(line)}`),
    ...moved.map(movedInWords),
  ];
}

export function limitPhrases(limits: LimitSet & { readonly damaged?: string }): string[] {
  const { deny = [], folders = [], hide = [], ask = [], allowCommands = [], network } = limits;
  const { confine = false, checkpoints, damaged } = limits;
  return [
    damaged !== undefined && `everything is denied, because ${damaged}`,
    deny.length > 0 && `denies ${deny.join(", ")}`,
    folders.length > 0 && `only inside ${folders.join(", ")}`,
    hide.length > 0 && `hides ${hide.join(", ")}`,
    (confine || network !== undefined) && "commands are confined to the allowed folders",
    network !== undefined && `commands reach ${network.length > 0 ? `only ${network.join(", ")}` : "no network"}`,
    ask.length > 0 && `asks the owner about ${ask.join(", ")}`,
    allowCommands.length > 0 && `does not ask about commands that start ${allowCommands.map(quote).join(", ")}`,
    checkpoints === false && "checkpoints are off, so what commands change can't be undone",
  ].filter((phrase) => phrase !== false);
}

/** The pause and the limits in words, one a line. */
export function limitLines({ paused, pausedUntil, limits }: EffectiveGrant): string[] {
  const pause = paused
    ? [`Paused by the owner until ${pausedUntil === undefined ? "" : `${pausedUntil} or `}\`intentic-host resume\`.`]
    : [];
  return [...pause, ...limitPhrases(limits).map((phrase) => `Limit (\`intentic-host limit\`): ${phrase}`)];
}
