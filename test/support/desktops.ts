import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { withWayland } from "../../adapters/desktop/wayland/connection.js";
import { waylandPointer } from "../../adapters/desktop/wayland/input.js";
import { lacks, put, scratch } from "./machine.js";

export const NO_X11 = lacks(
  "Xvfb",
  "openbox",
  "xterm",
  "xclip",
  "xdotool",
  "import",
  "scrot",
  "xev",
  "setxkbmap",
  "xkbcomp",
);
export const NO_SWAY = lacks("sway", "swaymsg", "foot", "grim", "wtype", "wl-copy");

const NOBODY = 65_534;

/** A program that is ended with the test. */
export function background(file, args, options) {
  const child = spawn(file, args, { stdio: "ignore", ...options });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGTERM");
    // An X server that is told to stop while it still starts may never do so.
    const timer = setTimeout(() => child.kill("SIGKILL"), 3000);
    await exited;
    clearTimeout(timer);
  });
  return child;
}

/** `terminal` opens a window whose program records every byte that it is sent, mouse reports included if asked. */
function desktop(own, terminalCommand) {
  const env = { ...process.env, LC_ALL: "C.UTF-8", ...own };
  return {
    env: own,
    run: (file, ...args) =>
      execFileSync(file, args, { env, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"], timeout: 30_000 }),
    start: (file, args, options = {}) => background(file, args, { env, ...options }),
    async terminal(title, { colour = "000000", place = "+0+0", mouse = false } = {}) {
      const record = join(scratch(), "typed");
      const script = `stty -icanon -isig -ixon -iexten; ${mouse ? String.raw`printf '\033[?1000h\033[?1006h';` : ""} exec cat > ${record}`;
      const [file, ...args] = terminalCommand(title, colour, place);
      background(file, [...args, "sh", "-c", script], { env });
      await expect.poll(() => existsSync(record)).toBe(true);
      return () => readFileSync(record, "utf8");
    },
  };
}

/** A private X server that lets in only those who have its cookie. */
export async function startX11({ size = "1280x800", manager = true } = {}) {
  const cookie = put(
    join(scratch(), "cookie"),
    Buffer.concat([Buffer.from("ffff000000000012", "hex"), Buffer.from("MIT-MAGIC-COOKIE-1\0\x10"), randomBytes(16)]),
  );
  const server = background(
    "Xvfb",
    ["-displayfd", "1", "-screen", "0", `${size}x24`, "-auth", cookie, "-nolisten", "tcp", "-noreset"],
    { stdio: ["ignore", "pipe", "ignore"] },
  );
  const [number] = await once(server.stdout, "data");
  const x11 = desktop({ DISPLAY: `:${String(number).trim()}`, XAUTHORITY: cookie }, (title, colour, place) => [
    "xterm",
    "-T",
    title,
    "-bg",
    `#${colour}`,
    "-geometry",
    `60x20${place}`,
    "-e",
  ]);
  if (manager) {
    const ready = join(scratch(), "ready");
    x11.start("openbox", ["--startup", `touch ${ready}`]);
    await expect.poll(() => existsSync(ready)).toBe(true);
  }
  return { ...x11, server };
}

/** A private headless sway. It refuses to run as root. */
export async function startSway({ config = "output HEADLESS-1 resolution 1280x800", monitors = 1 } = {}) {
  const runtime = scratch();
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(runtime, NOBODY, NOBODY);
  put(
    join(runtime, "config"),
    `xwayland disable\nswaybg_command -\ndefault_border none\nfocus_follows_mouse no\n${config}\n`,
    { mode: 0o644 },
  );
  const headless = {
    WLR_BACKENDS: "headless",
    WLR_RENDERER: "pixman",
    WLR_LIBINPUT_NO_DEVICES: "1",
    WLR_HEADLESS_OUTPUTS: String(monitors),
  };
  background("sway", ["--config", join(runtime, "config")], {
    ...user,
    cwd: runtime,
    env: { PATH: process.env.PATH, HOME: runtime, XDG_RUNTIME_DIR: runtime, ...headless },
  });
  const socket = (pattern) => readdirSync(runtime).find((name) => pattern.test(name));
  await expect.poll(() => socket(/^wayland-\d+$/) && socket(/^sway-ipc/)).toBeTruthy();
  const env = {
    XDG_RUNTIME_DIR: runtime,
    WAYLAND_DISPLAY: socket(/^wayland-\d+$/),
    SWAYSOCK: join(runtime, socket(/^sway-ipc/)),
  };
  const sway = desktop(env, (title, colour) => ["foot", "--title", title, "--override", `colors.background=${colour}`]);
  sway.run("swaymsg", "--type", "get_version");

  // A real seat always has a keyboard and a pointer. Without one, apps would still be binding it when the first event comes.
  sway.start("wtype", ["-k", "Shift_L", "-s", "600000"]);
  await new Promise((plugged, failed) => {
    const unplugged = new Promise((resolve) => onTestFinished(() => resolve()));
    withWayland({ env }, async (wayland) => {
      await waylandPointer(wayland);
      plugged(await wayland.roundTrip());
      await unplugged;
    }).catch(failed);
  });
  await expect.poll(() => sway.run("swaymsg", "--raw", "--type", "get_inputs")).toContain('"keyboard"');
  return sway;
}

/** The lines of `list_windows`, by title. */
export async function windowsOf(host) {
  const { text } = await host.call("list_windows");
  const rows = [
    ...text.matchAll(/^\[(\w+)\] (.*?) "(.*)" (?:(\d+)×(\d+) at \[(\d+), (\d+)\]|not on the screen)( \(focused\))?$/gm),
  ];
  return Object.fromEntries(
    rows.map(([, id, app, title, ...rest]) => {
      const [width, height, x, y] = rest.map(Number);
      return [
        title,
        {
          id,
          app,
          x,
          y,
          width,
          height,
          middle: [Math.floor(x + width / 2), Math.floor(y + height / 2)],
          focused: Boolean(rest[4]),
        },
      ];
    }),
  );
}

/** A folder for PATH that holds only these shell scripts. */
export function standIns(scripts) {
  const folder = scratch();
  for (const [name, body] of Object.entries<string>(scripts))
    put(join(folder, name), `#!/bin/sh\nPATH='${process.env.PATH}'\n${body}\n`, { mode: 0o755 });
  return folder;
}
