import { join } from "node:path";
import { expect, test } from "vitest";
import { desktopEnvironment } from "../../adapters/desktop/linux/display.js";
import { ProcessRunner } from "../../adapters/process/runner.js";
import { put, scratch } from "../support/machine.js";

/** An agent whose `systemctl` is a stand-in that prints the given lines. */
function agentWith(env, lines) {
  const runtime = scratch();
  put(join(runtime, "manager"), lines.join("\n").replaceAll("@", runtime));
  put(
    join(runtime, "systemctl"),
    `#!/bin/sh\n[ "$*" = "--user show-environment" ] && exec /bin/cat ${runtime}/manager\n`,
    { mode: 0o755 },
  );
  for (const name of ["wayland-1", "wayland-2", "it's here"]) put(join(runtime, name), "");
  const machine = { platform: "linux", stateDir: runtime, env: { PATH: runtime, XDG_RUNTIME_DIR: runtime, ...env } };
  return { runtime, found: desktopEnvironment({ machine, runner: new ProcessRunner(machine) }) };
}

test("an agent that started before the desktop takes the display from the user manager, and nothing else", async () => {
  const { runtime, found } = agentWith({}, [
    "WAYLAND_DISPLAY=wayland-1",
    "XAUTHORITY=$'@/it\\'s here'",
    "DBUS_SESSION_BUS_ADDRESS=unix:path=@/bus",
    "PATH=/other",
  ]);
  expect(await found).toMatchObject({
    WAYLAND_DISPLAY: "wayland-1",
    XAUTHORITY: `${runtime}/it's here`,
    DBUS_SESSION_BUS_ADDRESS: `unix:path=${runtime}/bus`,
    PATH: runtime,
  });
});

test("the agent's own display wins while it is there", async () => {
  expect(await agentWith({ WAYLAND_DISPLAY: "wayland-2" }, ["WAYLAND_DISPLAY=wayland-1"]).found).toMatchObject({
    WAYLAND_DISPLAY: "wayland-2",
  });
});

test("after a new login, nothing of the old one is kept", async () => {
  const found = await agentWith({ WAYLAND_DISPLAY: "gone", SWAYSOCK: "old" }, ["WAYLAND_DISPLAY=wayland-1"]).found;
  expect([found.WAYLAND_DISPLAY, found.SWAYSOCK]).toEqual(["wayland-1", undefined]);
});

test("a display that the manager remembers from before a logout is not used", async () => {
  expect((await agentWith({}, ["WAYLAND_DISPLAY=gone"]).found).WAYLAND_DISPLAY).toBeUndefined();
});
