import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { computer, connectedAgent } from "../support/agent.js";
import { changeId, realFiles } from "../support/files.js";
import { lacks, put } from "../support/machine.js";

const writer = () => connectedAgent({ scopes: { write: "on" } });

it("lets the owner list and undo changes, whatever the grant, with and without the agent", async () => {
  const pc = await writer();
  const [notes, odd] = [put(join(pc.folder, "notes"), "old"), put(join(pc.folder, "a\x1b[2Jb"), "kept")];
  const written = changeId((await pc.call("write_file", { path: notes, content: "new" })).text);
  await pc.call("trash_file", { path: odd });
  await pc.grant({ roots: "" });

  const { stdout } = await pc.cli("changes");
  expect(stdout.trim().split("\n")).toEqual([
    expect.stringMatching(/trash .*a\\u001b\[2Jb$/),
    expect.stringMatching(`^${written} .*${pc.sandbox.url}  overwrite .*notes$`),
  ]);
  expect(await pc.cli("undo")).toMatchObject({ code: 0, stdout: expect.stringContaining("from the trash") });
  await pc.cli("run", "--stop");
  expect(await pc.cli("undo", written)).toMatchObject({ code: 0 });
  expect([notes, odd].map((file) => readFileSync(file, "utf8"))).toEqual(["old", "kept"]);

  expect(await pc.cli("undo", written)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: .*already undone/),
  });
  expect(JSON.parse((await pc.cli("changes", "--json")).stdout)).toMatchObject([
    { kind: "undo", sandbox: "owner", undo: { parts: [{ id: written }] } },
    { kind: "undo" },
    { kind: "trash", path: odd },
    { id: written, sandbox: pc.sandbox.url, undoneAt: expect.any(String) },
  ]);
  expect(
    pc
      .audit()
      .filter(({ tool, door }) => tool === "undo" && door === "cli")
      .map(({ phase, outcome }) => phase ?? outcome),
  ).toEqual(["start", "ok", "start", "ok", "start", "failed"]);
});

it("shows the stock agent's trash, and leaves it where it is", async () => {
  const pc = computer();
  expect(await pc.cli("changes")).toMatchObject({ code: 0, stdout: expect.stringContaining("No file changes") });
  expect(await pc.cli("undo")).toMatchObject({ code: 1, stderr: "error: There is nothing to undo.\n" });
  const item = put(join(pc.stateDir, "trash", "2026-01-02T03-04-05-678Z", "report.txt"), "x");
  expect((await pc.cli("changes")).stdout).toMatch(new RegExp(`no record of where it came from.*\\n.*${item}`));
  const [{ id, savedAt }] = JSON.parse((await pc.cli("changes", "--json")).stdout);
  expect(await pc.cli("undo", id)).toMatchObject({ code: 1, stderr: expect.stringContaining("Move it back yourself") });
  expect([savedAt, existsSync(item)]).toEqual([item, true]);
});

it("loses no edit when two processes change one file", async () => {
  const pc = await writer();
  const second = realFiles({ home: pc.home });
  const words = Array.from({ length: 16 }, (_none, index) => `<${index}>`);
  second.put("a", words.join(""));
  const answers = await Promise.all(
    words.map((oldText, index) =>
      (index % 2 ? pc : second).call("edit_file", { path: "a", edits: [{ oldText, newText: "x" }] }),
    ),
  );
  expect(answers.filter(({ isError }) => isError)).toEqual([]);
  expect(second.text("a")).toBe("x".repeat(16));
  expect(JSON.parse((await pc.cli("changes", "--json")).stdout)).toHaveLength(16);
});

it("leaves the old file whole when killed in mid-write, and clears the draft later", async () => {
  const pc = await writer();
  const file = put(join(pc.folder, "big"), "start", { mode: 0o640 });
  truncateSync(file, 8e9);
  const before = statSync(file);
  pc.call("write_file", { path: file, content: "AAAA", encoding: "base64" }).catch(() => undefined);
  await expect.poll(() => readdirSync(pc.folder).length, { interval: 5 }).toBe(2);
  pc.agent.child.kill("SIGKILL");
  await pc.agent.done;
  expect(statSync(file)).toMatchObject({ size: before.size, mode: before.mode, mtimeMs: before.mtimeMs });
  await pc.run();
  await pc.call("write_file", { path: "next", content: "" });
  await expect.poll(() => readdirSync(pc.folder)).toEqual(["big", "next"]);
});

it.skipIf(lacks("prlimit"))(
  "leaves the old file whole when there is no room for the new one, or for its saved version",
  async () => {
    const pc = await writer();
    const [small, large] = [put(join(pc.folder, "small"), "old"), put(join(pc.folder, "large"), "x".repeat(200_000))];
    execFileSync("prlimit", [`--pid=${pc.agent.child.pid}`, "--fsize=100000"]);
    for (const [path, content] of [
      [small, "x".repeat(200_000)],
      [large, "new"],
      ["new/deep/file", "x".repeat(200_000)],
    ]) {
      expect(await pc.call("write_file", { path, content })).toMatchObject({
        isError: true,
        text: expect.stringContaining("Nothing was changed"),
      });
    }
    expect([readdirSync(pc.folder), statSync(small).size, statSync(large).size]).toEqual([
      ["large", "small"],
      3,
      200_000,
    ]);
    expect((await pc.call("list_changes")).text).toBe("No changes are recorded.");
  },
);
