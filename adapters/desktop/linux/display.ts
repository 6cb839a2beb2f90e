import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Environment } from "../../../ports/machine.js";
import { findProgram } from "../../process/find-program.js";
import type { DesktopDeps } from "../common/programs.js";

/** These describe one login, so they are taken together and never mixed with an earlier login's. */
const SESSION_VARIABLES = [
  "DISPLAY",
  "WAYLAND_DISPLAY",
  "XAUTHORITY",
  "XDG_SESSION_TYPE",
  "XDG_CURRENT_DESKTOP",
  "SWAYSOCK",
  "HYPRLAND_INSTANCE_SIGNATURE",
];
const MANAGER_DEADLINE_MS = 3000;
const ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t" };

/** Whether the environment names a display that is still there. A logout leaves the names behind. */
export function hasLiveDisplay(env: Environment): boolean {
  const { WAYLAND_DISPLAY: wayland, DISPLAY: x11, XAUTHORITY: cookie, XDG_RUNTIME_DIR: runtime = "/" } = env;
  if (cookie && !existsSync(cookie)) return false;
  if (wayland) return existsSync(resolve(runtime, wayland));
  const local = /^(?:unix)?:(\d+)/.exec(x11 ?? "");
  return local ? existsSync(`/tmp/.X11-unix/X${local[1]}`) : Boolean(x11);
}

/** The output of `systemctl show-environment`, which writes unusual values as `$'…'`. */
function parseManagerEnvironment(output: string): Environment {
  const unquote = (value: string): string =>
    /^\$'(.*)'$/.exec(value)?.[1]?.replace(/\\(.)/g, (_all, letter: string) => ESCAPES[letter] ?? letter) ?? value;
  return Object.fromEntries(
    [...output.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value = ""]) => [name, unquote(value)]),
  );
}

async function managerEnvironment({ machine, runner }: DesktopDeps): Promise<Environment> {
  const file = findProgram(machine, "systemctl");
  if (!file || !(machine.env["XDG_RUNTIME_DIR"] ?? machine.env["DBUS_SESSION_BUS_ADDRESS"])) return {};
  const result = await runner
    .run({ file, args: ["--user", "show-environment"], timeoutMs: MANAGER_DEADLINE_MS })
    .catch(() => undefined);
  return result?.code === 0 ? parseManagerEnvironment(result.stdout.toString()) : {};
}

/**
 * The agent's environment, with the user's current desktop in it. An agent that systemd started before the desktop,
 * or that outlived a logout, learns of it from the user manager, which desktops tell when they start. Never rejects.
 */
export async function desktopEnvironment(deps: DesktopDeps): Promise<Environment> {
  const { env, platform } = deps.machine;
  if (platform !== "linux" || hasLiveDisplay(env)) return env;
  const manager = await managerEnvironment(deps);
  const current = {
    ...env,
    ...Object.fromEntries(SESSION_VARIABLES.map((name) => [name, manager[name]])),
    DBUS_SESSION_BUS_ADDRESS: manager["DBUS_SESSION_BUS_ADDRESS"] ?? env["DBUS_SESSION_BUS_ADDRESS"],
  };
  // After a Wayland login, an X11 login leaves the old compositor's name with the manager.
  return [current, { ...current, WAYLAND_DISPLAY: undefined }].find(hasLiveDisplay) ?? env;
}

/** A Wayland session has an X display too, but that one shows and reaches only the old apps. */
export function sessionKind(env: Environment): "Wayland" | "X11" | undefined {
  const { WAYLAND_DISPLAY: wayland, DISPLAY: x11, XDG_RUNTIME_DIR: runtime = "/" } = env;
  if (wayland && (!x11 || existsSync(resolve(runtime, wayland)))) return "Wayland";
  return x11 ? "X11" : undefined;
}

export async function graphicalSession(deps: DesktopDeps): Promise<string | undefined> {
  return sessionKind(await desktopEnvironment(deps));
}
