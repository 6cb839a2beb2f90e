import { describe, expect, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { linesOf, summaryOf, visible } from "../../domain/asking/shown.js";

const ALL = { shell: "on", write: "on", screen: "on", control: "on", sandboxes: "on", roots: "/home/owner" };
const MINUTE = 60_000;
const WRITE = { path: "a.txt", content: "hello" };
const CLICK = { action: "key", text: "Return", screenshot: false };

async function asking(ask, { more = {}, scopes = ALL, ports = {} } = {}) {
  const host = createHarness({ scopes, ports });
  // Loads the tools, which takes long on a busy machine.
  await host.session.listTools();
  const limit = (set) => host.setLimits({ all: { ask, ...more, ...set } });
  await limit({});
  const waiting = () => host.approvals().waiting;
  /** Starts a call and resolves once it waits for the owner. */
  const start = async (tool, args, signal?) => {
    const before = waiting().length;
    const answer = host.call(tool, args, signal);
    await expect.poll(() => waiting().length, { interval: 1, timeout: 10_000 }).toBe(before + 1);
    return { answer, ...waiting().at(-1) };
  };
  const exists = async (path) => !(await host.call("read_file", { path })).isError;
  return { ...host, limit, waiting, start, exists };
}

describe("a call that is asked about", () => {
  test("runs only after approval, and both are on record without the content", async () => {
    const host = await asking(["write"]);
    const { answer, id, details } = await host.start("write_file", WRITE);
    expect(details).toEqual(["path: /home/owner/a.txt", "path as given: a.txt", "content: hello"]);
    expect(await host.exists("a.txt")).toBe(false);
    host.answer({ id, allow: true });
    expect((await answer).text).toContain("Created");
    expect(host.audit.filter(({ args }) => args?.request === id).map(({ tool }) => tool)).toEqual(["ask", "approve"]);
    expect(JSON.stringify(host.audit)).not.toContain("hello");
  });

  test("gives up after 45 s, and then only the very same call goes through, once", async () => {
    const host = await asking(["write"]);
    const { answer, id } = await host.start("write_file", WRITE);
    await host.clock.advance(45_000);
    expect((await answer).text).toContain("has not decided");
    expect(host.answer({ id, allow: true })).toBe(true);
    expect(await host.exists("a.txt")).toBe(false);
    await host.start("write_file", { ...WRITE, content: "other" });
    void host.connect("https://other.test", ALL).call("write_file", WRITE);
    await expect.poll(() => host.waiting().length).toBe(2);
    expect((await host.call("write_file", WRITE)).text).toContain("Created");
    await host.start("write_file", WRITE);
  });

  test("two at once share a request, and its approval lets one through", async () => {
    const host = await asking(["write"]);
    const args = { ...WRITE, append: true };
    const { id, answer } = await host.start("write_file", args);
    const twin = host.call("write_file", args);
    await host.clock.advance(1000);
    expect(host.waiting()).toHaveLength(1);
    host.answer({ id, allow: true });
    await host.clock.advance(45_000);
    expect((await Promise.all([answer, twin])).filter(({ isError }) => !isError)).toHaveLength(1);
  });

  test.each(["advance", "sleep"])("neither a request nor an approval outlasts its time (%s)", async (pass) => {
    const host = await asking(["write"]);
    const [first, second] = [await host.start("write_file", WRITE), await host.start("trash_file", { path: "b" })];
    await host.clock.advance(45_000);
    host.answer({ id: first.id, allow: true });
    await host.clock[pass](10 * MINUTE + 1);
    expect(host.answer({ id: second.id, allow: true })).toBe(false);
    await host.start("write_file", WRITE);
  });

  test("a denial's reason reaches the call, also one that comes back later", async () => {
    const host = await asking(["write"]);
    const first = await host.start("write_file", WRITE);
    host.answer({ id: first.id, allow: false, reason: "not there" });
    expect((await first.answer).text).toContain("said: not there");
    const second = await host.start("write_file", WRITE);
    await host.clock.advance(45_000);
    host.answer({ id: second.id, allow: false, reason: "still no" });
    expect((await host.call("write_file", WRITE)).text).toContain("still no");
  });

  test.each([
    ["a cancel", (_host, cancel) => cancel.abort()],
    ["a pause", (host) => host.limit({ pause: {} })],
    ["the switch going off", (host) => host.grant({ ...ALL, write: "off" })],
    ["another folder", (host) => host.grant({ ...ALL, roots: "/srv" })],
    ["a stop", (host) => host.close()],
  ])("ends on %s", async (_name, end) => {
    const host = await asking(["write"]);
    const cancel = new AbortController();
    const { answer } = await host.start("write_file", WRITE, cancel.signal);
    await end(host, cancel);
    expect((await answer).text).toContain("was not started");
    expect(host.waiting()).toEqual([]);
  });

  test("goes through when the owner stops asking", async () => {
    const host = await asking(["write"]);
    const { answer } = await host.start("write_file", WRITE);
    await host.limit({ ask: [] });
    expect((await answer).text).toContain("Created");
  });

  test("is never put to the owner if it would be refused", async () => {
    const host = await asking(["write"]);
    expect((await host.call("write_file", { ...WRITE, path: "/etc/a" })).text).toContain("outside the allowed");
    expect(host.audit.some(({ tool }) => tool === "ask")).toBe(false);
  });

  test("is capped, and holds no slot", async () => {
    const host = await asking(["write"]);
    for (let n = 0; n < 10; n++) await host.start("write_file", { ...WRITE, path: `f${n}` });
    for (let n = 0; n < 35; n++) void host.call("write_file", { ...WRITE, path: "f0" });
    expect((await host.call("write_file", WRITE)).text).toContain("no room for more");
    expect((await host.call("list_dir", { path: "." })).isError).toBeUndefined();
  });

  test("a flow waits too", async () => {
    const host = await asking(["sandboxes"]);
    const frame = host.session.runFlow({ op: "stop", slug: "a" }, undefined).next();
    await expect.poll(host.waiting).toMatchObject([{ tool: "manage_sandbox" }]);
    host.answer({ id: host.waiting()[0].id, allow: false });
    expect((await frame).value).toMatchObject({ kind: "error", message: expect.stringContaining("denied") });
  });

  test("one approval covers what the call goes on to authorize, and no other switch", async () => {
    const host = await asking([]);
    await host.call("write_file", WRITE);
    await host.limit({ ask: ["write", "control", "screen"] });
    expect((await host.call("list_changes")).text).toContain("a.txt");
    const undo = await host.start("undo_change", {});
    host.answer({ id: undo.id, allow: true });
    expect((await undo.answer).isError).toBeUndefined();
    const press = await host.start("computer", { ...CLICK, screenshot: true });
    host.answer({ id: press.id, allow: true });
    await host.clock.advance(2000);
    expect((await press.answer).content.map(({ type }) => type)).toEqual(["text"]);
  });
});

test("--for covers that link and switch until it runs out or a pause comes", async () => {
  const host = await asking(["write", "shell"]);
  for (const end of [() => host.clock.advance(30 * MINUTE), () => host.limit({ pause: {} })]) {
    const [first, other] = [
      await host.start("write_file", WRITE),
      await host.start("write_file", { ...WRITE, path: "b" }),
    ];
    host.answer({ id: first.id, allow: true, forMs: 30 * MINUTE });
    for (const answer of [first.answer, other.answer, host.call("write_file", WRITE)])
      expect((await answer).isError).toBeUndefined();
    expect(host.approvals().standing).toMatchObject([{ switch: "write", sandbox: "https://sandbox.test" }]);
    await host.start("run_command", { command: "true" });
    await end();
    await host.limit({});
    expect(host.approvals()).toEqual({ waiting: [], standing: [] });
  }
});

describe("while commands are asked about", () => {
  test("files that run code are protected", async () => {
    const host = await asking(["shell"]);
    for (const path of [".bashrc", "app/.git/hooks/pre-commit"])
      expect((await host.call("write_file", { ...WRITE, path })).text).toContain("could run code");
  });

  test("a confined command counts as writing", async () => {
    const host = await asking(["write"], { more: { confine: true } });
    expect((await host.start("run_command", { command: "true" })).switches).toEqual(["write"]);
  });
});

describe("an undo that is asked about", () => {
  test("shows what it would take back, and its approval fits no later change", async () => {
    const host = await asking(["write"]);
    const write = async (path) => {
      const { id, answer } = await host.start("write_file", { path, content: "x" });
      host.answer({ id, allow: true });
      await answer;
    };
    await write("a.txt");
    expect((await host.call("undo_change", { dryRun: true })).text).toContain("Would undo");
    expect((await host.call("undo_change", { id: "none" })).text).toContain("You have no change");
    const first = await host.start("undo_change", {});
    expect(first.summary).toMatch(/^undoes \w+: .*\/home\/owner\/a\.txt/);
    await host.clock.advance(45_000);
    host.answer({ id: first.id, allow: true });
    await write("b.txt");
    const second = await host.start("undo_change", {});
    expect(second.summary).toContain("b.txt");
    host.answer({ id: second.id, allow: true });
    expect((await second.answer).text).toMatch(/^Undid.*b\.txt/);
    await host.call("list_changes", {});
    expect(host.audit.at(-1)).toMatchObject({ tool: "list_changes", outcome: "ok" });
    expect(JSON.stringify(host.audit.at(-1).paths ?? [])).toBe("[]");
  });
});

describe("input", () => {
  test("that a waiting grant shuts says so, and how that ends", async () => {
    const host = await asking(["grant"], { scopes: { ...ALL, shell: "off" } });
    host.grant(ALL);
    const [{ id }] = host.waiting();
    expect((await host.call("computer", CLICK)).text).toMatch(RegExp(`wider grant.*does not run out.*deny ${id}`));
  });

  test("is shut on every link while a request waits, and running input stops", async () => {
    const host = await asking(["write"]);
    const other = host.connect("https://other.test", ALL);
    const running = other.call("computer", { action: "wait", ms: 5000, screenshot: false });
    await expect.poll(() => host.audit.some(({ tool }) => tool === "computer")).toBe(true);
    const { id } = await host.start("write_file", WRITE);
    expect((await running).isError).toBe(true);
    for (const [tool, args] of [
      ["computer", CLICK],
      ["clipboard", { action: "write", text: "y" }],
      ["focus_window", { id: "1" }],
      ["browser_key", { key: "Return" }],
    ])
      expect((await other.call(tool, args)).text).toContain("are shut");
    host.answer({ id, allow: false });
    expect((await other.call("clipboard", { action: "write", text: "y" })).isError).toBeUndefined();
  });

  test("that was approved keeps its approval until no other request waits", async () => {
    const host = await asking(["control", "write"]);
    const args = { action: "write", text: "y" };
    const [input, write] = [await host.start("clipboard", args), await host.start("write_file", WRITE)];
    host.answer({ id: input.id, allow: true });
    expect((await input.answer).text).toContain("are shut");
    host.answer({ id: write.id, allow: false });
    expect((await host.call("clipboard", args)).isError).toBeUndefined();
  });
});

test("the desktop shows one prompt at a time, and a dismissal is no answer", async () => {
  const shown = [];
  const ask = (prompt) =>
    new Promise((press) => {
      shown.push({ ...prompt, press });
      prompt.signal.addEventListener("abort", () => press("none"));
    });
  const host = await asking(["write"], { ports: { prompt: async () => ({ ask, problem: async () => undefined }) } });
  const calls = [];
  for (const path of ["a", "b", "c"]) calls.push(await host.start("write_file", { ...WRITE, path }));
  expect(shown).toMatchObject([{ body: expect.stringContaining("path: /home/owner/a\n") }]);
  host.answer({ id: calls[0].id, allow: false });
  await expect.poll(() => shown.length).toBe(2);
  shown[1].press("none");
  await expect.poll(() => shown.length).toBe(3);
  shown[2].press("allow");
  expect((await calls[2].answer).text).toContain("Created");
  expect(host.waiting().map(({ id }) => id)).toEqual([calls[1].id]);
});

describe("--ask grant", () => {
  const OLD = { write: "on", screen: "on", roots: "/home/owner/app" };
  const write = (host, path) => host.call("write_file", { ...WRITE, path }).then(({ isError }) => !isError);

  test("what a push widens waits, what it narrows holds at once, and a newer one replaces it", async () => {
    const host = await asking(["grant"], { scopes: OLD });
    host.grant({ write: "on", shell: "on", roots: "/home/owner" });
    const [first] = host.waiting();
    expect(first.details).toEqual(["turns on: Run commands (shell)", "adds the folder: /home/owner"]);
    expect([await write(host, "/home/owner/app/a"), await write(host, "/home/owner/a")]).toEqual([true, false]);
    expect((await host.call("list_windows")).text).toContain("switched off");
    host.connect("https://sandbox.test", { write: "on", shell: "on", roots: "/home/owner" });
    expect(host.waiting()).toEqual([first]);
    host.grant({ write: "on", roots: "/home/owner" });
    expect(host.answer({ id: first.id, allow: true })).toBe(false);
    host.answer({ id: host.waiting()[0].id, allow: true });
    expect(await write(host, "/home/owner/a")).toBe(true);
    expect((await host.call("run_command", { command: "true" })).text).toContain("switched off");
  });

  test("a folder inside an allowed one is narrower, unless it holds credentials", async () => {
    const host = await asking(["grant"], { scopes: { write: "on", roots: "/home/owner" } });
    host.grant({ write: "on", roots: "/home/owner/app\n/home/owner/.ssh" });
    const paths = ["/home/owner/a", "/home/owner/app/a", "/home/owner/.ssh/a"];
    expect(await Promise.all(paths.map((path) => write(host, path)))).toEqual([false, true, false]);
    expect(host.waiting()).toMatchObject([{ details: ["adds the folder: /home/owner/.ssh"] }]);
  });

  test("a denied push is not asked about again at a reconnect, and holds once asking is lifted", async () => {
    const host = await asking(["grant"], { scopes: {} });
    host.grant(OLD);
    host.answer({ id: host.waiting()[0].id, allow: false });
    const again = host.connect("https://sandbox.test", OLD);
    expect([host.waiting(), await write(again, "a")]).toEqual([[], false]);
    await host.limit({ ask: [] });
    expect(await write(again, "a")).toBe(true);
  });
});

describe("what is shown", () => {
  test("hides no character", () => {
    expect(visible("a\u202eb\u200b\u00a0\u{e0041}\u3164\r\n\u001b⟨ é")).toBe(
      "a⟨U+202E⟩b⟨U+200B⟩⟨U+00A0⟩⟨U+E0041⟩⟨U+3164⟩⟨CR⟩⟨LF⟩⟨U+001B⟩⟨U+27E8⟩ é",
    );
  });

  test("sets later lines in, and states a cut", () => {
    const facts = [
      ["command", "ls\nin: /safe"],
      ["more", "x".repeat(1000)],
    ] as const;
    expect(linesOf(facts, { chars: 20, lines: 9 }, "i")).toEqual([
      "command: ls⟨LF⟩",
      "  | in: /safe",
      "more: xxxxx",
      expect.stringMatching(/^CUT: 995 more/),
    ]);
    expect(linesOf(facts, { chars: 99, lines: 1 }, "i").at(-1)).toMatch(/^CUT: 1009 more/);
    expect(summaryOf(facts)).toMatch(/CUT: 529 more characters$/);
  });
});
