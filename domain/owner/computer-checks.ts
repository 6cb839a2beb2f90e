import { access, constants, stat } from "node:fs/promises";
import { join } from "node:path";
import { findBrowser } from "../../adapters/browser/find-browser.js";
import { checkFleet } from "../../adapters/fleet/check.js";
import { AUDIT_FILE } from "../../adapters/state/audit-file.js";
import { isProgram } from "../../adapters/process/find-program.js";
import { findLoginShell } from "../../adapters/shell/login-shell.js";
import { terminalProblem } from "../../adapters/shell/terminal/terminal.js";
import type { LinkStatus } from "../link/link-keeper.js";
import { screenProblems } from "../screen/problems.js";
import type { Problem } from "../../ports/desktop.js";
import { codeOf, messageOf } from "../../ports/failure.js";
import type { Switch } from "../../ports/switches.js";
import type { Assembly } from "../../cli/container.js";
import { type Finding, finding } from "./finding.js";

const SHELL_DEADLINE_MS = 20_000;

/** The profile is run only where a command could run it too. */
async function shellProblem({ machine, runner }: Assembly, withProfile: boolean): Promise<string | undefined> {
  const { file, family } = findLoginShell(machine);
  if (!withProfile) return isProgram(file) ? undefined : `${file} was not found. Install it, or set SHELL.`;
  const args = family === "powershell" ? ["-NoLogo", "-NonInteractive", "-Command"] : ["-l", "-c"];
  const { stdout, cutShort } = await runner.run({
    file,
    args: [...args, "echo shell-works"],
    cwd: machine.home,
    timeoutMs: SHELL_DEADLINE_MS,
  });
  if (stdout.includes("shell-works")) return undefined;
  return `${file} ${cutShort ? `did not get through its login profile in ${SHELL_DEADLINE_MS / 1000} s` : "never reached the command"}. Look in the profile for something that waits, exits or starts another shell.`;
}

async function modeProblem({ machine: { platform, stateDir } }: Assembly): Promise<string | undefined> {
  for (const [path, mode] of [
    [stateDir, "700"],
    [join(stateDir, "config.json"), "600"],
    [join(stateDir, AUDIT_FILE), undefined],
  ] as const) {
    try {
      await access(path, constants.R_OK | constants.W_OK);
      if (mode && platform !== "win32" && ((await stat(path)).mode & 0o077) !== 0)
        return `Other users can open ${path}. Run: chmod ${mode} '${path}'`;
    } catch (error) {
      if (codeOf(error) !== "ENOENT")
        return `${path} can't be written by this user. Make it yours again; running as root or with sudo may have changed its owner.`;
    }
  }
  return undefined;
}

function programFindings(check: string, problems: readonly Problem[], needed: boolean): Finding[] {
  if (problems.length === 0) return [finding(check, undefined, false, "Ready.")];
  return problems.map(({ cause, fix }) => finding(check, `${cause} ${fix}`, needed, ""));
}

export async function checkComputer(assembly: Assembly, links: readonly LinkStatus[]): Promise<Finding[]> {
  const { machine, ports } = assembly;
  const needs = (name: Switch): boolean => links.some(({ switches }) => switches[name] === "on");
  const withShell = links.filter(({ switches }) => switches.shell === "on");
  const confines = withShell.some(({ limits }) => limits.confine);
  const [autostart, shell, confinement, terminal, { capture, input }, fleet, modes] = await Promise.all([
    assembly.autostart().then((entry) => entry.state()),
    shellProblem(
      assembly,
      withShell.some(({ limits, paused }) => !limits.confine && !paused),
    ).catch(messageOf),
    assembly.confinement().then((confinement) => confinement.problem()),
    terminalProblem(),
    screenProblems(ports),
    checkFleet(assembly),
    modeProblem(assembly),
  ]);
  const browser = findBrowser(machine);
  return [
    finding("autostart", autostart.state === "registered" ? undefined : autostart.detail, false, autostart.detail),
    finding("shell", shell, needs("shell"), ports.shell.name),
    finding("confinement", confinement, confines, "bubblewrap works."),
    finding("terminal", terminal, needs("shell"), "Terminal jobs work."),
    ...programFindings("screen", capture, needs("screen")),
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
      machine.platform === "win32" ? "The state folder is writable." : "The state folder is private.",
    ),
  ];
}
