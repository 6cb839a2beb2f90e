import type { Machine } from "../../ports/machine.js";
import { type Scopes, type Switch, SWITCHES } from "../../ports/switches.js";
import { isRecord } from "../common/records.js";
import { shorten } from "../common/text.js";
import { parseRoots, type Roots } from "../paths/roots.js";

/** What a sandbox pushed, understood. */
export interface Grant extends Roots {
  readonly on: readonly Switch[];
  /** Absent where the sandbox has no such switch, and then no command is refused for it. */
  readonly destructive?: "on" | "off";
  /** The sandbox is of the newer generation. It has no `sandboxRemove`, which is on with `REMOVAL_SWITCHES`. */
  readonly isNewer?: true;
  /** Switches of a newer sandbox, which this version does not enforce. */
  readonly unenforced: readonly string[];
}

export const NOTHING: Grant = { on: [], folders: [], unclear: [], unenforced: [] };

export const REMOVAL_SWITCHES = ["sandboxes", "destructive"] as const;

const IMPLY_HOME: readonly Switch[] = ["shell", "write", "screen", "control"];
const MAX_UNENFORCED = 50;

export function asScopes(pushed: unknown): Scopes {
  return isRecord(pushed) ? pushed : {};
}

const wordOf = (value: unknown): string => (typeof value === "string" ? value.trim().toLowerCase() : "");

function rootsOf(roots: unknown, on: readonly Switch[], machine: Machine): Roots {
  const text = roots ?? "";
  // Anything but text must not read as blank, which would grant the home folder.
  if (typeof text !== "string") return { folders: [], unclear: ["(a value that is not text)"] };
  if (text.trim() !== "") return parseRoots(text, machine);
  return { folders: on.some((name) => IMPLY_HOME.includes(name)) ? [machine.home] : [], unclear: [] };
}

export function parseGrant(scopes: Scopes, machine: Machine): Grant {
  const isOn = (name: string): boolean => wordOf(scopes[name]) === "on";
  const hasDestructive = scopes["destructive"] !== undefined;
  const isNewer = hasDestructive && scopes["sandboxRemove"] === undefined;
  const on = SWITCHES.filter((name) =>
    isNewer && name === "sandboxRemove" ? REMOVAL_SWITCHES.every(isOn) : isOn(name),
  );
  const known: readonly string[] = [...SWITCHES, "destructive", "roots"];
  const unenforced = Object.keys(scopes)
    .filter((key) => !known.includes(key) && ["on", "off"].includes(wordOf(scopes[key])))
    .slice(0, MAX_UNENFORCED)
    .map((key) => shorten(key, 64));
  const { folders, unclear } = rootsOf(scopes["roots"], on, machine);
  return {
    on,
    unenforced,
    folders,
    unclear: unclear.map((line) => shorten(line, 300)),
    ...(hasDestructive && { destructive: isOn("destructive") ? "on" : "off" }),
    ...(isNewer && { isNewer }),
  };
}
