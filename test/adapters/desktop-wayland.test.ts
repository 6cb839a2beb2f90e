import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import dbus from "@homebridge/dbus-native";
import { describe, expect, it, onTestFinished } from "vitest";
import { words } from "../../adapters/desktop/common/display-socket.js";
import { captureThroughPortal, notPermitted } from "../../adapters/desktop/linux/portal.js";
import { screenProblems } from "../../domain/screen/problems.js";
import { NO_SWAY, standIns, startSway, windowsOf } from "../support/desktops.js";
import { put, scratch } from "../support/machine.js";
import { asPng, look, paint } from "../support/pictures.js";
import { NO_BUS, startBus, startPortal } from "../support/portal.js";
import { realHost } from "../support/real-host.js";

const scopes = { screen: "on", control: "on" };
const PICTURE = asPng(paint(40, 30, () => [1, 2, 3]));

/** A compositor that offers nothing: it only answers `sync`. It has an X display too, as GNOME does. */
async function closedCompositor() {
  const path = join(scratch(), "wayland-0");
  const server = createServer((socket) =>
    socket
      .on("error", () => undefined)
      .on("data", (bytes) => {
        for (let at = 0; at < bytes.length; at += 12)
          if (bytes.readUInt16LE(at + 4) === 0) socket.write(words(bytes.readUInt32LE(at + 8), 12 << 16, 0));
      }),
  );
  await once(server.listen(path), "listening");
  onTestFinished(() => server.close());
  return { WAYLAND_DISPLAY: path, DISPLAY: "unused" };
}

describe.skipIf(NO_SWAY)("sway", () => {
  async function setUp(options, env = {}) {
    const sway = await startSway();
    const host = realHost({ scopes, env: { ...sway.env, ...env } });
    const typed = await sway.terminal("term", options);
    await expect.poll(() => windowsOf(host)).toHaveProperty("term");
    return { host, typed, act: (action, args) => host.call("computer", { action, screenshot: false, ...args }) };
  }

  it("sends each button, the wheel and a drag to the app", async () => {
    const { act, typed } = await setUp({ mouse: true });
    for (const action of ["left_click", "middle_click", "right_click"]) await act(action, { coordinate: [4, 4] });
    for (const direction of ["up", "down"]) await act("scroll", { direction, amount: 1 });
    await act("left_click_drag", { coordinate: [4, 4], to: [600, 4] });
    await expect
      .poll(() => typed().replaceAll("\x1b[<", " "))
      .toMatch(/^ 0;1;1M 0;1;1m 1;1;1M 1;1;1m 2;1;1M 2;1;1m( 64;1;1M)+( 65;1;1M)+ 0;1;1M 0;\d\d+;1m$/);
  });

  it("presses chords, and types in any locale without a command line seeing the text", async () => {
    const record = join(scratch(), "argv");
    const { act, typed } = await setUp(
      {},
      { LC_ALL: "C", PATH: `${standIns({ wtype: `echo "$@" >> ${record}; exec wtype "$@"` })}:${process.env.PATH}` },
    );
    for (const text of ["ctrl+c", "Up", "ctrl+shift+Right", "F5", "A", "?", "shift", "é"]) await act("key", { text });
    await act("type", { text: "sécret" });
    await expect.poll(typed).toBe("\x03\x1b[A\x1b[1;6C\x1b[15~A?ésécret");
    expect(readFileSync(record, "utf8")).not.toContain("cret");
  });
});

describe("a compositor that allows no input", () => {
  it("is said to, and neither wtype nor the X display is tried", async () => {
    const host = realHost({
      scopes,
      env: { ...(await closedCompositor()), PATH: standIns({ wtype: "true", import: "true" }) },
    });
    expect((await host.call("computer", { action: "type", text: "a" })).text).toMatch(
      /no virtual keyboard.*X11 session/,
    );
    expect((await host.call("list_windows")).text).toMatch(/only sway and Hyprland/);
    expect((await host.call("screenshot")).text).toMatch(
      /grim is not installed.*no session bus.*xdg-desktop-portal-gnome/,
    );
    expect((await screenProblems(host.ports)).input.map(({ cause }) => cause).join()).toMatch(
      /virtual pointer.*virtual keyboard.*windows.*wl-copy/,
    );
  });

  it("is captured by a stand-in for spectacle when grim fails, in a private folder that is then removed", async () => {
    const folder = scratch();
    put(join(folder, "picture"), PICTURE);
    const spectacle = `[ "$1 $2 $3 $4" = "--background --nonotify --fullscreen --output" ] && cp ${folder}/picture "$5" && stat -c %a "\${5%/*}" > ${folder}/mode`;
    const host = realHost({
      scopes,
      env: { ...(await closedCompositor()), PATH: standIns({ grim: "echo not a picture", spectacle }) },
    });
    expect(look(await host.call("screenshot")).at(0, 0)).toEqual([1, 2, 3]);
    expect([
      readFileSync(join(folder, "mode"), "utf8"),
      readdirSync(host.stateDir).filter((name) => name.startsWith("capture")),
    ]).toEqual(["700\n", []]);
  });
});

it("lists and focuses windows through a stand-in for hyprctl", async () => {
  const folder = scratch();
  const client = (address, id) => ({
    address,
    class: "kitty",
    title: "~",
    at: [-5, 6],
    size: [70, 80],
    mapped: true,
    hidden: false,
    workspace: { id },
  });
  const answers = {
    monitors: [{ activeWorkspace: { id: 1 } }],
    activewindow: {},
    clients: [client("0x55d0c0ffee10", 1), client("0x2", 2)],
  };
  for (const [name, answer] of Object.entries(answers)) put(join(folder, name), JSON.stringify(answer));
  const PATH = standIns({ hyprctl: `if [ "$1" = -j ]; then cat ${folder}/$2; else echo "$@" > ${folder}/told; fi` });
  const desktop = await realHost({
    env: { ...(await closedCompositor()), HYPRLAND_INSTANCE_SIGNATURE: "x", PATH },
  }).ports.desktop();
  expect(await desktop.windows()).toMatchObject([
    { id: "0x55d0c0ffee10", app: "kitty", bounds: { x: -5, y: 6, width: 70, height: 80 }, shown: true, focused: false },
    { shown: false },
  ]);
  await desktop.focus(undefined, "0x55d0c0ffee10");
  expect(readFileSync(join(folder, "told"), "utf8")).toBe("dispatch focuswindow address:0x55d0c0ffee10\n");
});

describe.skipIf(NO_BUS)("the desktop portal", () => {
  const { signal } = new AbortController();

  it("may decline, keep silent, or be given up on", async () => {
    const portal = await startPortal(PICTURE);
    portal.response = 1;
    await expect(captureThroughPortal(portal.env, signal)).rejects.toThrow(/cancelled on the desktop/);
    portal.response = undefined;
    await expect(captureThroughPortal(portal.env, signal, 200)).rejects.toThrow(/waiting for the owner/);
    const stop = new AbortController();
    const waiting = captureThroughPortal(portal.env, stop.signal);
    stop.abort(new Error("paused"));
    await expect(waiting).rejects.toThrow("paused");
  });

  it("may be unable to ask, and then the answer has the command that allows it", async () => {
    const portal = await startPortal(PICTURE);
    portal.response = 2;
    const env = { ...portal.env, ...(await closedCompositor()), PATH: standIns({}) };
    const { text } = await realHost({ scopes: { screen: "on" }, env }).call("screenshot");
    expect(text).toMatch(/may not have asked the owner.*has the focus.*busctl --user call .* SetPermission .* yes$/);
    expect(text).not.toMatch(/declined|install/);
  });

  it.each([
    ["intentic-host.service", ""],
    ["app-org.gnome.Terminal.slice/vte-spawn-1f.scope", ""],
    ["app-gnome-intentic\\x2dhost-2041.scope", "intentic-host"],
    ["app-intentic\\x2dhost@autostart.service", "intentic-host"],
    ["app-org.gnome.Ptyxis-77.scope", "org.gnome.Ptyxis"],
  ])("knows a program in %s as '%s'", (unit, app) => {
    expect(notPermitted(`0::/user.slice/user@1000.service/app.slice/${unit}\n`).message).toContain(` '${app}' 1 yes`);
  });

  it("may be absent, and so may the bus", async () => {
    await expect(captureThroughPortal(await startBus(), signal)).rejects.toThrow(
      /offers no screenshots.*ServiceUnknown/,
    );
    await expect(captureThroughPortal({ XDG_RUNTIME_DIR: scratch() }, signal)).rejects.toThrow(/can't be reached/);
  });

  it("satisfies the doctor without being asked for a picture", async () => {
    const portal = await startPortal(PICTURE);
    const captureProblems = async (env) =>
      (
        await screenProblems(
          realHost({ env: { ...env, ...(await closedCompositor()), PATH: standIns({ grim: "true" }) } }).ports,
        )
      ).capture;
    expect([await captureProblems(portal.env), portal.requests]).toEqual([[], 0]);
    expect(await captureProblems(await startBus())).toMatchObject([
      { cause: expect.stringContaining("does not work with grim") },
    ]);
  });

  it("is a problem to the doctor once it has stored a refusal", async () => {
    const { env } = await startPortal(PICTURE);
    const name = "org.freedesktop.impl.portal.PermissionStore";
    const bus = dbus.createClient({ busAddress: env.DBUS_SESSION_BUS_ADDRESS });
    bus.connection.on("error", () => undefined);
    onTestFinished(() => bus.connection.stream.destroy());
    const stored = { "screenshot screenshot": ["yes"] };
    bus.exportInterface(
      { GetPermission: (table, id) => stored[`${table} ${id}`] },
      "/org/freedesktop/impl/portal/PermissionStore",
      { name, methods: { GetPermission: ["sss", "as"] }, properties: {}, signals: {} },
    );
    await new Promise((resolve) => bus.requestName(name, 0, resolve));
    const { ports } = realHost({ env: { ...env, ...(await closedCompositor()), PATH: standIns({}) } });
    expect((await screenProblems(ports)).capture).toEqual([]);
    stored["screenshot screenshot"] = ["no"];
    expect((await screenProblems(ports)).capture).toEqual([
      { cause: expect.stringContaining("will not ask again"), fix: expect.stringMatching(/SetPermission .* yes$/) },
    ]);
  });
});
