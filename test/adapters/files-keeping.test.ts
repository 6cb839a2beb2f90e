import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, chownSync, linkSync, mkdirSync, readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { describe, expect, it, onTestFinished } from "vitest";
import { isDiskFull } from "../../ports/failure.js";
import { explain } from "../../adapters/files/disk/failures.js";
import { recover } from "../../adapters/files/disk/mending.js";
import { createNodeFs } from "../../adapters/files/disk/node-fs.js";
import { ProcessRunner } from "../../adapters/process/runner.js";
import { changeId, realFiles } from "../support/files.js";
import { lacks, put, scratch } from "../support/machine.js";

const edit = (path, oldText, newText) => ({ path, edits: [{ oldText, newText }] });
const sh = (cwd, script) => execFileSync("sh", ["-ec", script], { cwd, encoding: "utf8" });
const diskOf = (host) => createNodeFs(host.stateDir, new ProcessRunner(host.machine));
const noAcls = lacks("setfacl", "setfattr");
const isRoot = process.getuid?.() === 0;
const cantMount = !isRoot || spawnSync("unshare", ["-m", "mount", "-t", "tmpfs", "none", "/tmp"]).status !== 0;

/** All about the entries but their content and times. */
const facts = (cwd, top) =>
  sh(cwd, `find ${top} | sort | while read f; do stat -c '%n %a %u %g %F' $f; getfattr -hd -m - -e hex $f; done`);

function mount(folder, options = "size=8m", type = "tmpfs") {
  mkdirSync(folder, { recursive: true });
  execFileSync("mount", ["-t", type, "-o", options, "none", folder]);
  onTestFinished(() => void execFileSync("umount", ["-l", folder]));
}

function killer(stateDir) {
  const outfile = join(scratch(), "killed.mjs");
  buildSync({ entryPoints: ["test/support/killed-change.ts"], bundle: true, platform: "node", format: "esm", outfile });
  return (change) => {
    const { status, signal, stderr } = spawnSync(process.execPath, [outfile, JSON.stringify({ stateDir, ...change })]);
    expect(signal ?? status, String(stderr)).toBeOneOf(["SIGKILL", 0]);
    return signal === "SIGKILL";
  };
}

describe.skipIf(noAcls)("a change of content", () => {
  it.for([
    ["an ACL on a private file", "chmod 600 f; setfacl -m u:1234:r f"],
    ["an ACL that shuts one user out", "setfacl -m u:1234:- f"],
    ["extended attributes", "setfattr -n user.origin -v 0x00ff f"],
    ["set-id bits", `${isRoot ? "chown 1234:4321 f;" : ""} chmod 6750 f`],
    ["no ACL in a folder with a default one", "chmod 640 f; setfacl -d -m u:1234:rwx ."],
    ["another hard link", "setfacl -m u:1234:r f; mkdir d; ln f d/twin"],
    ["a hard link outside", "setfacl -m u:1234:r f; ln f ../store"],
  ])("keeps %s", async ([, script]) => {
    const host = realFiles();
    host.put("f", "one");
    sh(host.folder, script);
    const before = facts(host.folder, ".");
    for (const [tool, args, text] of [
      ["write_file", { path: "f", content: "two" }, "two"],
      ["edit_file", edit("f", "two", "three"), "three"],
      ["undo_change", {}, "two"],
      ["undo_change", {}, "one"],
    ]) {
      expect(await host.ok(tool, args)).not.toContain("could not");
      expect([host.text("f"), facts(host.folder, ".")]).toEqual([text, before]);
    }
  });

  it("shows its draft to nobody, whatever the folder hands down", async () => {
    const host = realFiles();
    host.put("f", "one");
    sh(host.folder, "setfacl -d -m u:1234:rwx,o::rwx .");
    const fs = diskOf(host);
    const file = await fs.open({ path: host.at("f") });
    file.close();
    let modes;
    const drafts = () => readdirSync(host.folder).filter((name) => name !== "f");
    await fs.write({ path: host.at("f") }, [Buffer.from("two")], {
      replacing: file.stamp,
      beforeCommit: async () => void (modes = drafts().map((name) => statSync(host.at(name)).mode & 0o77)),
    });
    expect(modes).toEqual([0]);
  });
});

describe("hard links", () => {
  it("change together when all may be changed, and the answers say so", async () => {
    const host = realFiles();
    host.put("a/f", "a long one");
    host.makeFolder("b");
    linkSync(host.at("a/f"), host.at("b/twin"));
    expect(await host.ok("edit_file", edit("a/f", "a long one", "two"))).toMatch(/changed with it: .*twin/);
    expect(host.text("b/twin")).toBe("two");
    expect(await host.ok("undo_change")).toContain("changed with it");
    expect(host.text("b/twin")).toBe("a long one");
  });

  it.for(["../store", ".git/config"])("part when one is %s", async (other) => {
    const host = realFiles({ scopes: { shell: "off" } });
    linkSync(put(host.at(other), "one"), host.at("f"));
    expect(await host.ok("write_file", { path: "f", content: "two" })).toContain("Only this name was changed");
    expect([host.text("f"), host.text(other)]).toEqual(["two", "one"]);
  });

  it.for([
    [undefined, "the old content"],
    ["someone's repair", "someone's repair"],
  ])("are mended after a kill in mid-write, unless rewritten: %s", async ([since, expected]) => {
    const host = realFiles();
    linkSync(put(host.at("f"), "the old content"), host.at("twin"));
    expect(killer(host.stateDir)({ action: "write", path: host.at("f"), to: host.folder, step: 1 })).toBe(true);
    expect(host.text("f")).toBe("new old content");
    if (since) writeFileSync(host.at("f"), since);
    await host.ok("write_file", { path: "other", content: "" });
    expect([host.text("twin"), readdirSync(join(host.stateDir, "mending"))]).toEqual([expected, []]);
  });
});

describe.skipIf(cantMount || noAcls)("with a second disk", () => {
  function setUp(...disk) {
    const host = realFiles();
    mount(host.at("far"), ...disk);
    return host;
  }

  it("moves a folder there and back with all that belongs to it", async () => {
    const host = setUp();
    host.put("d/sub/f", "content");
    chownSync(host.at("d/sub/f"), 1234, 4321);
    sh(host.folder, "cd d; ln sub/f twin; ln -s nowhere link; chown -h 7:7 link; touch plain; chmod 2750 sub");
    sh(host.folder, "setfacl -m u:5:r d/twin; setfacl -d -m u:6:rx d/sub; setfattr -n trusted.a -v b d/twin d/sub");
    sh(host.folder, "setfacl -d -m u:9:rwx far");
    for (const name of ["d", "d/sub", "d/twin"]) utimesSync(host.at(name), 1000, 1000);
    const all = (cwd) => facts(cwd, "d") + sh(cwd, "stat -c %Y d d/sub d/twin; stat -c %h d/twin");
    const before = all(host.folder);
    expect(await host.ok("move_file", { from: "d", to: "far/d" })).not.toContain("could not");
    expect(all(host.at("far"))).toBe(before);
    await host.ok("trash_file", { path: "far/d" });
    await host.ok("undo_change");
    await host.ok("undo_change");
    expect([all(host.folder), host.text("d/twin"), readdirSync(host.at("far"))]).toEqual([before, "content", []]);
  });

  it("says what the other disk can't keep, and widens nothing", async () => {
    const host = setUp("defaults", "ramfs");
    linkSync(put(host.at("f"), "x"), host.at("twin"));
    chmodSync(host.at("f"), 0o600);
    sh(host.folder, "setfacl -m u:5:rw f; setfattr -n user.a -v b f");
    expect(await host.ok("move_file", { from: "f", to: "far/f" })).toMatch(/ACLs.*Extended attributes.*Hard links/s);
    expect(statSync(host.at("far/f")).mode & 0o777).toBe(0o600);
  });

  it.for([
    ["trash", "far/d"],
    ["restore", "far/d"],
    ["move", "far/d"],
    ["trash", "far/d/a"],
    ["trash", "near"],
  ])("undoes a %s of %s that was killed at any step", { timeout: 60_000 }, async ([action, name]) => {
    const host = setUp();
    for (const file of ["far/d/a", "far/d/b", "near"]) host.put(file, file);
    const [before, kill, fs] = [host.tree(), killer(host.stateDir), diskOf(host)];
    const [path, to] = [host.at(name), host.at("moved")];
    let step = 0;
    for (let killed = true; killed;) {
      const id = changeId(
        await (action === "move" ? host.ok("move_file", { from: path, to }) : host.ok("trash_file", { path })),
      );
      // Taken back behind the journal's back, the change is recorded and has not begun.
      if (action === "move") await fs.move({ path: to }, { path });
      if (action === "trash") await fs.restore({ path }, id);
      killed = kill({ action, path, to, id, step: ++step });
      await host.ok("undo_change", { id });
      await recover(host.stateDir);
      expect(host.tree(), `step ${step}`).toEqual(before);
    }
    expect(step).toBeGreaterThan(2);
  });

  it("blames the project's disk when a restore does not fit, and keeps the item", async () => {
    const host = setUp("size=1m");
    host.put("far/big", "x".repeat(700_000));
    await host.ok("trash_file", { path: "far/big" });
    host.put("far/filler", "x".repeat(700_000));
    expect(await host.error("undo_change")).toContain(`far/big" can't be written: the disk is full`);
    host.remove("far/filler");
    await host.ok("undo_change");
    expect(host.bytes("far/big").length).toBe(700_000);
  });

  it("leaves a hard-linked file whole when its disk fills", async () => {
    const host = setUp("size=64k");
    linkSync(put(host.at("far/f"), "old"), host.at("far/twin"));
    expect(await host.error("write_file", { path: "far/f", content: "x".repeat(200_000) })).toContain("disk is full");
    expect(host.text("far/twin")).toBe("old");
  });

  it.for(["folder", "stateDir"])("names a read-only %s", async (which) => {
    const host = realFiles();
    mount(host[which]);
    host.put("f", "one");
    execFileSync("mount", ["-o", "remount,ro", host[which]]);
    for (const [tool, args] of [
      ["write_file", { path: "f", content: "two" }],
      ["write_file", { path: "new/f", content: "two" }],
      ["trash_file", { path: "f" }],
      ["move_file", { from: "f", to: "g" }],
    ]) {
      expect(await host.error(tool, args)).toMatch(new RegExp(`(?=.*${host[which]}).*read-only (disk|file system)`));
    }
    expect(host.tree()).toEqual({ f: "one" });
  });
});

it.skipIf(process.platform === "win32")("tells a quota from a full disk", () => {
  const error = Object.assign(new Error("unknown"), { code: "UNKNOWN", errno: -constants.errno.EDQUOT });
  expect(isDiskFull(error)).toBe(true);
  expect(explain(error, "/f").message).toContain("quota");
});
