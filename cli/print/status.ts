import { existsSync } from "node:fs";
import { slowMountOf } from "../../adapters/files/paths/local-disk.js";
import { limitLines, namedSwitches, unclearFolderLines } from "../../domain/grant/effective-grant.js";
import { reachLines } from "../../domain/grant/reach.js";
import type { Platform } from "../../ports/machine.js";
import type { LinkStatus } from "../../domain/link/link-keeper.js";
import { howToStart, type StatusReport } from "../../domain/owner/status.js";
import { approvalLines } from "./approvals.js";
import { say, sayJson } from "./output.js";

/** A folder on a network is not looked at, since that could hang. */
const isMissing = (folder: string): boolean => slowMountOf(folder) === undefined && !existsSync(folder);

const folderName = (folder: string): string => `"${folder}"${isMissing(folder) ? " (does not exist)" : ""}`;

function linkLines(link: LinkStatus): string[] {
  const details = [
    ...(link.lastError === undefined ? [] : [`Last error: ${link.lastError}`]),
    ...(link.grantInForce ? [] : ["The last grant that was pushed. No new call runs until the sandbox sends one:"]),
    ...namedSwitches(link).map(({ name, state }) => `${state.padEnd(3)}  ${name}`),
    `Folders: ${link.folders.map(folderName).join(", ") || "none"}`,
    ...unclearFolderLines(link),
    ...(link.unenforced.length > 0
      ? [`Switches that this version does not enforce: ${link.unenforced.join(", ")}`]
      : []),
    ...limitLines(link),
    ...reachLines(link, process.platform as Platform),
  ];
  return ["", `${link.sandboxUrl} as ${link.id}: ${link.state}`, ...details.map((line) => `  ${line}`)];
}

export function printStatus({ agent, runningCount, approvals, stdio }: StatusReport, json: boolean): void {
  const { paused, pausedUntil, limits } = stdio.grant;
  if (json)
    return sayJson({
      ...agent,
      runningCount,
      approvals,
      stdio: { running: stdio.running, paused, pausedUntil, limits },
    });
  const { running, version, pid, links, warnings } = agent;
  const localLines = limitLines(stdio.grant).map((line) => `  ${line}`);
  say(
    running
      ? `The agent is running (version ${version}, pid ${pid}).`
      : `The agent is not running. ${howToStart(links)}`,
    ...(runningCount > 0
      ? [`Commands, jobs, browsers and leftovers: ${runningCount} running (\`intentic-host ps\`).`]
      : []),
    ...approvalLines(approvals),
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...links.flatMap(linkLines),
    ...(stdio.running + localLines.length > 0
      ? ["", `stdio (\`intentic-host mcp\`): ${stdio.running} running`, ...localLines]
      : []),
  );
}
