import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { AutostartPort } from "../../ports/autostart.js";
import { type Machine, searchPath } from "../../ports/machine.js";
import {
  carriedSettings,
  fileEntry,
  loginCommand,
  NOT_REGISTERED,
  replacementNotes,
  requirePrintable,
  servesThisFolder,
  standingOf,
  stateOf,
  writeEntry,
} from "./entry.js";
import { logPath } from "../state/log-file.js";

interface Deps {
  readonly machine: Machine;
}

const LABEL = "intentic-host";
const OPT_IN =
  "Nothing is registered to start the agent at login, because that has never been tried on a real Mac. " +
  "`intentic-host setup --launch-agent` opts in.";

const strings = (words: readonly string[]): string =>
  words.map((word) => `<string>${word.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</string>`).join("");

function plistText(machine: Machine, command: readonly string[]): string {
  const [log, path] = [logPath(machine.stateDir), searchPath(machine).join(":") || "/usr/bin:/bin"];
  requirePrintable([...command, log, path]);
  const settings = [["PATH", path] as const, ...carriedSettings(machine)].map(
    ([name, value]) => `<key>${name}</key>${strings([value])}`,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${strings([LABEL])}
  <key>ProgramArguments</key><array>${strings(command)}</array>
  <key>EnvironmentVariables</key><dict>${settings.join("")}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
  <key>StandardOutPath</key>${strings([log])}
  <key>StandardErrorPath</key>${strings([log])}
</dict>
</plist>
`;
}

/** A launch agent, for an owner who asks for one. launchd reads it at the next login. */
export function macAutostart({ machine }: Deps, command: readonly string[] = loginCommand(machine)): AutostartPort {
  const plist = fileEntry(join(machine.home, "Library", "LaunchAgents", `${LABEL}.plist`), strings);
  return {
    async register({ launchAgent }) {
      const standing = await standingOf(plist, command);
      // An installer's upgrade passes no flag, and must keep an earlier choice working.
      if (!launchAgent && !servesThisFolder(standing)) return [OPT_IN];
      await writeEntry(plist, plistText(machine, command));
      return [
        `The agent starts at login, through ${plist.where}. This has never been tried on a real Mac.`,
        ...replacementNotes(standing),
      ];
    },
    async unregister() {
      if (!servesThisFolder(await standingOf(plist, command))) return [];
      await rm(plist.where, { force: true });
      return [plist.where];
    },
    async state() {
      const standing = await standingOf(plist, command);
      return standing === "missing" ? { ...NOT_REGISTERED, detail: OPT_IN } : stateOf(plist, standing);
    },
    supervisor: async () => undefined,
  };
}
