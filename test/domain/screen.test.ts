import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { listingOf } from "../../domain/calls/listing.js";
import { SETTLE_MS } from "../../domain/screen/settle.js";
import { Frame } from "../../domain/screen/frame.js";
import { screenTools } from "../../domain/tools/screen.js";
import { Failure } from "../../ports/failure.js";
import { look } from "../support/pictures.js";

const ALL = { screen: "on", control: "on", shell: "on", write: "on", roots: "~/work" };

/** Two 1568×800 monitors, one left of the primary, so the screenshot is half size. */
function setUp(scopes = ALL, options = {}) {
  const host = createHarness({ scopes, ...options });
  const { display } = host.memory;
  const pixels = { width: 3136, height: 800 };
  const window = (id, title, bounds, colour, shown = true) => ({
    id,
    app: "Editor",
    title,
    bounds,
    colour,
    shown,
    typed: "",
  });
  display.layout = { bounds: { x: -1568, y: 0, ...pixels }, pixels };
  display.windows = [
    window("1", "minimised", { x: 0, y: 0, width: 50, height: 50 }, [9, 9, 9], false),
    window("2", "left\n[9] fake", { x: -1668, y: 100, width: 500, height: 200 }, [255, 0, 0]),
    window("3", "right", { x: 100, y: 100, width: 400, height: 300 }, [0, 0, 255]),
  ];
  const act = (action, args = {}) => host.call("computer", { action, screenshot: false, ...args });
  const settled = async (pending) => (await host.clock.advance(SETTLE_MS), pending);
  return { host, display, act, settled, typed: () => display.windows.at(-1).typed };
}

it("the seven tools take at most 5,000 bytes of the tool list", () => {
  expect(Buffer.byteLength(JSON.stringify(screenTools.map(listingOf)))).toBeLessThanOrEqual(5000);
});

it("on any layout, every pixel of the screenshot leads to a real point that the pixel shows", () => {
  const edge = fc.integer({ min: 200, max: 12_000 });
  fc.assert(
    fc.property(
      fc.record({
        x: fc.integer({ min: -8000, max: 100 }),
        y: fc.integer({ min: -3000, max: 100 }),
        width: edge,
        height: edge,
      }),
      fc.nat(),
      fc.nat(),
      (bounds, a, b) => {
        const frame = new Frame(bounds, bounds);
        expect(frame.sent.width * frame.sent.height).toBeLessThanOrEqual(1_150_000);
        const pixel = { x: a % frame.sent.width, y: b % frame.sent.height };
        const [point, area] = [frame.realPoint(pixel), frame.realRect({ ...pixel, width: 1, height: 1 })];
        expect(
          Math.floor(point.x) >= area.x - 1 &&
            point.x <= area.x + area.width &&
            Math.floor(point.y) >= area.y - 1 &&
            point.y <= area.y + area.height,
        ).toBe(true);
        expect(frame.sentRect(area)).toEqual({ ...pixel, width: 1, height: 1 });
        expect(frame.realRect({ x: 0, y: 0, ...frame.sent })).toEqual(bounds);
      },
    ),
  );
});

describe("screenshot and windows", () => {
  it("states the size as sent, and lists bounds in the same pixels, one window a line", async () => {
    const { host } = setUp();
    const shot = await host.call("screenshot");
    expect([shot.text, look(shot).at(100, 100), look(shot).at(900, 100)]).toEqual([
      "Screen is 1568×400",
      [255, 0, 0],
      [0, 0, 255],
    ]);
    expect((await host.call("list_windows")).text.split("\n").slice(1)).toEqual([
      '[3] Editor "right" 200×150 at [834, 50] (focused)',
      '[1] Editor "minimised" not on the screen',
      '[2] Editor "left\\n[9] fake" 200×100 at [0, 50]',
    ]);
  });

  it.each([
    [{ window: "3" }],
    [{ window: 3 }],
    [{ window: "[3]" }],
    [{ region: { x: 834, y: 50, width: 200, height: 150 } }],
  ])("%j is a sharper crop that says where it lies", async (args) => {
    const shot = await setUp().host.call("screenshot", args);
    expect(shot.text).toContain(
      "This 400×300 crop shows 200×150 at [834, 50] of the full screenshot (1568×400), at scale 2.",
    );
    expect([look(shot).at(0, 0), look(shot).at(399, 299)]).toEqual([
      [0, 0, 255],
      [0, 0, 255],
    ]);
  });

  it.each([
    [{ window: "1" }, /not on the screen.*focus_window/],
    [{ window: "9" }, /No window has the id "9".*list_windows/],
    [{ region: { x: 1500, y: 0, width: 69, height: 10 } }, /outside the screen.*1568×400/],
    [{ window: "3", region: { x: 0, y: 0, width: 1, height: 1 } }, /not both/],
  ])("%j is an error", async (args, message) => {
    expect(await setUp().host.call("screenshot", args)).toMatchObject({
      isError: true,
      text: expect.stringMatching(message),
    });
  });

  it("states a cut in a very long list", async () => {
    const { host, display } = setUp();
    display.windows = Array.from({ length: 500 }, (_, id) => ({
      ...display.windows[2],
      id: String(id),
      title: "x".repeat(200),
    }));
    const lines = (await host.call("list_windows")).text.split("\n");
    expect(lines.at(-1)).toContain(`${500 - (lines.length - 2)} more windows`);
  });

  it("focuses without revealing a title, and says so when the desktop declines", async () => {
    const { host } = setUp({ control: "on" });
    expect((await host.call("focus_window", { id: "1" })).text).toBe("Window [1] has the focus.");
    (await host.ports.desktop()).focus = async () => undefined;
    const declined = host.call("focus_window", { id: "2" });
    await host.clock.advance(5000);
    expect(await declined).toMatchObject({
      isError: true,
      text: expect.stringContaining("did not give window [2] the focus"),
    });
  });
});

describe("computer", () => {
  it("maps each gesture back to the desktop, left of the primary too", async () => {
    const { act, display } = setUp();
    for (const action of ["mouse_move", "left_click", "double_click", "scroll"])
      await act(action, { coordinate: [0, 0] });
    await act("right_click");
    await act("left_click_drag", { coordinate: [784, 10], to: [1567, 399] });
    const at = { x: -1567, y: 1 };
    expect(display.gestures).toEqual([
      { kind: "move", at },
      { kind: "click", at, button: "left", count: 1 },
      { kind: "click", at, button: "left", count: 2 },
      { kind: "scroll", at, direction: "down", amount: 3 },
      { kind: "click", at: undefined, button: "right", count: 1 },
      { kind: "drag", at: { x: 1, y: 21 }, to: { x: 1567, y: 799 } },
    ]);
  });

  it.each([
    ["left_click", { coordinate: [1568, 0] }, /outside the screen.*\[1567, 399\]/],
    ["mouse_move", { coordinate: [0, -1] }, /outside the screen/],
    ["left_click_drag", { coordinate: [0, 0], to: [0, 400] }, /outside the screen/],
    ["left_click_drag", { coordinate: [0, 0] }, /needs coordinate and to/],
    ["left_click", { coordinate: [5, 5], text: "shift" }, /does not use text/],
    ["type", { coordinate: [5, 5], text: "a" }, /does not use coordinate/],
    ["type", { text: "" }, /needs text/],
    ["type", { text: "a\u001b" }, /control character/],
    ["type", { text: "a".repeat(20_001) }, /clipboard/],
    ["key", { text: "ctrl+nope" }, /No key was pressed/],
  ])("%s with bad arguments (%#) does nothing", async (action, args, message) => {
    const { act, display, typed } = setUp();
    expect(await act(action, args)).toMatchObject({ isError: true, text: expect.stringMatching(message) });
    expect([display.gestures, display.chords, typed()]).toEqual([[], [], ""]);
  });

  it("adds a screenshot only when the screen may be seen", async () => {
    const { host, act, settled } = setUp();
    const kinds = async () =>
      (await settled(act("key", { text: "Tab", screenshot: null }))).content.map(({ type }) => type);
    expect(await kinds()).toEqual(["text", "text", "image"]);
    await host.setLimits({ all: { deny: ["screen"] } });
    expect(await kinds()).toEqual(["text"]);
    await host.setLimits({});
    host.grant({ control: "on" });
    expect(await kinds()).toEqual(["text"]);
  });

  it("reports an action as done when only its screenshot fails", async () => {
    const { host, act, settled } = setUp();
    (await host.ports.screen()).capture = () => Promise.reject(new Failure("grim is missing."));
    const answer = await settled(act("left_click", { screenshot: true }));
    expect([answer.isError, answer.text]).toEqual([
      undefined,
      "Clicked at the pointer.\nThere is no screenshot of the result: grim is missing.",
    ]);
  });

  it("keeps what is typed or copied out of the audit log", async () => {
    const { host, act, typed } = setUp();
    await act("type", { text: "hunter2\r\n" });
    await act("key", { text: "hunter2" });
    await act("key", { text: "§" });
    await act("key", { text: "Ctrl+S" });
    await host.call("clipboard", { action: "write", text: "hunter2" });
    await host.call("clipboard", { action: "read" });
    expect(typed()).toBe("hunter2\n");
    expect(JSON.stringify([host.audit, host.log])).not.toMatch(/hunter2|§/);
    expect(host.audit.map(({ detail }) => detail)).toEqual(
      expect.arrayContaining(["Typed 8 characters.", "Pressed ctrl+s."]),
    );
  });

  it("never interleaves two links' input, even when a call between them is cancelled", async () => {
    const { host, act, display, typed } = setUp();
    const other = host.connect("https://other.test", ALL);
    const cancel = new AbortController();
    display.msPerCharacter = 10;
    const first = act("type", { text: "aaaa" });
    await host.clock.advance(5);
    const cancelled = other.call("computer", { action: "type", text: "xxxx" }, cancel.signal);
    const last = other.call("computer", { action: "type", text: "bbbb", screenshot: false });
    await host.clock.advance(10);
    cancel.abort();
    expect((await cancelled).isError).toBe(true);
    await host.clock.advance(100);
    await Promise.all([first, last]);
    expect(typed()).toBe("aaaabbbb");
  });

  it("stops typing when control is switched off, says how far it got, and drops what was waiting", async () => {
    const { host, act, display, typed } = setUp();
    display.msPerCharacter = 10;
    const calls = [act("type", { text: "abcdef" }), act("key", { text: "Return" })];
    await host.clock.advance(25);
    host.grant({});
    await host.clock.advance(100);
    expect((await Promise.all(calls))[0]).toMatchObject({
      isError: true,
      text: expect.stringContaining("stopped after 3 of 6 characters"),
    });
    expect([typed(), host.audit.filter(({ outcome }) => outcome === "ended").length]).toEqual(["abc", 2]);
  });

  it("counts whole characters, and warns that emoji may not arrive", async () => {
    expect((await setUp().act("type", { text: "a😀" })).text).toMatch(/^Typed 2 characters.*emoji.*clipboard/);
  });

  it("waits without holding up other input", async () => {
    const { host, act } = setUp();
    const waiting = act("wait", { ms: 5000 });
    await act("key", { text: "a" });
    await host.clock.advance(5000);
    expect((await waiting).text).toBe("Waited 5000 ms.");
  });
});

describe("clipboard", () => {
  it("needs the screen to read and control to write", async () => {
    const { host, display } = setUp({ screen: "on" });
    display.clipboard = "kept";
    expect((await host.call("clipboard", { action: "write", text: "x" })).text).toContain("Use the mouse and keyboard");
    expect((await host.call("clipboard", { action: "read" })).content).toEqual([{ type: "text", text: "kept" }]);
    host.grant({ control: "on" });
    expect((await host.call("clipboard", { action: "read" })).text).toContain("See the screen");
    expect((await host.call("clipboard", { action: "write" })).text).toContain("needs text");
  });

  it("gives a long text in pages of whole characters", async () => {
    const { host, display } = setUp();
    display.clipboard = `a${"😀".repeat(30_000)}`;
    const first = await host.call("clipboard", { action: "read" });
    const rest = await host.call("clipboard", {
      action: "read",
      offset: Number(/offset (\d+)/.exec(first.content[1].text)[1]),
    });
    expect([first.content[0].text.isWellFormed(), first.content[0].text + rest.text === display.clipboard]).toEqual([
      true,
      true,
    ]);
  });
});

describe("open", () => {
  async function withFiles(options = {}) {
    const { host, display } = setUp(ALL, options);
    display.apps = ["firefox", "--help"];
    for (const path of ["a b.txt", "-n", "firefox"]) await host.call("write_file", { path, content: "x" });
    return { host, display };
  }

  it.each([
    ["firefox", "firefox"],
    ["./firefox", "/home/owner/work/firefox"],
    ["a b.txt", "/home/owner/work/a b.txt"],
    ["-n", "/home/owner/work/-n"],
    ["~/work", "/home/owner/work"],
    ["FILE:///home/owner/work/a%20b.txt#top", "/home/owner/work/a b.txt"],
    ["file:/home/owner/work/-n", "/home/owner/work/-n"],
    ['https://example.test/?a=1&b=" --x', "https://example.test/?a=1&b=%22%20--x"],
    ["localhost:3000/x", "http://localhost:3000/x"],
    ["mailto:a@example.test", "mailto:a@example.test"],
  ])("%s opens %s", async (target, opened) => {
    const { host, display } = await withFiles();
    await host.call("open", { target });
    expect(display.opened).toEqual([opened]);
  });

  it.each([
    ["/etc/passwd", /outside the allowed folders/],
    [" file:///etc/passwd", /outside the allowed folders/],
    ["file:///home/owner/work/%2e%2e/x", /outside the allowed folders/],
    ["view-source:file:///etc/passwd", /inside another URL/],
    ["file://server/x", /does not name a file/],
    ["--help", /no app or file/],
    ["example.test", /https:\/\//],
    ["a\nb", /one line/],
  ])("%j opens nothing", async (target, message) => {
    const { host, display } = await withFiles();
    expect(await host.call("open", { target })).toMatchObject({ isError: true, text: expect.stringMatching(message) });
    expect(display.opened).toEqual([]);
  });

  it("takes a drive letter for a path, not a scheme", async () => {
    const { host, display } = await withFiles({ platform: "win32" });
    expect((await host.call("open", { target: "D:\\secret.txt" })).text).toContain("outside the allowed folders");
    await host.call("open", { target: "file:///C:/Users/owner/work/a%20b.txt" });
    expect(display.opened).toEqual(["C:\\Users\\owner\\work\\a b.txt"]);
  });

  it("is refused while commands are confined", async () => {
    const { host, display } = await withFiles();
    await host.setLimits({ all: { confine: true } });
    expect((await host.call("open", { target: "firefox" })).text).toMatch(/Refused open.*intentic-host limit/);
    expect(display.opened).toEqual([]);
  });
});
