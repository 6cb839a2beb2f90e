// What really holds on a computer, in the words that the page and the command line share.
import { ANY_SWITCHES, labelOf, type Switch } from "../../protocol/labels.js";
import type { ComputerView } from "./owner-api.js";

const labelFor = (name: string): string => {
  const known = ANY_SWITCHES.find((key) => key === name);
  return known ? `"${labelOf(known)}"` : name;
};
const labels = (names: readonly string[]): string => names.map(labelFor).join(", ");
const heldPart = ({ switches, folders }: NonNullable<ComputerView["held"]>): string =>
  [...switches.map(labelFor), ...folders].join(", ");

const FOLDER_WORDS = new Map([
  ["relative", "grants nothing: it is not a full path on that computer"],
  ["missing", "grants nothing yet: no such folder was found on the computer"],
  ["notFolder", "is a file, not a folder: it grants nothing but that file"],
  ["outsideLimit", "grants nothing: it is outside the limit set by the computer's owner"],
  ["protected", "grants nothing: the computer protects or hides it"],
  ["moved", "grants nothing where it now leads: it was moved or replaced by a link"],
  ["held", "grants nothing until the computer's owner approves it"],
  ["tooMany", "and the lines after it grant nothing: the list is too long"],
]);

export const UNREPORTED = "This agent does not report a pause or limits set on the computer, so less may hold.";

export function folderProblemLines({ folderProblems }: ComputerView): string[] {
  return folderProblems.map(({ line, reason }) => `"${line}" ${FOLDER_WORDS.get(reason) ?? "grants nothing"}.`);
}

export function effectLine({ state, facts, paused, pending, folderProblems }: ComputerView): string {
  if (!facts) return "";
  const idle = folderProblems.flatMap(({ reason, path }) => (reason === "missing" || reason === "moved" ? [path] : []));
  const folders = facts.roots.filter((root) => !idle.includes(root)).join(", ") || "no folders";
  if (state !== "online") return `In effect when last seen: ${folders}`;
  if (paused) return `In effect once resumed: ${folders}`;
  return `${pending.length > 0 ? "In effect before this change" : "In effect now"}: ${folders}`;
}

/** Why a switch does not do what its position says. `isVoid` marks one that is on and allows nothing. */
export function switchRemark(computer: ComputerView, key: Switch): { text: string; isVoid: boolean } | undefined {
  const { switches, effectiveSwitches, limits, held, paused, pending, state } = computer;
  const isOn = switches[key] === "on";
  const remark = (text: string, isVoid = isOn): { text: string; isVoid: boolean } => ({ text, isVoid });
  if (limits?.deny.includes(key)) return remark("Denied by the computer's owner");
  if (pending.includes(key)) {
    if (state !== "online") return remark("Pending until the computer connects", false);
    return remark("Pending: waiting for the computer", false);
  }
  if (!isOn) return undefined;
  if (held?.switches.includes(key))
    return remark(held.denied ? "Refused by the computer's owner" : "Waiting for approval on the computer");
  if (effectiveSwitches?.[key] === "off") return remark("Off on the computer");
  if (paused) return remark("Paused");
  const [isAsked, isConfined] = [limits?.ask?.includes(key), key === "shell" && limits?.confine];
  if (isConfined)
    return remark(`Confined to the folders by the computer's owner${isAsked ? ", who is asked first" : ""}`, false);
  return isAsked ? remark("The computer's owner is asked first", false) : undefined;
}

/** The pause and the limits. `when` spells an ISO time. */
export function ownerLines(
  { paused, pausedUntil, limits, held }: ComputerView,
  when: (iso: string) => string,
): string[] {
  if (!limits) return [];
  const { deny, folders, hide, confine, network, ask = [], allowCommands = [], checkpoints, damaged } = limits;
  const uses = ask.filter((name) => name !== "grant");
  return [
    paused && `Paused until ${pausedUntil ? when(pausedUntil) : "they resume it"}: nothing is allowed`,
    damaged !== undefined && `Everything is denied, because ${damaged}`,
    deny.length > 0 && `Denies ${labels(deny)}`,
    folders.length > 0 && `Only inside ${folders.join(", ")}`,
    hide.length > 0 && `Hides ${hide.join(", ")}`,
    confine && "Commands are confined to the folders",
    network && `Commands reach ${network.length > 0 ? `only ${network.join(", ")}` : "no network"}`,
    uses.length > 0 && `Asks first about ${labels(uses)}`,
    allowCommands.length > 0 && `Does not ask about commands that start with ${allowCommands.join(", ")}`,
    ask.includes("grant") && "A wider grant needs their approval",
    held?.denied && `Refused: ${heldPart(held)}`,
    checkpoints === false && "Checkpoints are off, so what commands change can't be undone",
  ].filter((line) => typeof line === "string");
}

export function approvalLines({ approvals, held }: ComputerView): string[] {
  return (approvals ?? []).map(({ id, tool, summary }) =>
    tool === "setScopes" && held ? `A wider grant: ${heldPart(held)} (${id})` : `${tool}, ${summary} (${id})`,
  );
}

/** Where a saved change stands. */
export function deliveryLine({ state, pending, held, paused }: ComputerView): string {
  if (state !== "online") return "The computer gets it when it next connects.";
  if (pending.length > 0) return "The computer has not confirmed it yet.";
  if (held) return `The computer's owner ${held.denied ? "refused" : "has yet to approve"} the wider grant.`;
  return paused ? "The computer has it, but is paused." : "The computer has it.";
}
