import { execFileSync } from "node:child_process";
import {
  appendFileSync,
  chmodSync,
  chownSync,
  existsSync,
  linkSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { sweepDrafts, withDraft } from "../../adapters/files/disk/drafts.js";
import { Journal } from "../../adapters/files/history/journal.js";
import { holding, PinnedFolder } from "../../adapters/files/disk/pinned.js";
import { ManualClock } from "../../adapters/memory/clock.js";
import { changeId, realFiles } from "../support/files.js";
import { lacks, put } from "../support/machine.js";

const edit = (path, oldText, newText) => ({ path, edits: [{ oldText, newText }] });
const SECOND_DISK = "/dev/shm";
const hasSecondDisk = existsSync(SECOND_DISK) && statSync(SECOND_DISK).dev !== statSync(tmpdir()).dev;

it.skipIf(lacks("mkfifo"))("refuses a FIFO at once, and searches past it", async () => {
  const host = realFiles();
  execFileSync("mkfifo", [host.at("pipe")]);
  for (const [tool, args] of [
    ["read_file", {}],
    ["write_file", { content: "x" }],
    ["edit_file", edit("pipe", "a", "b")],
    ["search_files", { pattern: "x" }],
  ]) {
    expect(await host.error(tool, { path: "pipe", ...args })).toContain("not a regular file");
  }
  expect(await host.ok("search_files", { path: ".", pattern: "x" })).toContain("No matches");
});

it("refuses a device at once", async () => {
  expect(await realFiles({ scopes: { roots: "/dev" } }).error("read_file", { path: "/dev/zero" })).toContain(
    "not a regular file",
  );
});

it("keeps mode and owner through a write, an edit and their undoing", async () => {
  const host = realFiles();
  host.put("run.sh", "one");
  if (process.getuid() === 0) chownSync(host.at("run.sh"), 1234, 4321);
  chmodSync(host.at("run.sh"), 0o751);
  const { mode, uid, gid } = statSync(host.at("run.sh"));
  for (const [tool, args] of [
    ["write_file", { path: "run.sh", content: "two" }],
    ["edit_file", edit("run.sh", "two", "three")],
    ["undo_change"],
    ["undo_change"],
  ]) {
    await host.ok(tool, args);
    expect(statSync(host.at("run.sh"))).toMatchObject({ mode, uid, gid });
  }
});

it("leaves a file's other hard links as they were", async () => {
  const host = realFiles();
  linkSync(put(join(host.home, "store"), "shared"), host.at("a"));
  await host.ok("write_file", { path: "a", content: "!", append: true });
  expect([host.text("a"), host.text("../store")]).toEqual(["shared!", "shared"]);
});

it("reads the start and the tail of a 1 TB file", async () => {
  const host = realFiles();
  host.put("huge.log", "first\n".repeat(2000));
  truncateSync(host.at("huge.log"), 1e12);
  appendFileSync(host.at("huge.log"), "\nlast but one\nlast\n");
  expect(await host.ok("read_file", { path: "huge.log", tail: 2 })).toBe("last but one\nlast\n");
  expect(await host.ok("read_file", { path: "huge.log", offset: 1000, limit: 1 })).toMatch(
    /^first\n\nLines 1000 to 1000/,
  );
  expect(await host.error("edit_file", edit("huge.log", "a", "b"))).toContain("at most 32 MiB");
  truncateSync(host.at("huge.log"), 30e6);
  expect(
    await host.error("edit_file", { path: "huge.log", edits: Array(5).fill({ oldText: "a", newText: "b" }) }),
  ).toContain("at most 4 edits");
});

it("lists one page of a folder of 100,000 entries, and how to get the next", async () => {
  const host = realFiles();
  for (let index = 0; index < 100_000; index++) writeFileSync(`${host.folder}/${String(index).padStart(5, "0")}`, "");
  const [page, note] = (await host.call("list_dir", { path: ".", limit: 100_000 })).content.map(({ text }) => text);
  const { length } = JSON.parse(page);
  expect(note).toContain(`Continue with offset ${length}.`);
  expect(JSON.parse(await host.ok("list_dir", { path: ".", offset: 99_999 }))).toMatchObject([{ name: "99999" }]);
});

it.skipIf(process.platform !== "linux")("leaves no descriptor open, after failures too", async () => {
  const host = realFiles();
  const round = async () => {
    await host.ok("write_file", { path: "d/e/a", content: "one" });
    for (const [tool, args] of [
      ["read_file", { path: "d/e/a" }],
      ["read_file", { path: "d/x" }],
      ["list_dir", { path: ".", depth: 3, limit: 1 }],
      ["edit_file", edit("d/e/a", "no", "x")],
      ["search_files", { path: ".", pattern: "one" }],
      ["move_file", { from: "d", to: "d" }],
      ["trash_file", { path: "d" }],
      ["undo_change"],
      ["undo_change"],
    ]) {
      await host.call(tool, args);
    }
  };
  await round();
  const open = readdirSync("/proc/self/fd").length;
  for (let count = 0; count < 5; count++) await round();
  await expect.poll(() => readdirSync("/proc/self/fd").length).toBeLessThanOrEqual(open);
});

describe.skipIf(!hasSecondDisk)("on another filesystem", () => {
  function setUp() {
    const far = mkdtempSync(join(SECOND_DISK, "ih-"));
    onTestFinished(() => rmSync(far, { recursive: true }));
    const host = realFiles({ scopes: { roots: far } });
    host.put(`${far}/d/sub/run.sh`, "content");
    chmodSync(`${far}/d/sub/run.sh`, 0o750);
    return { host, far };
  }

  it("trashes a folder and restores it with its modes, times and links", async () => {
    const { host, far } = setUp();
    host.link(`${far}/d/link`, "/nowhere");
    linkSync(`${far}/d/sub/run.sh`, `${far}/d/twin`);
    const before = statSync(`${far}/d/sub/run.sh`);
    await host.ok("trash_file", { path: "d" });
    expect(readdirSync(far)).toEqual([]);
    await host.ok("undo_change");
    expect(new Set(readdirSync(far, { recursive: true }))).toEqual(
      new Set(["d", "d/link", "d/sub", "d/sub/run.sh", "d/twin"]),
    );
    expect([host.text(`${far}/d/sub/run.sh`), statSync(`${far}/d/sub/run.sh`)]).toMatchObject([
      "content",
      { mode: before.mode, mtimeMs: expect.closeTo(before.mtimeMs, 0) },
    ]);
    expect(readdirSync(join(host.stateDir, "trash"))).toEqual([]);
  });

  it.skipIf(lacks("mkfifo"))("keeps the original whole when it can't be copied", async () => {
    const { host, far } = setUp();
    execFileSync("mkfifo", [`${far}/d/z`]);
    expect(await host.error("trash_file", { path: "d" })).toContain("not a regular file");
    expect([host.text(`${far}/d/sub/run.sh`), readdirSync(join(host.stateDir, "trash"))]).toEqual(["content", []]);
  });
});

describe("a draft that is hours old, as after the computer slept", () => {
  const age = (note) => utimesSync(note, 0, 0);

  it("is left to the call in this process that is still filling it", async () => {
    const { stateDir, folder } = realFiles();
    await holding(PinnedFolder.take(folder), (pinned) =>
      withDraft(stateDir, pinned, async (draft) => {
        put(join(draft.path, "copied"), "x");
        age(join(stateDir, "drafts", readdirSync(join(stateDir, "drafts"))[0]));
        await sweepDrafts(stateDir);
        expect(readdirSync(draft.path)).toEqual(["copied"]);
      }),
    );
  });

  it("is never seen half removed under its name by another process", async () => {
    const host = realFiles();
    const mark = `${process.ppid}-0123456789ab`;
    const draft = host.at(`.intentic-${mark}.tmp`);
    for (let index = 0; index < 50; index++) put(join(draft, String(index)), "x");
    age(put(join(host.stateDir, "drafts", mark), host.folder));
    const seen = new Set();
    const look = () => {
      try {
        seen.add(readdirSync(draft).length);
      } catch {
        // It has gone.
      }
    };
    let sweeping = true;
    void sweepDrafts(host.stateDir).finally(() => (sweeping = false));
    do look();
    while (await new Promise((resolve) => setImmediate(() => resolve(sweeping))));
    expect([...seen]).toEqual([50]);
    expect([host.tree(), readdirSync(join(host.stateDir, "drafts"))]).toEqual([{}, []]);
  });
});

describe("the journal", () => {
  it("changes nothing that it can't record", async () => {
    const host = realFiles();
    host.put("a", "old");
    put(join(host.stateDir, "changes"), "in the way");
    await host.error("write_file", { path: "a", content: "new" });
    expect(host.tree()).toEqual({ a: "old" });
  });

  it("outlives a restart, a damaged record and an altered saved version", async () => {
    const first = realFiles();
    const ids = [];
    for (const path of ["a", "b", "c"]) {
      first.put(path, "old");
      ids.push(changeId(await first.ok("write_file", { path, content: "new" })));
    }
    put(join(first.stateDir, "changes", `${ids[1]}.before`), "altered");
    put(join(first.stateDir, "changes", `${ids[2]}.json`), '{"version": 1, "id');
    const second = realFiles({ home: first.home });
    expect(await second.error("undo_change")).toContain("has been altered");
    await second.ok("undo_change", { id: ids[0] });
    expect(second.tree()).toEqual({ a: "old", b: "new", c: "new" });
  });

  it("keeps its order when the clock was set back", async () => {
    const host = realFiles();
    const id = changeId(await host.ok("write_file", { path: "a", content: "" }));
    const clock = new ManualClock();
    clock.sleep(-clock.now());
    expect((await new Journal({ machine: host.machine, clock, log: () => {} }).newId()) > id).toBe(true);
  });
});
