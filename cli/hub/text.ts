import type { ComputerView } from "../../adapters/hub/api/owner-api.js";
import { printable } from "../../adapters/text/printable.js";
import { FOLDERS_LABEL, SWITCH_LABELS, SWITCHES } from "../../ports/switches.js";

/** Lines often quote a computer, which must not drive the owner's terminal. */
export function asLines(lines: readonly string[]): string {
  return lines.map((line) => `${printable(line)}\n`).join("");
}

export function computerLines({
  id,
  state,
  lastSeen,
  facts,
  agentVersion,
  switches,
  folders,
  mcpUrl,
}: ComputerView): string[] {
  const states = {
    online: "online",
    offline: lastSeen ? `offline, last seen ${lastSeen}` : "offline, never connected",
    unpaired: "waiting for its setup command",
  };
  return [
    `${id}: ${states[state]}`,
    ...(facts ? [`  ${facts.os} (${facts.arch}), ${facts.shell}, agent ${agentVersion}`] : []),
    `  MCP URL: ${mcpUrl}`,
    ...SWITCHES.map((key) => `  ${switches[key].padEnd(3)}  ${key.padEnd(13)}  ${SWITCH_LABELS[key]}`),
    `  ${FOLDERS_LABEL}:${folders.length === 0 ? " the home folder, while shell, write, screen or control is on" : ""}`,
    ...folders.map((folder) => `    ${folder}`),
    // A line that the computer can't understand grants nothing, and only this shows it.
    ...(facts && state === "online" ? [`  In effect now: ${facts.roots.join(", ") || "no folders"}`] : []),
  ];
}
