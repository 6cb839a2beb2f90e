import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmdirSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { AUDIT_PART, createAuditFile } from "../../adapters/state/audit-file.js";
import { ConfigFile } from "../../adapters/state/config-file.js";
import { withLock } from "../../adapters/state/file-lock.js";
import { createLogFile } from "../../adapters/state/log-file.js";
import { Failure } from "../../ports/failure.js";
import { put, scratch } from "../support/machine.js";

const link = { sandboxUrl: "https://a.test", id: "laptop", token: "s3cret-token", scopes: { shell: "on" } };
const configWith = (content, state = scratch()) => (
  put(join(state, "config.json"), content, { mode: 0o644 }),
  new ConfigFile(state, () => undefined)
);

describe("config.json", () => {
  test.each([
    ["single", { ...link, theme: "dark" }, link],
    ["list", { links: [{ ...link, note: 1 }], theme: "dark" }, { ...link, note: 1 }],
  ])("the %s shape is written back as a list, private, with unknown keys kept", async (_shape, stored, kept) => {
    const config = configWith(JSON.stringify(stored));
    const added = { sandboxUrl: "https://b.test", id: "x", token: "y" };
    await config.update((links) => [...links, added]);
    expect(JSON.parse(readFileSync(config.path, "utf8"))).toEqual({
      theme: "dark",
      mirrored: "none",
      links: [kept, added],
    });
    expect(statSync(config.path).mode & 0o777).toBe(0o600);
  });

  const text = `\ufeff${JSON.stringify({ links: [link] }, undefined, 2).replaceAll("\n", "\r\n")}`;
  test.each([
    ["UTF-8", Buffer.from(text)],
    ["UTF-16 LE", Buffer.from(text, "utf16le")],
    ["UTF-16 BE", Buffer.from(text, "utf16le").swap16()],
  ])("opens as %s with a BOM and CRLF", (_name, bytes) => {
    expect(configWith(bytes).read()).toEqual([link]);
  });

  test.each([
    ["", "it is empty"],
    [JSON.stringify(link).slice(0, 70), "ends too early"],
    ['{"token": s3cret-token}', "syntax error"],
    ['{"links": {}}', "links must be of type array"],
    [JSON.stringify({ links: [{ ...link, token: 7 }] }), "links.0.token must be of type string"],
    [JSON.stringify({ ...link, sandboxUrl: "nowhere" }), "sandboxUrl must be an https"],
  ])("%j is reported and never overwritten", async (content, fault) => {
    const config = configWith(content);
    const { message } = await config.update(() => [link]).catch((error) => error);
    expect(message).toContain(config.path);
    expect(message).toContain(fault);
    expect(message).not.toContain("s3cret");
    expect(readFileSync(config.path, "utf8")).toBe(content);
  });

  test("any damage gives links or a Failure that names the file", () => {
    const state = scratch();
    const good = JSON.stringify({ links: [link] });
    const damaged = fc.oneof(
      fc.json(),
      fc.uint8Array(),
      fc
        .tuple(fc.nat(good.length), fc.nat(5), fc.string({ maxLength: 3 }))
        .map(([at, cut, put]) => good.slice(0, at) + put + good.slice(at + cut)),
    );
    fc.assert(
      fc.property(damaged, (content) => {
        const config = configWith(content, state);
        try {
          for (const { sandboxUrl, token } of config.read())
            expect(URL.canParse(sandboxUrl) && token.length > 0).toBe(true);
        } catch (error) {
          expect(error).toBeInstanceOf(Failure);
          expect(error.message).toContain(config.path);
        }
      }),
      { numRuns: 1000 },
    );
  });

  test("a grant saved late does not bring back a removed link", async () => {
    const config = configWith(JSON.stringify({ links: [link] }));
    await config.remove();
    config.remember(link, { scopes: { write: "on" } });
    await config.flushed();
    expect(config.read()).toEqual([]);
  });
});

test("a lock lets one task run at a time, and is taken over from a dead holder", async () => {
  const lock = join(scratch(), "lock");
  put(join(lock, `${spawnSync(process.execPath, ["-e", ""]).pid}-dead`), "");
  let count = 0;
  await Promise.all(
    Array.from({ length: 20 }, () =>
      withLock(lock, async () => {
        const seen = count;
        await new Promise((resolve) => setTimeout(resolve, 2));
        count = seen + 1;
      }),
    ),
  );
  expect(count).toBe(20);
});

describe("audit.jsonl", () => {
  test("rotates by size and keeps every line, in order", () => {
    const state = scratch();
    const audit = createAuditFile(state, () => undefined, 500);
    for (let index = 0; index < 101; index++) audit.record({ at: "now", tool: `t${index}` });
    const parts = readdirSync(state)
      .filter((name) => AUDIT_PART.test(name))
      .sort();
    const lines = [...parts, "audit.jsonl"].flatMap((name) =>
      readFileSync(join(state, name), "utf8").trim().split("\n"),
    );
    expect(parts.length).toBeGreaterThan(3);
    expect(lines.map((line) => JSON.parse(line).tool)).toEqual(Array.from({ length: 101 }, (_, index) => `t${index}`));
  });

  test("a torn line does not swallow the next", () => {
    const state = scratch();
    const file = put(join(state, "audit.jsonl"), '{"at":"th');
    createAuditFile(state, () => undefined).record({ at: "now", tool: "t" });
    expect(readFileSync(file, "utf8")).toBe('{"at":"th\n{"at":"now","tool":"t"}\n');
  });

  test("lost records are still reported after writing works again", () => {
    const state = scratch();
    const audit = createAuditFile(state, () => undefined);
    mkdirSync(join(state, "audit.jsonl"));
    audit.record({ at: "now", tool: "t" });
    expect(audit.fault()).toContain("can't be written");
    rmdirSync(join(state, "audit.jsonl"));
    audit.record({ at: "now", tool: "t" });
    expect(audit.fault()).toContain("Records lost: 1");
  });
});

test("host.log is timestamped, one line an entry, and bounded", () => {
  const state = scratch();
  const log = createLogFile(state);
  for (let index = 0; index < 2000; index++) log(`a\nb\u001b[2J${"x".repeat(3000)}`);
  expect(readFileSync(join(state, "host.log"), "utf8")).toMatch(/^\d{4}-\d\d-\d\dT\S+ a\\nb\\u001b\[2Jx+\n/);
  expect(readdirSync(state).reduce((total, name) => total + statSync(join(state, name)).size, 0)).toBeLessThan(
    2.1 * 1024 * 1024,
  );
});
