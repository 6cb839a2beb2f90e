import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { PipeView } from "../../domain/jobs/pipe-view.js";

const GRANT = { shell: "on", roots: "/home/owner/work" };

/** A host whose job `j` prints what the test tells it to, and echoes its input. */
async function withJob(more = {}) {
  const host = createHarness({ scopes: GRANT });
  onTestFinished(() => host.close());
  const job = { typed: [] };
  host.memory.shell.define("quick", () => 5);
  host.memory.shell.define("serve", async (process) => {
    job.print = (...args) => process.print(...args);
    process.print("ready\n");
    for (let text; (text = await process.read()) !== undefined;) {
      job.typed.push(text);
      process.print("got it\n");
    }
  });
  const start = (name, args = {}) => host.call("start_job", { name, command: "serve", waitFor: "ready", ...args });
  const read = async (args = {}) => (await host.call("read_job", { name: "j", ...args })).text;
  await start("j", more);
  return { ...host, job, start, read };
}

describe("reading", () => {
  test("gives each piece of output once, and all of it on request", async () => {
    const { job, read } = await withJob();
    job.print(Uint8Array.of(0xe2, 0x82));
    job.print("warning\n", "stderr");
    job.print(Uint8Array.of(0xac, 10));
    expect(await read()).toBe('Job "j" is running.\n--- output ---\nwarning\n€');
    expect(await read()).toBe('Job "j" is running.\nNo new output.');
    expect(await read({ fromStart: true })).toMatch(/ready\nwarning\n€$/);
  });

  test("waitFor finds text split over pieces, in the middle of a flood, and the loss is stated", async () => {
    const { job, read, clock } = await withJob();
    const waiting = read({ waitFor: "port 80" });
    await clock.advance(1000);
    for (const piece of ["x\n".repeat(200_000), "por", "t 80\n", "y\n".repeat(200_000)]) job.print(piece);
    const text = await waiting;
    expect(text).toMatch(/^Job "j" is running\.\n--- output ---\nx\n[^]*The middle of 800008 bytes is cut/);
    expect(text.length).toBeLessThanOrEqual(40_000);
  });

  test("waitFor still finds what the start showed, but not what was read", async () => {
    const { call, clock } = await withJob();
    const starting = call("start_job", { name: "k", command: "serve" });
    await clock.advance(2000);
    expect((await starting).text).toMatch(/ready$/);
    expect((await call("read_job", { name: "k", waitFor: "ready" })).text).toBe('Job "k" is running.\nNo new output.');
    const again = call("read_job", { name: "k", waitFor: "ready", waitMs: 4000 });
    await clock.advance(4000);
    expect((await again).text).toContain('"ready" did not appear within 4 s. It is in earlier output.');
  });

  test.each([false, true])(
    "after a write, waitFor waits for a new prompt, not the one that was answered (terminal: %s)",
    async (terminal) => {
      const { job, call, read } = await withJob({ terminal });
      job.print("ask> ");
      await read({ waitFor: "ask>" });
      job.print("again, ask> ");
      await setTimeout(20);
      const writing = call("write_job", { name: "j", text: "x\n", waitFor: "ask>" });
      await setTimeout(50);
      job.print("\r\nslow result\r\nask> ");
      expect((await writing).text).toContain("slow result");
    },
  );

  test("a cancelled wait loses no output", async () => {
    const { job, read, call, clock } = await withJob();
    const cancel = new AbortController();
    const waiting = call("read_job", { name: "j", waitFor: "never" }, cancel.signal);
    job.print("kept\n");
    await clock.advance(10);
    cancel.abort();
    expect((await waiting).isError).toBe(true);
    expect(await read()).toMatch(/kept$/);
  });
});

describe("waiting", () => {
  test.each([
    [["done", "error"], "an error", '"error" appeared.\n'],
    ['["done", "error"]', "an error", '"error" appeared.\n'],
    ['["a"]', 'got ["a"]', '"a", "["a"]" appeared.\n'],
    ["[1, 2]", "[1, 2]", ""],
    ["[]", "[]", ""],
    [8080, "port 8080", ""],
    [[200, 404], "404", '"404" appeared.\n'],
  ])("for %j ends at %j", async (waitFor, output, said) => {
    const { job, read, clock } = await withJob();
    const waiting = read({ waitFor });
    await clock.advance(1000);
    job.print(output);
    expect(await waiting).toBe(`Job "j" is running.\n${said}--- output ---\n${output}`);
  });

  test.each([
    ["read_job", { name: "j" }],
    ["write_job", { name: "j", text: "x" }],
    ["start_job", { name: "k", command: "serve" }],
  ])("%s waits for ten minutes", async (tool, args) => {
    const { call, clock } = await withJob();
    const waiting = call(tool, { ...args, waitFor: ["a!", "b!"], waitMs: 600_000 });
    await clock.advance(600_000);
    expect((await waiting).text).toContain('None of "a!", "b!" appeared within 600 s.');
  });

  test("long waits leave room for other calls, and end at a pause", async () => {
    const { call, read, clock, setLimits } = await withJob();
    const waits = Array.from({ length: 40 }, () => read({ waitMs: 600_000 }));
    await clock.advance(1000);
    expect((await call("list_jobs")).text).toContain("is running");
    await setLimits({ all: { pause: {} } });
    const answers = await Promise.all(waits);
    expect(answers.filter((text) => text.includes("16 calls are in long waits"))).toHaveLength(24);
    expect(answers.filter((text) => text.includes("was ended"))).toHaveLength(16);
  });
});

describe("a terminal's screen", () => {
  test("is drawn, with wrapped lines whole", async () => {
    const { job, read } = await withJob({ terminal: true });
    job.print(`\u001b[2J\u001b[H10%\r\u001b[32m100%\u001b[0m\r\n${"ab ".repeat(70)}end`);
    expect(await read()).toBe(`Job "j" is running.\n--- screen ---\n100%\n${"ab ".repeat(70)}end`);
  });

  test("says when lines scrolled away or were skipped, and still finds them", async () => {
    const { job, read } = await withJob({ terminal: true });
    job.print(`needle\r\n${"hay\r\n".repeat(100)}`);
    expect(await read({ waitFor: "needle" })).toMatch(/^Job "j" is running\.\n\[More lines have scrolled/);
    expect(await read()).not.toContain("scrolled");
    expect(await read({ fromStart: true })).toContain("needle");
    job.print(`${"flood\r\n".repeat(200_000)}\u001b[2000000000b\u001b[2000000000Slast`);
    expect(await read()).toMatch(/bytes came faster[^]*last$/);
  });

  test("answers a program that asks where the cursor is", async () => {
    const { job, read } = await withJob({ terminal: true });
    job.print("\u001b[3;4H\u001b[6n");
    await read();
    expect(job.typed).toEqual(["\u001b[3;4R"]);
  });
});

describe("a job's life", () => {
  test("it belongs to one link, and outlives a connection", async () => {
    const { connect } = await withJob();
    const other = connect("https://other.test", GRANT);
    expect((await other.call("list_jobs")).text).toBe("There are no jobs.");
    expect((await other.call("stop_job", { name: "j" })).isError).toBe(true);
    expect((await connect("https://sandbox.test", GRANT).call("list_jobs")).text).toMatch(
      /^Job "j" is running.*"serve"$/,
    );
  });

  test("a running name is refused, also when two starts race, and a finished one is free", async () => {
    const { start, call } = await withJob();
    expect((await start("j")).text).toMatch(/^Refused.*stop_job/);
    expect((await Promise.all([start("k"), start("k")])).map(({ isError }) => isError)).toEqual([undefined, true]);
    await call("stop_job", { name: "j" });
    expect((await call("write_job", { name: "j", text: "x" })).text).toMatch(/Nothing was written/);
    expect((await start("j")).isError).toBeUndefined();
    expect((await call("read_job", { name: "nope" })).text).toContain('The jobs are: "k", "j"');
  });

  test("running and finished jobs are bounded", async () => {
    const { start, call } = await withJob();
    for (let index = 0; index < 20; index++)
      expect((await start(`quick${index}`, { command: "quick" })).text).toContain("Exit code 5");
    expect((await call("list_jobs")).text).toMatch(/no longer kept: 3\.$/);
    for (let index = 1; index < 16; index++) await start(`job${index}`);
    expect((await start("more")).text).toContain("16 jobs are running");
  });

  test("it ends at its deadline, eight hours by default", async () => {
    const { clock, read, audit } = await withJob();
    await clock.advance(8 * 3_600_000 - 1);
    expect(await read()).toContain("is running");
    await clock.advance(1);
    expect(await read()).toContain("reached its deadline");
    expect(audit.filter(({ tool }) => tool === "job")).toMatchObject([{ outcome: "ended", durationMs: 8 * 3_600_000 }]);
  });

  test("it ends when the switch goes off, and says why afterwards", async () => {
    const { grant, clock, read } = await withJob();
    grant({});
    await clock.advance(0);
    grant(GRANT);
    expect(await read()).toMatch(/was ended: "Run commands" is switched off/);
  });

  test("typed text is audited by its length", async () => {
    const { call, audit, job } = await withJob();
    await call("write_job", { name: "j", text: "hunter2\n", waitFor: "got it" });
    expect(job.typed).toEqual(["hunter2\n"]);
    expect(audit.at(-1).args.text).toBe("[8 characters]");
    expect(JSON.stringify(audit)).not.toContain("hunter2");
  });
});

test("a pipe's watch agrees with a plain search, however the output is split", () => {
  const letters = fc.constantFrom("a", "b", "€");
  fc.assert(
    fc.property(
      fc.string({ unit: letters, minLength: 1, maxLength: 5 }),
      fc.string({ unit: letters, maxLength: 60, size: "max" }),
      fc.integer({ min: 1, max: 7 }),
      (wanted, output, size) => {
        const view = new PipeView();
        let found = false;
        view.watch(wanted, () => (found = true));
        const bytes = Buffer.from(output);
        for (let at = 0; at < bytes.length; at += size) view.add("stdout", bytes.subarray(at, at + size));
        return found === output.includes(wanted);
      },
    ),
  );
});
