import { spawn } from "node:child_process";
import { once } from "node:events";

const BUS_DAEMON = "dbus-daemon";
export const GTK_PROGRAMS = ["Xvfb", "openbox", BUS_DAEMON, "zenity", "galculator"];

/** A private session bus, which starts the accessibility bus when an app asks. `stop` ends all that it started. */
export async function startSessionBus(display, folder) {
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    XDG_RUNTIME_DIR: folder,
    LC_ALL: "C.UTF-8",
    GSETTINGS_BACKEND: "memory",
    GIO_USE_VFS: "local",
    ...display,
  };
  const daemon = spawn(BUS_DAEMON, ["--session", `--address=unix:path=${folder}/bus`, "--print-address"], {
    env,
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const [address] = await once(daemon.stdout, "data");
  return {
    env: { ...env, DBUS_SESSION_BUS_ADDRESS: String(address).trim() },
    stop: () => void process.kill(-Number(daemon.pid), "SIGKILL"),
  };
}

/** The ref of the first line of a listing that goes on with these words. */
export function refOf(listing, words) {
  const line = listing.split("\n").find((each) => each.includes(`] ${words}`));
  if (!line) throw new Error(`No ${words} in:\n${listing}`);
  return /w\d+/.exec(line)[0];
}
