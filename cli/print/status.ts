import { existsSync } from "node:fs";
import { ConfigFile } from "../../adapters/state/config-file.js";
import { slowMountOf } from "../../adapters/files/paths/local-disk.js";
import { thisMachine } from "../../adapters/system/machine.js";
import { limitLines, unclearFolderLines } from "../../domain/grant/effective-grant.js";
import { Host } from "../../domain/host.js";
import { type LinkStatus, linkStatus } from "../../domain/link/link-keeper.js";
import { STDIO_LINK } from "../../domain/common/sandbox-url.js";
import { SWITCH_LABELS, SWITCHES } from "../../ports/switches.js";
import { AGENT, type AgentStatus, askAgent, askEveryHost } from "../../adapters/daemon/requests.js";
import { assemble, type Assembly } from "../container.js";
import { say, sayJson } from "./output.js";

/** The running agent's own word, or else what is saved. */
export async function currentStatus({ machine, ports, log }: Assembly): Promise<AgentStatus> {
  const live = await askAgent(machine, { op: "status" });
  if (live) return live;
  const host = new Host(ports);
  const links = await Promise.all(new ConfigFile(machine.stateDir, log).read().map((link) => linkStatus(host, link)));
  return { running: false, links, warnings: [] };
}

export function howToStart(links: readonly LinkStatus[]): string {
  return links.length > 0
    ? "Start it with `intentic-host run`."
    : "No sandbox is linked: run the `intentic-host setup` command that the sandbox shows.";
}

/** A folder on a network is not looked at, since that could hang. */
const isMissing = (folder: string): boolean => slowMountOf(folder) === undefined && !existsSync(folder);

function linkLines(link: LinkStatus): string[] {
  const details = [
    ...(link.lastError === undefined ? [] : [`Last error: ${link.lastError}`]),
    ...(link.grantInForce ? [] : ["The last grant that was pushed. No new call runs until the sandbox sends one:"]),
    ...SWITCHES.map((name) => `${link.switches[name].padEnd(3)}  ${SWITCH_LABELS[name]} (${name})`),
    `Folders: ${link.folders.map((folder) => `"${folder}"${isMissing(folder) ? " (does not exist)" : ""}`).join(", ") || "none"}`,
    ...unclearFolderLines(link),
    ...(link.unenforced.length > 0
      ? [`Switches that this version does not enforce: ${link.unenforced.join(", ")}`]
      : []),
    ...limitLines(link),
  ];
  return ["", `${link.sandboxUrl} as ${link.id}: ${link.state}`, ...details.map((line) => `  ${line}`)];
}

export async function status(json: boolean): Promise<void> {
  const assembly = assemble(thisMachine());
  const [current, hosts, local] = await Promise.all([
    currentStatus(assembly),
    askEveryHost(assembly.machine, "report"),
    new Host(assembly.ports).link(STDIO_LINK).effectiveGrant(),
  ]);
  const servers = hosts.filter(({ name }) => name !== AGENT);
  const warnings = [
    ...current.warnings,
    ...servers.flatMap(({ name, report }) => (report?.auditFault === undefined ? [] : `${name}: ${report.auditFault}`)),
  ];
  if (json)
    return sayJson({
      ...current,
      warnings,
      stdio: { running: servers.length, paused: local.paused, pausedUntil: local.pausedUntil, limits: local.limits },
    });
  const { running, version, pid, links } = current;
  const localLines = limitLines(local).map((line) => `  ${line}`);
  say(
    running
      ? `The agent is running (version ${version}, pid ${pid}).`
      : `The agent is not running. ${howToStart(links)}`,
    ...warnings.map((warning) => `Warning: ${warning}`),
    ...links.flatMap(linkLines),
    ...(servers.length + localLines.length > 0
      ? ["", `stdio (\`intentic-host mcp\`): ${servers.length} running`, ...localLines]
      : []),
  );
}
