import { access, constants, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../../ports/failure.js";
import type { DiagnosticsPort } from "../../ports/owner.js";
import { findBrowser } from "../browser/find-browser.js";
import { checkFleet } from "../fleet/check.js";
import { type ProbeDeps, probeHops } from "../network/probe.js";
import { findProgram } from "../process/find-program.js";
import type { ProcessRunner } from "../process/runner.js";
import { shellProblem } from "../shell/shell-problem.js";
import { terminalProblem } from "../shell/terminal/terminal.js";
import { AUDIT_FILE } from "../state/audit-file.js";

interface Deps extends ProbeDeps {
  readonly runner: ProcessRunner;
}

const VERSION_DEADLINE_MS = 5000;

async function confinementFlaw({ machine, runner }: Deps): Promise<string | undefined> {
  const file = findProgram(machine, "bwrap");
  if (!file) return undefined;
  // One that does not run is reported by the check of confinement itself.
  const result = await runner.run({ file, args: ["--version"], timeoutMs: VERSION_DEADLINE_MS }).catch(() => undefined);
  const [version, minor] = /(?<=^bubblewrap )0\.(\d+)\S*/.exec(result?.stdout.toString() ?? "") ?? [];
  if (version === undefined || Number(minor) >= 12) return undefined;
  return (
    `Version ${version} can be led by a symbolic link to create files outside the confinement (GHSA-pxhw-h44j-8pfx). ` +
    "Upgrade to 0.12.0 or newer, unless your distribution has patched this version."
  );
}

async function modeProblem({ machine: { platform, stateDir } }: Deps): Promise<string | undefined> {
  for (const [path, mode] of [
    [stateDir, "700"],
    [join(stateDir, "config.json"), "600"],
    [join(stateDir, "links.json"), "600"],
    [join(stateDir, AUDIT_FILE), undefined],
  ] as const) {
    try {
      await access(path, constants.R_OK | constants.W_OK);
      if (mode && platform !== "win32" && ((await stat(path)).mode & 0o077) !== 0)
        return `Other users can open ${path}. Run: chmod ${mode} '${path}'`;
    } catch (error) {
      if (codeOf(error) === "EROFS") return `${path} is on a read-only disk. Mount it for writing.`;
      if (codeOf(error) !== "ENOENT")
        return (
          `${path} can't be written by this user. Make it yours again; ` +
          `running as root or with sudo may have changed its owner.`
        );
    }
  }
  return undefined;
}

export function createDiagnostics(deps: Deps): DiagnosticsPort {
  return {
    probeHops: (sandboxUrl) => probeHops(deps, sandboxUrl),
    shellProblem: (withProfile) => shellProblem(deps, withProfile),
    terminalProblem,
    confinementFlaw: () => confinementFlaw(deps),
    stateFolderProblem: () => modeProblem(deps),
    fleetProblems: () => checkFleet(deps),
    findBrowser: () => findBrowser(deps.machine),
  };
}
