import fc from "fast-check";
import { expect, test } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { toResult } from "../../domain/calls/answer.js";
import { PathPermit, Permit } from "../../ports/permit.js";

/** A host whose `describe` waits until `finish` is called. */
function slowHost() {
  const waiting = [];
  const harness = createHarness({ ports: { graphicalSession: () => new Promise((resolve) => waiting.push(resolve)) } });
  return { ...harness, waiting };
}

test("a call that overtakes the first grant waits for it", async () => {
  const harness = createHarness();
  const link = harness.connect("https://b.test");
  await harness.call("describe");
  const answer = link.call("describe");
  await harness.clock.advance(2900);
  link.grant({ shell: "on" });
  expect((await answer).text).toContain("(shell): on");
});

test("a new connection holds nothing of the last one's grant", async () => {
  const harness = createHarness({ scopes: { shell: "on" } });
  await harness.call("describe");
  const link = harness.connect("https://sandbox.test");
  const answer = link.call("run_command", { command: "true" });
  await harness.clock.advance(3000);
  expect(await answer).toMatchObject({ isError: true, text: expect.stringContaining("has not sent") });
  expect((await link.session.describe()).roots).toEqual([]);
});

test("an unknown tool or argument names the valid ones, and is audited without its values", async () => {
  const { call, audit } = createHarness({ scopes: { shell: "on" } });
  expect((await call("delete_file", { path: "s3cret" })).text).toMatch(/no tool "delete_file".*run_command/);
  expect(await call("run_command", { command: "ls", workdir: "s3cret" })).toMatchObject({
    isError: true,
    text: expect.stringMatching(/"workdir".*cwd/),
  });
  expect((await call("run_command", {})).text).toContain("command is missing");
  expect((await call("run_command", "s3cret")).text).toContain("must be a JSON object");
  expect(audit.slice(1).map(({ outcome, ok }) => [outcome, ok])).toEqual(
    Array.from({ length: 4 }, () => ["malformed", false]),
  );
  expect(JSON.stringify(audit)).not.toContain("s3cret");
});

test("32 calls run, 1,000 wait, and the next is refused", async () => {
  const { call, waiting, clock } = slowHost();
  const calls = Array.from({ length: 1032 }, () => call("describe"));
  expect((await call("describe")).text).toContain("1000 are waiting");
  await clock.advance(0);
  expect(waiting).toHaveLength(32);
  while (waiting.length > 0) {
    for (const finish of waiting.splice(0)) finish("X11");
    await clock.advance(0);
  }
  expect((await Promise.all(calls)).filter(({ isError }) => isError)).toEqual([]);
});

test("a waiting call that is cancelled never starts", async () => {
  const { call, waiting, clock } = slowHost();
  for (let index = 0; index < 32; index++) void call("describe");
  const cancel = new AbortController();
  const queued = call("describe", {}, cancel.signal);
  await expect.poll(() => waiting.length).toBe(32);
  cancel.abort();
  expect((await queued).text).toContain("was not started");
  waiting[0]();
  await clock.advance(0);
  expect(waiting).toHaveLength(32);
});

test("a stuck handler still gets an answer, and the log tells how it ended", async () => {
  const { call, waiting, clock, audit } = slowHost();
  const answer = call("describe");
  await expect.poll(() => waiting.length).toBe(1);
  await clock.advance(65_000);
  expect(await answer).toMatchObject({ isError: true, text: expect.stringContaining("within 60 s") });
  waiting[0]("X11");
  await clock.advance(0);
  expect(audit.slice(1).map(({ outcome }) => outcome)).toEqual(["ended", "ok"]);
});

test("no answer exceeds 40,000 characters, splits a character, or hides a cut", () => {
  const part = fc
    .tuple(fc.constantFrom("a", "€", "😀", "a😀"), fc.integer({ min: 1, max: 30_000 }))
    .map(([unit, count]) => unit.repeat(count));
  fc.assert(
    fc.property(fc.array(part, { minLength: 1, maxLength: 3 }), (texts) => {
      const parts = toResult(
        texts.map((text) => ({ type: "text", text })),
        false,
      ).content.map(({ text }) => text);
      expect(parts.join("").length).toBeLessThanOrEqual(40_000);
      expect(parts.every((text) => text.isWellFormed())).toBe(true);
      if (texts.join("").length > 40_000) expect(parts.pop()).toContain("Cut at");
      else expect(parts).toEqual(texts);
      expect(texts.join("").startsWith(parts.join(""))).toBe(true);
    }),
  );
});

test("a permit can't be made outside the gate", () => {
  expect(() => new Permit(Symbol("mint"), "link")).toThrow("Only the gate");
  expect(() => Object.create(PathPermit.prototype).path).toThrow(TypeError);
});

test("waiting calls and refused ones are bounded in size", async () => {
  const { call, waiting, audit } = slowHost();
  await call("read_file", { path: "x".repeat(1_000_000) });
  expect(JSON.stringify(audit.at(-1)).length).toBeLessThan(6000);
  for (let index = 0; index < 32; index++) void call("describe");
  await expect.poll(() => waiting.length).toBe(32);
  const write = () => call("write_file", { path: "a", content: "x".repeat(20_000_000) });
  for (let index = 0; index < 6; index++) void write();
  expect((await write()).text).toContain("6 are waiting");
});

test("values that a client sent as strings are read as what they spell, and text stays text", async () => {
  const { call } = createHarness({ scopes: { write: "on" } });
  await call("write_file", { path: "1", content: "[1]\n2\n", append: "false", encoding: null });
  await call("edit_file", { path: "1", edits: '[{"oldText": "2", "newText": "true"}]' });
  expect((await call("read_file", { path: "1", limit: "2" })).text).toBe("[1]\ntrue\n");
  expect((await call("read_file", { path: "1", limit: "two" })).text).toContain("limit:");
});
