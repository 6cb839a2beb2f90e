import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { playGesture } from "../../adapters/desktop/common/input.js";
import { withX11 } from "../../adapters/desktop/x11/connection.js";
import { fakeInput } from "../../adapters/desktop/x11/pointer.js";
import { screenProblems } from "../../domain/screen/problems.js";
import { NO_X11, standIns, startX11, windowsOf } from "../support/desktops.js";
import { lacks, put, scratch } from "../support/machine.js";
import { look } from "../support/pictures.js";
import { realHost } from "../support/real-host.js";

const scopes = { screen: "on", control: "on", shell: "on" };

async function setUp(env = {}, options = {}) {
  const x11 = await startX11(options);
  const host = realHost({ scopes, env: { ...x11.env, ...env } });
  const act = async (action, args) =>
    expect((await host.call("computer", { action, screenshot: false, ...args })).isError).toBeUndefined();
  const focused = (title) => expect.poll(async () => (await windowsOf(host))[title]?.focused).toBe(true);
  const terminal = async (title, look = {}) => {
    const typed = await x11.terminal(title, look);
    await focused(title);
    return typed;
  };
  return { x11, host, act, focused, terminal };
}

it.each(["a stop", "a failure"])("a drag lets go of the button after %s", async (cause) => {
  const stop = new AbortController();
  const events = [];
  const device = {
    button: async (_button, down) => events.push(down ? "down" : "up"),
    async move() {
      if (events.push("move") < 3) return;
      if (cause === "a failure") throw new Error("gone");
      stop.abort();
    },
  };
  await expect(
    playGesture(device, { kind: "drag", at: { x: 0, y: 0 }, to: { x: 9, y: 9 } }, stop.signal),
  ).rejects.toThrow();
  expect(events).toEqual(["move", "down", "move", "up"]);
});

describe.skipIf(NO_X11)("X11", () => {
  it("sends each button, the wheel and a drag to the exact pixel", async () => {
    const { x11, act, focused } = await setUp();
    let seen = "";
    x11
      .start("xev", ["-geometry", "600x400+0+0", "-event", "button"], { stdio: ["ignore", "pipe", "ignore"] })
      .stdout.on("data", (chunk) => (seen += chunk));
    await focused("Event Tester");
    for (const action of ["right_click", "middle_click", "double_click"]) await act(action, { coordinate: [201, 202] });
    for (const direction of ["up", "down", "left", "right"]) await act("scroll", { direction, amount: 1 });
    await act("left_click_drag", { coordinate: [100, 150], to: [300, 250] });
    const events = () =>
      [...seen.matchAll(/Button(Press|Release).*?root:\((.*?)\).*?button (\d)/gs)].map(
        ([, kind, at, button]) => `${kind} ${button} ${at}`,
      );
    await expect
      .poll(events)
      .toEqual([
        ...[3, 2, 1, 1, 4, 5, 6, 7].flatMap((button) => [`Press ${button} 201,202`, `Release ${button} 201,202`]),
        "Press 1 100,150",
        "Release 1 300,250",
      ]);
  });

  it("presses chords", async () => {
    const { act, terminal } = await setUp();
    const typed = await terminal("keys");
    for (const text of ["ctrl+c", "Up", "ctrl+shift+Right", "F5", "A", "?", "shift", "Escape", "é"])
      await act("key", { text });
    await expect.poll(typed).toBe("\x03\x1b[A\x1b[1;6C\x1b[15~A?\x1bé");
  });

  it("types the same under Caps Lock and a second layout, and leaves both and the keymap as they were", async () => {
    const { x11, host, act, terminal } = await setUp();
    const typed = await terminal("keys");
    // xdotool would switch the layout back around each key.
    const strike = (...codes) =>
      withX11({ env: x11.env, deps: host }, async (server) => {
        const fake = await fakeInput(server);
        await server.tell(...codes.flatMap((code) => [fake("keyDown", code), fake("keyUp", code)]));
      });
    const [shift, menu, letter] = [50, 135, 38];
    await strike(shift);
    x11.run("setxkbmap", "-layout", "fr,ru", "-option", "grp:menu_toggle");
    const symbols = () => x11.run("xkbcomp", x11.env.DISPLAY, "-").match(/\[ +\w.*\]/g);
    const before = symbols();
    await act("key", { text: "Caps_Lock" });
    await strike(menu, letter);
    await act("type", { text: "Quiz 1@^ж" });
    await strike(letter);
    await expect.poll(typed).toBe("ФQuiz 1@^жФ");
    expect(symbols()).toEqual(before);
  });

  it("brings back a minimised window, and one on another workspace", async () => {
    const { x11, host, terminal } = await setUp();
    await terminal("away");
    const { id } = (await windowsOf(host)).away;
    for (const hide of [
      ["windowminimize", id],
      ["set_desktop_for_window", id, "2"],
    ]) {
      x11.run("xdotool", ...hide);
      await expect.poll(async () => (await host.call("list_windows")).text).toMatch(/not on the screen$/);
      expect((await host.call("focus_window", { id })).text).toContain("has the focus");
    }
  });

  it("lists, focuses and types without a window manager", async () => {
    const { x11, host, act } = await setUp({}, { manager: false });
    const typed = await x11.terminal("bare");
    await expect.poll(() => windowsOf(host)).toHaveProperty("bare");
    await host.call("focus_window", { id: (await windowsOf(host)).bare.id });
    await act("type", { text: "hello" });
    await expect.poll(typed).toBe("hello");
  });

  it("falls back to scrot, and leaves no capture behind", async () => {
    const { host, terminal } = await setUp({
      PATH: standIns({ import: "echo broken >&2; exit 1", scrot: 'exec scrot "$@"' }),
    });
    await terminal("green", { colour: "00ff00" });
    await expect.poll(async () => look(await host.call("screenshot")).at(100, 100)).toEqual([0, 255, 0]);
    expect(readdirSync(host.stateDir).filter((name) => name.startsWith("capture"))).toEqual([]);
  });

  it("names each missing program with its package, to the model and to the doctor", async () => {
    const { host } = await setUp({ PATH: standIns({}) });
    expect((await host.call("screenshot")).text).toMatch(
      /import is not installed.*scrot is not installed.*imagemagick or scrot/,
    );
    expect(await screenProblems(host.ports)).toMatchObject({
      capture: [{ fix: expect.stringContaining("imagemagick") }],
      input: [{ fix: expect.stringContaining("package xclip") }, { fix: expect.stringContaining("package xdg-utils") }],
    });
  });

  it("says when the display turns it away, or is stuck", async () => {
    const { x11, host } = await setUp(
      { XAUTHORITY: put(join(scratch(), "damaged"), "\x01\x00\x7fjunk") },
      { manager: false },
    );
    expect((await host.call("screenshot")).text).toMatch(/does not let the agent in \(Authorization required/);
    x11.server.kill("SIGSTOP");
    const stuck = await host.call("list_windows");
    x11.server.kill("SIGCONT");
    expect(stuck.text).toContain("did not answer within 10 s");
  });

  it.skipIf(lacks("gio"))(
    "opens files and URLs as one argument, and apps by their menu name; a failure is one",
    async () => {
      const record = join(scratch(), "opened");
      const bin = standIns({
        "xdg-open": `printf '[%s]' "$@" >> ${record}; [ "$1" != nothing:here ]`,
        crashes: "exit 3",
        sums: `printf '[sums]' >> ${record}`,
      });
      const { host } = await setUp({ PATH: `${bin}:${process.env.PATH}` }, { manager: false });
      put(
        join(host.home, ".local/share/applications/org.example.Sums.desktop"),
        "[Desktop Entry]\nType=Application\nName=Big Calculator\nExec=sums\n",
      );
      const file = put(join(host.folder, "-a $(b).txt"), "");
      for (const target of ["-a $(b).txt", "https://example.test/?a&b", "big calculator"])
        expect((await host.call("open", { target })).isError).toBeUndefined();
      await expect.poll(() => readFileSync(record, "utf8")).toBe(`[${file}][https://example.test/?a&b][sums]`);
      expect(await host.call("open", { target: "nothing:here" })).toMatchObject({
        isError: true,
        text: expect.stringContaining("No app may be set up"),
      });
      expect(await host.call("open", { target: "crashes" })).toMatchObject({
        isError: true,
        text: expect.stringContaining("exit code 3"),
      });
    },
  );
});
