import type { Environment } from "../../ports/machine.js";

const TERMINALS: Readonly<Record<string, string>> = {
  "com.apple.Terminal": "Terminal",
  "com.googlecode.iterm2": "iTerm",
  "com.microsoft.VSCode": "Visual Studio Code",
};

/** macOS judges the responsible process: the app that this one descends from, or else the job that launchd runs. */
function responsibleProgram(env: Environment): string {
  const app = env["__CFBundleIdentifier"];
  if (app) return `${TERMINALS[app] ?? `the app ${app}`}, from which the agent was started,`;
  if (env["SSH_CONNECTION"]) return "/usr/libexec/sshd-keygen-wrapper, as the agent was started over SSH,";
  return env["XPC_SERVICE_NAME"] === "intentic-host" ? process.execPath : "the app from which the agent was started";
}

export function howToAllow(setting: string, env: Environment): string {
  return (
    `The owner can allow ${responsibleProgram(env)} in System Settings > Privacy & Security > ${setting}, ` +
    "and then restart it."
  );
}

export const FOLDER_SETTING = "Files & Folders (or Full Disk Access)";
