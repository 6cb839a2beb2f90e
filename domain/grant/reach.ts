import type { Platform } from "../../ports/machine.js";
import type { EffectiveGrant } from "./effective-grant.js";

function commandReach({ switches, limits }: EffectiveGrant): string | undefined {
  if (switches.shell === "off") return undefined;
  const orRule = limits.allowCommands?.length ? " or by an --allow-command rule" : "";
  const asked = limits.ask?.includes("shell") ? `with your approval${orRule}, ` : "";
  if (!limits.confine) return `${asked}run commands that reach every file and account of yours`;
  const { network } = limits;
  const hosts = !network ? "the whole network" : network.length > 0 ? network.join(", ") : "no network";
  return `${asked}run commands confined to the same, with ${hosts}`;
}

/** What a sandbox can really get at, in a sentence, and the command that bounds it if nothing does yet. */
export function reachLines(grant: EffectiveGrant, platform: Platform): string[] {
  const { switches, folders, limits } = grant;
  const isFree = (name: "shell" | "control"): boolean => switches[name] === "on" && !limits.ask?.includes(name);
  const parts = [
    folders.length > 0 && `${switches.write === "on" ? "read and change" : "read"} files in ${folders.join(", ")}`,
    commandReach(grant),
    switches.screen === "on" && "see your screen",
    switches.control === "on" && `${isFree("control") ? "" : "with your approval, "}do whatever your keyboard can`,
    (switches.sandboxes === "on" || switches.sandboxRemove === "on") && "manage the sandboxes here",
  ].filter((part) => typeof part === "string");
  const isBounded = !isFree("control") && (!isFree("shell") || (limits.confine && limits.network !== undefined));
  const shell = platform === "linux" ? "--confine --network none" : "--ask shell";
  const folder = limits.folders.length > 0 ? "" : "--folder DIR ";
  return [
    `The sandbox can ${parts.join("; ") || "do nothing"}.`,
    ...(isBounded ? [] : [`To bound that: intentic-host limit ${folder}${shell} --deny control`]),
  ];
}
