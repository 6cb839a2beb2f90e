import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { undoAsOwner } from "../../domain/owner/changes.js";
import { realFiles } from "../support/files.js";
import { lacks, put } from "../support/machine.js";

function project() {
  const host = realFiles({ scopes: { shell: "on" } });
  return {
    ...host,
    run: (command) => host.ok("run_command", { command }),
    sh: (command) => execFileSync("bash", ["-ec", command], { cwd: host.folder, encoding: "utf8" }),
  };
}

describe.skipIf(lacks("bash"))("undoing a command", () => {
  it("puts what it moved in from elsewhere in the trash, which is never pruned", async () => {
    const host = project();
    host.sh("mkdir ../in; echo only > ../in/paper; echo theirs > ../config; echo ours > config; echo 1 > inner");
    await setTimeout(100);
    await host.run("mv ../in ../config .; mv inner renamed; echo 2 > fresh");
    const answer = await host.ok("undo_change", {});
    expect(answer).toMatch(/To the trash, as it may be the only copy: "[^"]*paper", "[^"]*config"\./);
    expect([readdirSync(host.folder).sort(), host.text("config")]).toEqual([["config", "inner"], "ours\n"]);
    const trash = join(host.stateDir, "trash");
    const kept = readdirSync(trash, { recursive: true }).filter((name) => /paper$|config$/.test(name));
    expect(kept.map((name) => readFileSync(join(trash, name), "utf8")).sort()).toEqual(["only\n", "theirs\n"]);
    await host.ok("undo_change", { id: /This undo is change (\w+)/.exec(answer)[1] });
    expect([host.text("in/paper"), host.text("config")]).toEqual(["only\n", "theirs\n"]);
  });

  it.skipIf(lacks("setfacl"))("keeps a file's ACL, and so does not let its group in", async () => {
    const host = project();
    host.sh("echo one > f; chmod 600 f; setfacl -m u:1234:r f; echo one > plain; chmod 664 plain");
    const before = host.sh("getfacl f plain; cat f plain");
    await host.run("echo two | tee -a f plain");
    await host.ok("undo_change", {});
    expect(host.sh("getfacl f plain; cat f plain")).toBe(before);
  });

  it("audits the owner's paths, and none for a listing", async () => {
    const host = project();
    await host.ok("write_file", { path: "a", content: "1" });
    await host.ok("list_changes", {});
    expect(host.audit.at(-1).paths).toBeUndefined();
    await host.run("echo 2 > b");
    await undoAsOwner(host.ports, { since: 0 });
    expect(existsSync(host.at("b"))).toBe(false);
    expect(host.audit.at(-1).paths.toSorted()).toEqual([host.at("a"), host.at("b")]);
  });

  it("does not take a key that HEAD links to for a commit", async () => {
    const host = project();
    const key = put(join(host.folder, "..", "key"), "5ec2e7".padEnd(64, "0"));
    await host.run(`mkdir .git; ln -s ${key} .git/HEAD`);
    await host.run(`rm .git/HEAD; echo ${"a".repeat(40)} > .git/HEAD; : > a`);
    expect(await host.ok("undo_change", { since: "1h" })).not.toContain("5ec2e7");
  });
});
