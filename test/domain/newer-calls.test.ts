import { describe, expect, it } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { SETTLE_MS } from "../../domain/screen/settle.js";
import { FILE_HOSTS, memoryFiles } from "../support/files.js";
import { look } from "../support/pictures.js";

const NEWER = { destructive: "off" };
const revisionIn = (text) => /Revision (\w+)\.$/m.exec(text)[1];
const frameIn = ({ text }) => /frame "(.+?)"/.exec(text)[1];

it("the list names none of the newer spellings", async () => {
  const tools = await createHarness({ scopes: NEWER }).session.listTools();
  const names = tools.flatMap(({ name, inputSchema }) => [name, ...Object.keys(inputSchema.properties)]);
  expect(names.filter((name) => /^(?:device|frame|display|revision|(?:old|new)_string)$/.test(name))).toEqual([]);
});

describe.each(FILE_HOSTS)("revisions: %s", (_name, start) => {
  function setUp() {
    const host = start();
    host.grant({ ...NEWER, write: "on", roots: host.folder });
    const read = async (args = {}) =>
      revisionIn((await host.call("read_file", { path: "a", ...args })).content[1].text);
    return { ...host, read };
  }

  it.each([
    ["small", ""],
    ["large", "padding\n".repeat(10_000)],
  ])("stop a stale change to a %s file, and each change names the next", async (_size, rest) => {
    const { ok, error, put, text, read } = setUp();
    put("a", `one\n${rest}`);
    const stale = await read();
    expect([await read({ tail: 1 }), await read({ encoding: "base64" })]).toEqual([stale, stale]);
    put("a", `theirs\n${rest}`);
    for (const [tool, args] of [
      ["write_file", { content: "mine" }],
      ["write_file", { content: "mine", append: true }],
      ["edit_file", { old_string: "theirs", new_string: "mine" }],
    ])
      expect(await error(tool, { path: "a", ...args, revision: stale })).toMatch(/has changed since .* Read it again/);
    expect(text("a")).toBe(`theirs\n${rest}`);

    const edited = await ok("edit_file", {
      path: "a",
      old_string: "theirs",
      new_string: "ours",
      revision: await read(),
    });
    expect(text("a")).toBe(`ours\n${rest}`);
    const written = await ok("write_file", { path: "a", content: "last", revision: revisionIn(edited) });
    expect([text("a"), revisionIn(written)]).toEqual(["last", await read()]);
  });

  it("tell a small file by its content, and let one of two racing writes through", async () => {
    const { call, put, read } = setUp();
    put("a", "one");
    const revision = await read();
    put("a", "two");
    expect(await read()).not.toBe(revision);
    put("a", "one");
    const raced = await Promise.all(["x", "y"].map((content) => call("write_file", { path: "a", content, revision })));
    expect(raced.filter(({ isError }) => isError)).toHaveLength(1);
  });

  it("refuse a file that has gone, and what is no revision", async () => {
    const { error, put, remove, read, tree } = setUp();
    put("a", "one");
    const revision = await read();
    expect(await error("write_file", { path: "a", content: "x", revision: "7" })).toContain("is no revision");
    remove("a");
    expect(await error("write_file", { path: "a", content: "x", revision })).toContain("no longer exists");
    expect(tree()).toEqual({});
  });
});

describe("old_string and new_string", () => {
  it.each([
    [{ old_string: "b ", new_string: "" }, "a 1 1"],
    [{ old_string: 1, new_string: 2, replace_all: "true" }, "a b 2 2"],
    [{ old_string: "a", new_string: "null", edits: [] }, "null b 1 1"],
    [{ old_string: "", new_string: "", edits: [{ oldText: "a", newText: "c" }] }, "c b 1 1"],
  ])("%j is an edit", async (args, after) => {
    const { ok, put, text, audit } = memoryFiles();
    put("a", "a b 1 1");
    await ok("edit_file", { arguments: JSON.stringify({ path: "a", ...args }) });
    expect([text("a"), Object.keys(audit.at(-1).args)]).toEqual([after, ["path", "edits"]]);
  });

  it.each([
    [{ old_string: "s3cret", new_string: "b", edits: [{ oldText: "s3cret", newText: "c" }] }, "not both"],
    [{ replace_all: true, edits: [{ oldText: "s3cret", newText: "c" }] }, "not both"],
    [{ old_string: "s3cret" }, "go together"],
    [{ new_string: "s3cret" }, "go together"],
    [{ old_string: "", new_string: "s3cret" }, "empty"],
  ])("%j is refused, and its text stays off the record", async (args, why) => {
    const { error, put, text, audit } = memoryFiles();
    put("a", "s3cret");
    expect(await error("edit_file", { path: "a", ...args })).toContain(why);
    expect([text("a"), JSON.stringify(audit).includes("s3cret")]).toEqual(["s3cret", false]);
  });
});

describe("the screen", () => {
  /** Two 1568×800 monitors, the red one left of the primary, so the screenshot is half size. */
  function setUp(scopes = { ...NEWER, screen: "on", control: "on" }) {
    const host = createHarness({ scopes });
    const { display } = host.memory;
    const [left, pixels] = [
      { x: -1568, y: 0, width: 1568, height: 800 },
      { width: 3136, height: 800 },
    ];
    display.layout = { bounds: { ...left, ...pixels }, pixels };
    display.monitors = [
      { ...left, primary: false },
      { ...left, x: 0, primary: true },
    ];
    display.windows = [{ id: "1", app: "a", title: "a", bounds: left, colour: [255, 0, 0], shown: true, typed: "" }];
    const click = (args) =>
      host.call("device", { action: "left_click", coordinate: [10, 20], screenshot: false, ...args });
    return { ...host, display, click, shoot: (args) => host.call("screenshot", args) };
  }

  it("device is computer to the gate, the owner and the log", async () => {
    const { click, grant, setLimits, approvals, answer, audit, display } = setUp(NEWER);
    expect((await click()).text).toMatch(/^Refused computer: "Use the mouse and keyboard"/);
    grant({ ...NEWER, control: "on" });
    await setLimits({ all: { ask: ["control"] } });
    const clicking = click();
    await expect.poll(() => approvals().waiting).toMatchObject([{ tool: "computer" }]);
    expect(display.gestures).toEqual([]);
    answer({ id: approvals().waiting[0].id, allow: true });
    expect((await clicking).text).toBe("Clicked at [10, 20].");
    expect([audit.at(-1).tool, JSON.stringify(audit).includes('"device"')]).toEqual(["computer", false]);
  });

  it("a region may be a list of four", async () => {
    const { shoot, audit } = setUp();
    for (const region of [[5, 6, 70, 80], ["5", "6", "70", "80"], "[5, 6, 70, 80]"]) {
      expect((await shoot({ region })).text).toContain("70×80 at [5, 6]");
      expect(audit.at(-1).args).toEqual({ region: '{"x":5,"y":6,"width":70,"height":80}' });
    }
    for (const region of [
      [5, 6, 70],
      [5, 6, 70, 80, 90],
      [5, 6, 0, 80],
    ])
      expect(await shoot({ region })).toMatchObject({ isError: true });
  });

  it("display picks a monitor, or is refused", async () => {
    const { shoot, display } = setUp();
    const colourOf = async (args) => look(await shoot(args)).at(5, 5);
    expect([await colourOf({ display: 1 }), await colourOf({ display: "2" })]).toEqual([
      [0, 0, 0],
      [255, 0, 0],
    ]);
    for (const number of [0, 3]) expect((await shoot({ display: number })).text).toContain("has 2, counted from 1");
    expect((await shoot({ display: 1, region: [0, 0, 9, 9] })).text).toContain("Give display alone");
    display.monitors = undefined;
    expect((await shoot({ display: 1, region: [0, 0, 9, 9] })).text).toContain("9×9 at [0, 0]");
    display.monitors = [];
    expect(await shoot({ display: 1 })).toMatchObject({
      isError: true,
      text: expect.stringContaining("does not tell"),
    });
  });

  it("with frame, coordinates are pixels of that picture", async () => {
    const { shoot, click, display } = setUp();
    const [full, crop] = [frameIn(await shoot({})), frameIn(await shoot({ region: [800, 100, 50, 50] }))];
    await click({ frame: crop });
    await click({ frame: full });
    expect(display.gestures.map(({ at }) => at)).toEqual([
      { x: 42.5, y: 220.5 },
      { x: -1547, y: 41 },
    ]);
    expect((await click({ frame: crop, coordinate: [100, 0] })).text).toContain("that frame, which is 100×100");
  });

  it("a frame that is unknown, outdated, another link's or of another layout does nothing", async () => {
    const { shoot, click, display, clock, connect } = setUp();
    const outdated = frameIn(await shoot({}));
    const acting = click({ screenshot: true });
    await clock.advance(SETTLE_MS);
    const current = frameIn(await acting);
    const refused = [await click({ frame: "f1" }), await click({ frame: outdated })];
    const other = connect("https://other.test", { ...NEWER, control: "on" });
    refused.push(await other.call("device", { action: "left_click", frame: current }));
    expect((await click({ frame: current })).isError).toBeUndefined();
    display.layout = { bounds: display.monitors[1], pixels: display.monitors[1] };
    refused.push(await click({ frame: current }));
    for (const { text } of refused) expect(text).toContain("is not a current screenshot");
    expect(display.gestures).toHaveLength(2);
  });
});
