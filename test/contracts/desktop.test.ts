import { describe, expect, it } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { MINT } from "../../ports/mint.js";
import { Permit } from "../../ports/permit.js";
import { NO_SWAY, NO_X11, startSway, startX11 } from "../support/desktops.js";
import { look } from "../support/pictures.js";
import { realHost } from "../support/real-host.js";

const permit = new Permit(MINT, "link");
const { signal } = new AbortController();

function inMemory() {
  const {
    ports,
    memory: { display },
  } = createHarness();
  async function terminal(title, { colour }) {
    const bounds = { x: display.windows.length * 300, y: 20, width: 280, height: 200 };
    const window = {
      id: String(bounds.x),
      app: "terminal",
      title,
      bounds,
      shown: true,
      colour: [...Buffer.from(colour, "hex")],
      typed: "",
    };
    display.windows.push(window);
    return () => window.typed;
  }
  return { ports, terminal };
}

const real = (start) => async () => {
  const { env, terminal } = await start();
  return { ports: realHost({ env }).ports, terminal };
};

describe.each([
  ["in memory", false, inMemory],
  ["X11 with a window manager", NO_X11, real(startX11)],
  ["sway", NO_SWAY, real(startSway)],
])("ScreenPort and DesktopPort: %s", (_name, skip, start) => {
  async function setUp() {
    const { ports, terminal } = await start();
    const [screen, desktop] = [await ports.screen(), await ports.desktop()];
    const find = async (title) => (await desktop.windows(permit)).find((window) => window.title === title);
    const typed = {};
    for (const [title, colour, place] of [
      ["rot €", "ff0000", "+40+60"],
      ["blue", "0000ff", "+600+300"],
    ]) {
      typed[title] = await terminal(title, { colour, place });
      await expect.poll(() => find(title)).toMatchObject({ focused: true, shown: true });
    }
    const middleOf = async (title) => {
      const { x, y, width, height } = (await find(title)).bounds;
      return { x: Math.floor(x + width / 2), y: Math.floor(y + height / 2) };
    };
    return { screen, desktop, find, typed, middleOf };
  }

  it.skipIf(skip)("captures each window where it is listed, at the layout's size, and cuts parts", async () => {
    const { screen, desktop, middleOf } = await setUp();
    const colours = async () => {
      const picture = look((await (await screen.capture(permit, signal)).render()).bytes);
      return [await middleOf("rot €"), await middleOf("blue")].map(({ x, y }) => picture.at(x, y));
    };
    await expect.poll(colours).toEqual([
      [255, 0, 0],
      [0, 0, 255],
    ]);
    const capture = await screen.capture(permit, signal);
    expect(capture).toMatchObject((await desktop.layout(permit)).pixels);
    const part = look((await capture.render({ ...(await middleOf("blue")), width: 30, height: 20 })).bytes);
    expect([part.width, part.height, part.at(29, 19)]).toEqual([30, 20, [0, 0, 255]]);
    expect([await screen.problems(), await desktop.problems()]).toEqual([[], []]);
  });

  it.skipIf(skip)("moves the focus by id and by click, and keys follow it", async () => {
    const { desktop, find, typed, middleOf } = await setUp();
    await desktop.focus(permit, (await find("rot €")).id);
    await expect.poll(() => find("rot €")).toMatchObject({ focused: true });
    await desktop.type(permit, "first", signal);
    await desktop.point(permit, { kind: "click", at: await middleOf("blue"), button: "left", count: 1 }, signal);
    await expect.poll(() => find("blue")).toMatchObject({ focused: true });
    await desktop.press(permit, { modifiers: [], key: "Return" }, signal);
    await expect.poll(() => [typed["rot €"](), typed.blue()]).toEqual(["first", "\n"]);
  });

  it.skipIf(skip)("types any Unicode, and nothing once the signal has fired", async () => {
    const { desktop, typed } = await setUp();
    const ascii = String.fromCharCode(...Array.from({ length: 95 }, (_, index) => 32 + index));
    const text = `--help ${ascii}\n\tÉéÀßñ €“” Привет Ωμέγα 日本語のテキストを入力する 😀👍🏽 aaa`;
    expect(await desktop.type(permit, "never", AbortSignal.abort())).toBe(0);
    await expect(desktop.press(permit, { modifiers: [], key: "Return" }, AbortSignal.abort())).rejects.toThrow();
    expect(await desktop.type(permit, text, signal)).toBe(Array.from(text).length);
    await expect.poll(typed.blue).toBe(text);
  });

  it.skipIf(skip)("has a clipboard that starts empty and keeps any text exactly", async () => {
    const { ports } = await start();
    const desktop = await ports.desktop();
    expect(await desktop.readClipboard(permit)).toBe("");
    for (const text of ["--version", "two\r\nlines €😀\n\n", "long ".repeat(300_000), ""]) {
      await desktop.writeClipboard(permit, text);
      expect((await desktop.readClipboard(permit)) === text).toBe(true);
    }
  });

  it.skipIf(skip)("says when no app has a name", async () => {
    expect(await (await (await start()).ports.desktop()).openApp(permit, "no-such-app")).toBe(false);
  });
});
