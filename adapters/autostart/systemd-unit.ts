import { type Machine, searchPath } from "../../ports/machine.js";
import { carriedSettings, isPrintable, requirePrintable, throughShell } from "./entry.js";
import { logPath } from "../state/log-file.js";

export const UNIT = "intentic-host.service";

const withoutSpecifiers = (text: string): string => text.replaceAll("%", "%%");
const quoted = (text: string): string => `"${withoutSpecifiers(text).replace(/["\\]/g, "\\$&")}"`;

export const unitWords = (words: readonly string[]): string =>
  words.map((word) => quoted(word).replaceAll("$", "$$$$")).join(" ");

export function unitText(machine: Machine, command: readonly string[]): string {
  requirePrintable([...command, machine.stateDir]);
  // A user manager's PATH is short, and the agent looks for `docker` and `ic` on its own.
  const path = searchPath(machine).filter(isPrintable).join(":");
  const settings = [...(path ? [["PATH", path]] : []), ...carriedSettings(machine)].map(
    (setting) => `Environment=${quoted(setting.join("="))}\n`,
  );
  const log = withoutSpecifiers(logPath(machine.stateDir));
  return `[Unit]
Description=Intentic host agent
StartLimitIntervalSec=300
StartLimitBurst=20

[Service]
ExecStart=${unitWords(/["'\\$]/.test(command[0] ?? "") ? throughShell(command) : command)}
${settings.join("")}Restart=on-failure
RestartSec=5
# The agent exits 143 on SIGTERM: no failure when systemd sent it, and a reason to restart when anything else did.
SuccessExitStatus=143
RestartForceExitStatus=143
# The agent ends its own commands. A running ic must be left to finish.
KillMode=process
# A command that runs out of memory must not take the agent with it.
OOMPolicy=continue
StandardOutput=append:${log}
StandardError=append:${log}

[Install]
WantedBy=default.target
`;
}
