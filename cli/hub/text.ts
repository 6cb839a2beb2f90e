import * as words from "../../adapters/hub/api/access-words.js";
import type { ComputerView } from "../../adapters/hub/api/owner-api.js";
import { printable } from "../../adapters/text/printable.js";
import { FOLDERS_LABEL, SWITCH_LABELS, SWITCHES, type Switch } from "../../ports/switches.js";

/** Lines often quote a computer, which must not drive the owner's terminal. */
export function asLines(lines: readonly string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join("");
}

const section = (title: string, lines: string[]): string[] =>
  lines.length > 0 ? [`  ${title}:`, ...lines.map((line) => `    ${line}`)] : [];

export function computerLines(computer: ComputerView): string[] {
  const { id, state, lastSeen, facts, agentVersion, switches, folders, mcpUrl, paused, pending } = computer;
  const switchLine = (key: Switch): string => {
    const remark = words.switchRemark(computer, key);
    return `  ${switches[key].padEnd(3)}  ${key.padEnd(13)}  ${SWITCH_LABELS[key]}${remark ? ` (${remark.text})` : ""}`;
  };
  const states = {
    online: paused ? "online, paused" : "online",
    offline: lastSeen ? `offline, last seen ${lastSeen}` : "offline, never connected",
    unpaired: "waiting for its setup command",
  };
  return [
    `${id}: ${states[state]}`,
    ...(facts ? [`  ${facts.os} (${facts.arch}), ${facts.shell}, agent ${agentVersion}`] : []),
    `  MCP URL: ${mcpUrl}`,
    ...SWITCHES.map(switchLine),
    `  ${FOLDERS_LABEL}:${folders.length === 0 ? " the home folder, while shell, write, screen or control is on" : ""}`,
    ...folders.map((folder) => `    ${folder}`),
    ...(pending.includes("folders") ? ["  The computer has not confirmed these folders yet."] : []),
    ...words.folderProblemLines(computer).map((line) => `  ${line}`),
    ...(facts ? [`  ${words.effectLine(computer)}`] : []),
    ...section(
      `Set by the computer's owner${state === "online" ? "" : ", when last seen"}`,
      words.ownerLines(computer, String),
    ),
    ...section("Waiting for an answer on the computer (`intentic-host approvals`)", words.approvalLines(computer)),
    ...(state === "online" && paused === null ? [`  ${words.UNREPORTED}`] : []),
  ];
}

export function grantLines(computer: ComputerView, pushed: boolean): string[] {
  const isPlain = pushed && !computer.held && !computer.paused;
  return [
    ...computerLines(computer),
    isPlain ? "The computer has the new grant." : `Saved. ${words.deliveryLine(computer)}`,
  ];
}
