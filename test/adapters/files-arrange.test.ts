import { execFile, execFileSync } from "node:child_process";
import { chmodSync, existsSync, lstatSync, readlinkSync, symlinkSync, truncateSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { undoAsOwner } from "../../domain/owner/changes.js";
import { realFiles } from "../support/files.js";
import { buildKilledStep } from "../support/kills.js";
import { lacks } from "../support/machine.js";

const modeOf = (path) => lstatSync(path).mode & 0o7777;

test("a copy keeps modes and links, drops set-id bits, and its undo trashes a file too large to save", async () => {
  const { ok, put, at } = realFiles();
  const modes = { "a/run": 0o750, "a/in/secret": 0o400, "a/in": 0o555, a: 0o710 };
  for (const name of ["a/run", "a/in/secret", "a/setid", "a/large"]) put(name, name);
  truncateSync(at("a/large"), 21 * 1024 ** 2);
  symlinkSync("../nowhere", at("a/link"));
  execFileSync("mkfifo", [at("a/pipe")]);
  for (const [name, mode] of Object.entries({ ...modes, "a/setid": 0o4755 })) chmodSync(at(name), mode);
  expect(await ok("copy_file", { from: "a", to: "b" })).toMatch(/Left out pipes.*pipe"[^]*Set-user-id/);
  for (const [name, mode] of Object.entries(modes)) expect(modeOf(at(name.replace("a", "b")))).toBe(mode);
  expect([modeOf(at("b/setid")), readlinkSync(at("b/link"))]).toEqual([0o755, "../nowhere"]);
  expect(await ok("undo_change", {})).toMatch(/To the trash.*large/);
  expect(existsSync(at("b"))).toBe(false);
});

test.skipIf(lacks("setfacl"))("a copy is private where an ACL could widen access", async () => {
  const { ok, put, at, makeFolder } = realFiles();
  for (const name of ["a/masked", "plain"]) put(name, name);
  makeFolder("shared");
  execFileSync("setfacl", ["-m", "u:12345:rw,g::-", at("a/masked")]);
  execFileSync("setfacl", ["-dm", "u:12345:rw", at("shared")]);
  for (const [from, to] of [
    ["a", "b"],
    ["plain", "shared/plain"],
  ]) {
    expect(await ok("copy_file", { from, to })).toContain("private");
    expect(modeOf(at(to)) & 0o77).toBe(0);
  }
});

test.each(["move", "copy", "mkdir", "undo"])(
  "a killed %s is at most one change, and undo restores the tree",
  async (action) => {
    const program = buildKilledStep();
    const { ok, put, at, tree, stateDir, ports } = realFiles();
    for (const name of ["a", "b", "dir/x", "dir/sub/y"]) put(name, name);
    const before = tree();
    const moves = [
      ["b", "n/b"],
      ["a", "b"],
      ["dir", "m/dir"],
    ].map(([from, to]) => ({ from: at(from), to: at(to) }));
    const undo = () => undoAsOwner(ports).catch(({ message }) => message);
    const run = async (killAt) => {
      if (action === "undo") await ok("move_file", { moves });
      const task = {
        stateDir,
        now: Date.now(),
        action,
        path: at("n/deep"),
        moves: action === "copy" ? moves.slice(2) : moves,
        killAt,
      };
      const ran = await promisify(execFile)(process.execPath, [program, JSON.stringify(task)]).catch((error) => error);
      expect(ran.signal ?? ran.stderr).toBe(killAt ? "SIGKILL" : "");
      await undo();
      expect(tree(), `killed at step ${killAt}`).toEqual(before);
      expect(await undo()).toContain("nothing to undo");
      return Number(ran.stdout);
    };
    await run(0);
    const steps = await run(0);
    for (let killAt = 2; killAt < steps - 2; killAt += Math.ceil(steps / 6)) await run(killAt);
  },
  240_000,
);
