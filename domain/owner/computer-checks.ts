import type { Problem } from "../../ports/desktop.js";
import { messageOf } from "../../ports/failure.js";
import type { Switch } from "../../ports/switches.js";
import type { LinkStatus } from "../link/link-keeper.js";
import { screenProblems } from "../screen/problems.js";
import { type Finding, finding } from "./finding.js";
import { checkOtherAgents } from "./other-agents.js";
import type { OwnerPorts } from "./owner-ports.js";

function programFindings(check: string, problems: readonly Problem[], needed: boolean): Finding[] {
  if (problems.length === 0) return [finding(check, undefined, false, "Ready.")];
  return problems.map(({ cause, fix }) => finding(check, `${cause} ${fix}`, needed, ""));
}

/** Never a failure: the owner can still answer in a terminal. */
async function promptFindings({ prompt }: OwnerPorts, links: readonly LinkStatus[]): Promise<Finding[]> {
  if (!prompt || !links.some(({ limits }) => limits.ask?.length)) return [];
  const problem = await (await prompt()).problem();
  const advice = problem && `${problem} Meanwhile, answer with \`intentic-host approvals\`.`;
  return [finding("prompts", advice, false, "Questions appear on the desktop.")];
}

export async function checkComputer(ports: OwnerPorts, links: readonly LinkStatus[]): Promise<Finding[]> {
  const diagnostics = await ports.diagnostics();
  const needs = (name: Switch): boolean => links.some(({ switches }) => switches[name] === "on");
  const withShell = links.filter(({ switches }) => switches.shell === "on");
  const network = withShell.some(({ limits }) => limits.network !== undefined);
  const confines = withShell.some(({ limits }) => limits.confine);
  const [autostart, shell, confinement, terminal, { capture, input }, fleet, modes] = await Promise.all([
    ports.autostart().then((entry) => entry.state()),
    // The profile is run only where a command could run it too.
    diagnostics.shellProblem(withShell.some(({ limits, paused }) => !limits.confine && !paused)).catch(messageOf),
    ports.confinement().then((confinement) => confinement.problem({ network })),
    diagnostics.terminalProblem(),
    screenProblems(ports),
    diagnostics.fleetProblems(),
    diagnostics.stateFolderProblem(),
  ]);
  const flaw = links.some(({ limits }) => limits.confine) ? await diagnostics.confinementFlaw() : undefined;
  const folders = [...new Set(links.flatMap((link) => link.folders))];
  const access = ports.machine.platform === "darwin" ? await ports.daemon.access?.(folders) : undefined;
  const browser = diagnostics.findBrowser();
  return [
    finding("autostart", autostart.state === "registered" ? undefined : autostart.detail, false, autostart.detail),
    ...(await checkOtherAgents(ports, autostart.state === "stale")),
    finding("shell", shell, needs("shell"), ports.shell.name),
    finding("confinement", confinement, confines, "bubblewrap works."),
    ...(flaw === undefined ? [] : [finding("bubblewrap", flaw, false, "")]),
    ...(await promptFindings(ports, links)),
    finding("terminal", terminal, needs("shell"), "Terminal jobs work."),
    ...(access && folders.length > 0 ? programFindings("folders", access.folders, true) : []),
    ...programFindings("screen", access?.capture ?? capture, needs("screen")),
    ...programFindings("desktop", input, needs("control")),
    finding(
      "browser",
      typeof browser === "string" ? undefined : browser.message,
      false,
      typeof browser === "string" ? browser : "",
    ),
    finding("docker", fleet.docker, needs("sandboxes") || needs("sandboxRemove"), "The daemon answers."),
    finding("ic", fleet.ic, needs("sandboxes") || needs("sandboxRemove"), "Found."),
    finding(
      "file modes",
      modes,
      true,
      ports.machine.platform === "win32" ? "The state folder is writable." : "The state folder is private.",
    ),
  ];
}
