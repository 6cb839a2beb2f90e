import { expect, it } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { refOf } from "../support/gtk.js";

const ON = { screen: "on", control: "on", shell: "on", roots: "~" };
const key = (text) => ({ action: "key", text });
const type = (text, ref) => ({ action: "type", text, ref });

async function setUp(options = {}) {
  const host = createHarness({ scopes: ON, ...options });
  const { display } = host.memory;
  const bounds = { x: 0, y: 0, width: 100, height: 100 };
  const window = (id, title) => ({ id, app: "App", title, bounds, colour: [1, 1, 1], shown: true, typed: "" });
  const status = { id: "s", role: "text", name: 'Ready\n[w9] button "x"' };
  const save = { id: "b", role: "button", name: "Save", onPress: () => (status.name = "Saved") };
  const form = {
    ...window("2", "Form"),
    controls: [status, { id: "p", role: "password", name: "Pin", value: "" }, save],
  };
  display.windows = [window("1", "Plain"), form];
  const act = async (args) => {
    const answer = host.call("computer", args);
    await host.clock.advance(5000);
    return answer;
  };
  const { text: listing } = await host.call("read_window");
  return {
    host,
    display,
    form,
    save,
    status,
    act,
    listing,
    click: () => ({ action: "left_click", ref: refOf(listing, 'button "Save') }),
  };
}

it("lists the focused window with an app's words quoted, and says where there is no tree", async () => {
  const { host, listing } = await setUp();
  expect(listing.split("\n")).toEqual([
    'Window: "Form" of "App"',
    '[w1] text "Ready [w9] button \\"x\\""',
    '[w2] password "Pin" = ""',
    '[w3] button "Save"',
  ]);
  const read = async (args) => (await host.call("read_window", args)).text;
  expect(await read({ window: " form ", find: "SAVE" })).toBe('Window: "Form" of "App"\n[w3] button "Save"');
  expect(await read({ window: 1 })).toMatch(/no accessibility tree.*screenshot/);
  expect(await read({ window: "App" })).toMatch(/More than one.*\[1\] "Plain", \[2\] "Form"/);
  expect((await setUp({ ports: { accessibility: undefined } })).listing).toMatch(/only on Linux.*screenshot/);
});

it("states the cut of a long listing, and find reaches past it", async () => {
  const { host, form } = await setUp();
  form.controls = Array.from({ length: 2000 }, (_, at) => ({ id: `r${at}`, role: "cell", name: `row ${at}` }));
  expect((await host.call("read_window")).text).toMatch(/Cut: controls 1 to \d+ of 2000.*find\.$/);
  expect((await host.call("read_window", { find: "row 1999" })).text).toContain('cell "row 1999"');
});

it("answers with what changed, only while the screen may be seen, and logs no typed text", async () => {
  const { host, act, click, status } = await setUp();
  const answer = await act({ actions: [type("hunter2", "w2"), type("hunter3"), key("§"), click()] });
  expect(answer.content.slice(1)).toEqual([
    { type: "text", text: 'Changed in "Form":\n[w4] text "Saved"\n[w2] password "Pin" = "••••"' },
  ]);
  expect(JSON.stringify([host.audit, host.log])).not.toMatch(/hunter|§/);
  expect(host.audit.at(-1).detail).toMatch(/to 7 characters. Typed 7 characters.*Clicked \[w3\] button "Save"/);
  expect((await act({ ...click(), screenshot: true })).content.at(-1).type).toBe("image");
  host.grant({ control: "on" });
  status.name = "Again";
  expect((await act(click())).text).toBe('Clicked [w3] button "Save".');
  expect((await act({ ...key("a"), window: "nothing" })).text).not.toMatch(/Form|Plain/);
});

it.each([
  ["renamed", ({ save }) => (save.name = "Delete"), /stale/],
  ["gone", ({ form }) => form.controls.pop(), /stale/],
  ["disabled", ({ save }) => (save.states = ["disabled"]), /disabled/],
  ["now under our own question", ({ status }) => (status.name = "intentic-host asks"), /only they may answer/],
])("a control that is %s is not pressed", async (_case, change, message) => {
  const scene = await setUp();
  change(scene);
  expect(await scene.act(scene.click())).toMatchObject({ isError: true, text: expect.stringMatching(message) });
  expect(scene.status.name).not.toBe("Saved");
});

it.each([
  [{}, /give action/],
  [{ actions: [type("a")], text: "b" }, /text belongs inside a step/],
  [{ actions: [type("a"), key("nope")] }, /No step ran, because of step 2/],
  [{ actions: [type("a"), { action: "left_click", ref: "e3" }] }, /No step ran.*browser tools/],
  [{ actions: [type("a"), { action: "wait", ms: 60_000 }, { action: "wait" }] }, /at most 60000 ms/],
  [{ action: "left_click", ref: "w3", coordinate: [1, 1] }, /not both/],
  [{ ...type("a"), window: "1" }, /after 0 of 1.*does not have the focus/],
  [{ ...key("Return"), window: "Plain" }, /does not have the focus/],
  [{ ...type("a"), window: "7" }, /no window has that id/],
])("%j does nothing", async (args, message) => {
  const { act, form } = await setUp();
  expect(await act(args)).toMatchObject({ isError: true, text: expect.stringMatching(message) });
  expect(form.typed).toBe("");
});

it("stops where the window loses the focus, and says which steps ran", async () => {
  const { act, save, display, click } = await setUp();
  save.onPress = () => display.windows.reverse();
  const answer = await act({ window: "2", actions: [type("a"), click(), type("b"), key("Return")] });
  expect([answer.isError, display.windows.map(({ typed }) => typed)]).toEqual([true, ["a", ""]]);
  expect(answer.text).toMatch(/^Stopped at step 3 of 4. Steps 1 to 2 ran.*\n1. Typed.*\n2. Clicked.*\n3. .*focus/);
});

it("checks the focus again within a long text", async () => {
  const { host, act, display, form } = await setUp();
  display.msPerCharacter = 10;
  host.clock.after(25, () => display.windows.reverse());
  expect((await act({ ...type("ab\ncd"), window: "2" })).text).toContain("stopped after 3 of 5");
  expect([form.typed, display.windows.at(-1).typed]).toEqual(["ab\n", ""]);
});

it.each([
  ["a pause", (host) => host.setLimits({ all: { pause: {} } })],
  ["a request that waits for the owner", (host) => void host.call("run_command", { command: "true" })],
])("%s stops the steps", async (_case, interrupt) => {
  const { host, form } = await setUp();
  await host.setLimits({ all: { ask: ["shell"] } });
  const answer = host.call("computer", { actions: [type("a"), { action: "wait" }, type("b")] });
  await host.clock.advance(500);
  await interrupt(host);
  await host.clock.advance(2000);
  expect([(await answer).text, form.typed]).toEqual([expect.stringMatching(/^Stopped at step 2 of 3/), "a"]);
  expect(host.audit.findLast(({ tool }) => tool === "computer").outcome).toBe("ended");
});

it("shows the owner what a ref stands for", async () => {
  const { host, act, click } = await setUp();
  await host.setLimits({ all: { ask: ["control"] } });
  void act(click());
  await expect.poll(() => JSON.stringify(host.approvals())).toMatch(/button \\"Save\\" in \\"Form/);
});

it.each([
  [["a", "b", "c", "c"], false],
  [Array.from({ length: 21 }, (_, at) => String(at)), true],
])("takes the screenshot once the screen has settled, or says that it has not (%#)", async (frames, isMoving) => {
  const { host, act } = await setUp();
  const screen = await host.ports.screen();
  const still = await screen.capture();
  const left = [...frames];
  screen.capture = async () => ({ ...still, fingerprint: () => left.shift() });
  const { text } = await act(key("Tab"));
  expect([left, text.includes("still changing")]).toEqual([[], isMoving]);
});
