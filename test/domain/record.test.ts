import fc from "fast-check";
import { expect, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { typedMoment } from "../../domain/common/typed-time.js";

const ON = { shell: "on", write: "on", screen: "on", control: "on" };
const HOME = "/home/owner";
const nulls = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`k${at}`, null]));

test("a command is on record behind any number of unknown keys", async () => {
  const { call, audit, memory } = createHarness({ scopes: ON });
  await call("run_command", { ...nulls(50), command: "make", timeoutMs: "5000" });
  expect(memory.shell.started).toHaveLength(1);
  const args = { command: "make", timeoutMs: 5000 };
  expect(audit.slice(1).map((entry) => entry.args)).toEqual([args, args]);
});

test.each([482913, "482913", [482913], { pin: 482913 }].map((text) => [text]))(
  "typed text %j is only a length",
  async (text) => {
    const { call, audit } = createHarness({ scopes: ON });
    await call("browser_fill", { ref: "e1", text });
    await call("write_file", { path: "a", content: text });
    await call("clipboard", { action: "write", text });
    await call("describe", { pin: text });
    expect(JSON.stringify(audit)).not.toContain("482913");
    expect(audit.at(-1).args.pin).toMatch(/^\[\d+ characters\]$/);
  },
);

test("the paths that an undo reaches are on record before it changes them, and in its outcome", async () => {
  const { call, audit } = createHarness({ scopes: ON });
  await call("write_file", { path: "a", content: "x" });
  await call("move_file", { from: "a", to: "b" });
  await call("undo_change");
  const lines = audit.filter(({ tool }) => tool === "undo_change");
  const both = [`${HOME}/a`, `${HOME}/b`];
  expect(lines.flatMap(({ phase, paths = [] }) => (phase ? paths : [])).toSorted()).toEqual(both);
  expect(lines.at(-1).paths.toSorted()).toEqual(both);
});

test.each([
  ["read_file", { path: "a", encoding: "", offset: "", limit: null, tail: "null" }, { path: "a" }],
  ["read_file", { path: "a", limit: " 2 ", toolCallId: "c1", _meta: { a: 1 } }, { path: "a", limit: 2 }],
  ["read_file", '{"path": "a"}', { path: "a" }],
  ["read_file", { arguments: { path: "a" }, tool_use_id: "t" }, { path: "a" }],
  ["list_dir", { path: ".", depth: "" }, { path: "." }],
  ["read_file", { path: "a", offset: 0, limit: 0, tail: "0" }, { path: "a", offset: 0 }],
  ["run_command", { command: "up", timeoutMs: 0 }, { command: "up" }],
  ["write_file", { path: 1, content: "", append: "True" }, { path: "1", content: "[0 characters]", append: true }],
  [
    "edit_file",
    { path: "a", edits: { oldText: "x", newText: "" }, dryRun: 1 },
    expect.objectContaining({ dryRun: true }),
  ],
  [
    "start_job",
    { name: "j", command: "up", cwd: "", waitFor: "", terminal: "false" },
    { name: "j", command: "up", terminal: false },
  ],
  ["screenshot", { window: "", region: {} }, {}],
  [
    "computer",
    { action: "Left-Click", coordinate: '["1", 2]', to: [], direction: "None", screenshot: false },
    { action: "left_click", coordinate: "[1,2]", screenshot: false },
  ],
  ["list_jobs", "", {}],
  ["list_jobs", [], {}],
])("%s understands %j", async (tool, given, meant) => {
  const { call, audit, clock } = createHarness({ scopes: ON });
  await call("write_file", { path: "a", content: "x" });
  const answer = call(tool, given);
  await clock.advance(5000);
  await answer;
  const last = audit.findLast((entry) => entry.tool === tool);
  expect(last.outcome).not.toBe("malformed");
  expect(last.args).toEqual(meant);
});

test.each([{ workdir: "/tmp" }, { CWD: "/tmp" }, { _cwd: "/tmp" }, { timeoutMs: "soon" }, { env: { A: "1" } }])(
  "%j could change what a command does, and is refused",
  async (more) => {
    const { call, memory } = createHarness({ scopes: ON });
    expect((await call("run_command", { command: "make", ...more })).isError).toBe(true);
    expect(memory.shell.started).toEqual([]);
  },
);

test("a day or a time of day is the last one that was", () => {
  const at = (day, hour = 0) => new Date(2027, 0, day, hour).getTime();
  const moments = ["today", " Yesterday", "monday", "9:00", "5pm", "someday"].map((text) =>
    typedMoment(text, at(14, 12)),
  );
  expect(moments).toEqual([at(14), at(13), at(11), at(14, 9), at(13, 17), undefined]);
});

const junk = fc.dictionary(
  fc.oneof(fc.constantFrom("toolCallId", "_meta", "__proto__", "constructor", "workdir", "cwd"), fc.string()),
  fc.oneof(
    { weight: 5, arbitrary: fc.constantFrom(null, "") },
    { weight: 1, arbitrary: fc.jsonValue({ maxDepth: 1 }) },
  ),
  { maxKeys: 3 },
);
const step = fc.record({
  tool: fc.constantFrom("run_command", "start_job", "write_file"),
  value: fc.oneof(fc.nat(), fc.stringMatching(/^[a-j]{1,8}$/)),
  before: junk,
  after: junk,
  padding: fc.nat(40),
  wrap: fc.constantFrom(
    (args) => args,
    JSON.stringify,
    (args) => ({ arguments: args }),
  ),
  event: fc.constantFrom(
    "none",
    "none",
    "none",
    "cancel",
    "pause",
    "resume",
    "resume",
    "log fails",
    "log works",
    "log works",
  ),
  /** How far the call gets before the event. */
  ticks: fc.nat(30),
});

test.each(["tryRecord", "fault"])("whatever ran was on record first, as it ran (a log with %s)", async (kind) => {
  let total = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 1, maxLength: 10 }), async (steps) => {
      const lines = [];
      const ran = [];
      let [failing, lost] = [false, 0];
      const record = (entry) => (failing ? (lost++, false) : lines.push(JSON.parse(JSON.stringify(entry))) > 0);
      const audit = {
        record,
        fault: () => (lost ? `${lost} lost` : undefined),
        [kind === "fault" ? "x" : kind]: record,
      };
      const host = createHarness({ scopes: ON, ports: { audit } });
      const spy = (port, method, describe) => {
        const real = port[method].bind(port);
        port[method] = (...args) => (ran.push([describe(...args), [...lines]]), real(...args));
      };
      spy(host.memory.shell, "start", ({ path }, { command }) => ({ args: { command }, paths: [path] }));
      spy(host.memory.fs, "write", ({ path }) => ({ tool: "write_file", paths: [path] }));

      const pending = [];
      for (const [index, { tool, value, before, after, padding, wrap, event, ticks }] of steps.entries()) {
        const text = typeof value === "number" ? value * 10 + index : `${value}${index}`;
        const own = {
          run_command: { command: text },
          start_job: { name: index, command: text },
          write_file: { path: text, content: "x" },
        };
        const cancel = new AbortController();
        pending.push(host.call(tool, wrap({ ...nulls(padding), ...before, ...own[tool], ...after }), cancel.signal));
        for (let tick = 0; tick < ticks; tick++) await Promise.resolve();
        if (event === "cancel") cancel.abort();
        if (event.startsWith("log")) failing = event === "log fails";
        if (event === "pause" || event === "resume")
          pending.push(host.setLimits({ all: event === "pause" ? { pause: {} } : {} }));
      }
      await host.clock.advance(10_000);
      await Promise.all(pending);

      for (const [{ args = {}, ...facts }, onRecord] of ran)
        expect(onRecord).toContainEqual(
          expect.objectContaining({ ...facts, phase: "start", args: expect.objectContaining(args) }),
        );
      const answered = new Set(lines.flatMap(({ call, outcome }) => (call && outcome ? call : [])));
      if (lost === 0) expect(answered.size).toBe(steps.length);
      total += ran.length;
    }),
    { numRuns: 50 },
  );
  expect(total).toBeGreaterThan(25);
});
