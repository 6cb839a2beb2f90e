import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { Journal } from "../../adapters/files/history/journal.js";
import { ManualClock } from "../../adapters/memory/clock.js";
import { RETENTION } from "../../ports/history.js";
import { changeId, realFiles } from "../support/files.js";
import { put, scratch } from "../support/machine.js";

const HOUR = 3600_000;
const DAY = 24 * HOUR;
const MIB = 1024 ** 2;
const cantMount = spawnSync("unshare", ["-m", "mount", "-t", "tmpfs", "none", "/tmp"]).status !== 0;

/** `start` gives another process's view of the same state. */
function setUp(retention = {}) {
  const { home, machine } = realFiles();
  const clock = new ManualClock();
  const start = () => {
    const history = new Journal({ machine, clock, log: (line) => expect.fail(line) }, { ...RETENTION, ...retention });
    return realFiles({ home, ports: { history } });
  };
  return { clock, start, host: start() };
}

function smallDisk(folder) {
  mkdirSync(folder, { recursive: true });
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=1m", "none", folder]);
  onTestFinished(() => void execFileSync("umount", ["-l", folder]));
}

const write = (host, path, content = "new") => host.ok("write_file", { path, content });
const append = (host, path, content) => host.ok("write_file", { path, content, append: true });
const kinds = async (host) => (await host.ok("list_changes")).split("\n").map((row) => row.split(" ")[2]);
const bytesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => statSync(join(folder, name)))
    .reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);

describe("an append", () => {
  it.skipIf(!existsSync("/proc/self/io"))("writes what it adds, however long the file has become", async () => {
    const host = realFiles();
    const written = () => Number(/wchar: (\d+)/.exec(readFileSync("/proc/self/io", "utf8"))[1]);
    const piece = 256 * 1024;
    host.put("f", "start");
    const before = written();
    for (let count = 0; count < 20; count++) await append(host, "f", "x".repeat(piece));
    expect(statSync(host.at("f")).size).toBe(5 + 20 * piece);
    for (let count = 0; count < 20; count++) await host.ok("undo_change");
    expect(written() - before).toBeLessThan(4 * 20 * piece);
    expect(host.tree()).toEqual({ f: "start" });
  });

  it("to a huge log is undone without a copy, and costs no other change", async () => {
    const host = realFiles();
    host.put("notes", "old");
    await write(host, "notes");
    host.put("log", "line\n");
    truncateSync(host.at("log"), 520 * MIB);
    const { ino, size } = statSync(host.at("log"));
    for (const line of ["one\n", "two\n"]) await append(host, "log", line);
    for (let count = 0; count < 3; count++) await host.ok("undo_change");
    expect(statSync(host.at("log"))).toMatchObject({ ino, size });
    expect(bytesIn(host.stateDir)).toBeLessThan(10_000);
    expect(host.text("notes")).toBe("old");
  });

  it.for([
    ["added to", (file) => appendFileSync(file, "!"), "old new!"],
    ["rewritten", (file) => writeFileSync(file, "old own"), "old own"],
  ])("is not undone once the end was %s", async ([, change, content]) => {
    const host = realFiles();
    host.put("f", "old");
    await append(host, "f", " new");
    change(host.at("f"));
    expect(await host.error("undo_change")).toContain("has changed since");
    expect(host.text("f")).toBe(content);
  });

  it("reaches hard links in the allowed folders, and no others", async () => {
    const host = realFiles();
    for (const [name, other] of Object.entries({ a: "twin", b: "../outside" })) {
      host.put(name, "old");
      linkSync(host.at(name), host.at(other));
      expect(await append(host, name, " new")).toContain("hard links");
    }
    expect([host.tree(), host.text("../outside")]).toEqual([{ a: "old new", twin: "old new", b: "old new" }, "old"]);
    for (let count = 0; count < 2; count++) await host.ok("undo_change");
    expect(host.tree()).toEqual({ a: "old", twin: "old", b: "old" });
  });

  it.skipIf(cantMount)("that does not fit leaves neither a part nor a record", async () => {
    const host = realFiles();
    smallDisk(host.at("small"));
    host.put("small/f", "old");
    const content = "x".repeat(2 * MIB);
    expect(await host.error("write_file", { path: "small/f", content, append: true })).toContain("Nothing was changed");
    expect([host.text("small/f"), await host.ok("list_changes")]).toEqual(["old", "No changes are recorded."]);
  });
});

describe("a wrong clock", () => {
  it.for([40 * DAY, -2 * HOUR, -400 * DAY, 4e6 * DAY])("that is off by %d ms loses no change or order", async (off) => {
    const { clock, start, host } = setUp();
    const other = start();
    await write(other, "f", "0");
    await write(host, "f", "1");
    clock.sleep(off);
    await write(other, "f", "2");
    await write(start(), "f", "3");
    clock.sleep(-off);
    await write(host, "f", "4");
    for (const content of "3210") {
      await start().ok("undo_change");
      expect(host.tree()).toEqual({ f: content });
    }
  });
});

describe("pruning", () => {
  it("goes by count and by days of use, and never takes the trash", async () => {
    const { clock, host } = setUp({ changes: 4 });
    host.put("gone", "x");
    await host.ok("trash_file", { path: "gone" });
    for (const path of "abcde") await write(host, path);
    for (let day = 1; day <= 31; day++) {
      expect(await kinds(host)).toEqual(["create", "create", "create", "create", "trash"]);
      clock.sleep(DAY);
      await host.ports.history.tidy();
    }
    expect(readdirSync(join(host.stateDir, "changes"))).toEqual([]);
    expect(await host.ok("undo_change")).toContain("from the trash");
  });

  it("lets large versions push out only large ones, and says so", async () => {
    const { host } = setUp({ bytes: 1600 });
    host.put("small", "old");
    const id = changeId(await write(host, "small"));
    host.put("large", "x".repeat(1000));
    for (const letter of "ab") expect(await write(host, "large", letter.repeat(1000))).not.toContain("no longer");
    expect(await write(host, "large")).toContain("1 older change can no longer be undone");
    await host.ok("undo_change", { id });
    expect(host.text("small")).toBe("old");
  });
});

it.for(["a listing", "tidying"])("lists a page without opening other links' records after %s", async (first) => {
  const { host, start } = setUp();
  const id = changeId(await write(host, "mine"));
  const theirs = Array.from({ length: 300 }, (_, index) => `1${String(index).padStart(11, "0")}`);
  const fileOf = (other) => join(host.stateDir, "changes", `${other}.json`);
  const record = { version: 1, at: "2026-01-01T00:00:00Z", link: "other", kind: "create", path: host.at("theirs") };
  for (const other of theirs) put(fileOf(other), JSON.stringify({ ...record, id: other }));
  await (first === "tidying" ? start().recover() : host.ok("list_changes"));
  // Opening one of these would be logged, which fails the test.
  for (const other of theirs) put(fileOf(other), "damaged");
  expect(await start().ok("list_changes")).toMatch(new RegExp(`^${id} .*mine"$`));
});

it.skipIf(cantMount).for([
  ["move_file", { from: "a", to: "new/b" }],
  ["trash_file", { path: "a" }],
])("reports the undoing of %s on a full disk as done, and remembers it", async ([tool, args]) => {
  const home = scratch();
  smallDisk(join(home, "full"));
  const host = realFiles({ home: join(home, "full") });
  host.put("a", "old");
  const id = changeId(await host.ok(tool, args));
  const filler = join(host.home, "filler");
  expect(() => writeFileSync(filler, Buffer.alloc(2 * MIB))).toThrow("ENOSPC");
  expect(await host.ok("undo_change")).toContain(`Undid change ${id}`);
  expect(host.tree()).toEqual({ a: "old" });
  rmSync(filler);
  expect(await realFiles({ home: host.home }).ok("list_changes")).toMatch(/\(undone\)$/);
});
