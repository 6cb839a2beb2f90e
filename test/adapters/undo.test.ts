import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { listChanges, undoAsOwner } from "../../domain/owner/changes.js";
import { OWNER } from "../../domain/owner/owner-permit.js";
import { realFiles } from "../support/files.js";
import { buildKilledStep } from "../support/kills.js";
import { lacks } from "../support/machine.js";

function snapshot(folder, prefix = "") {
  return readdirSync(folder).flatMap((name) => {
    if (name === ".git") return [];
    const path = join(folder, name);
    const stats = lstatSync(path);
    const line = `${prefix}${name} ${stats.mode.toString(8)}`;
    if (stats.isDirectory()) return [line, ...snapshot(path, `${prefix}${name}/`)];
    return [`${line} ${stats.isFile() ? readFileSync(path, "latin1") : readlinkSync(path)}`];
  });
}

function project(files = { a: "a x", "d/a": "da x", "d/e/b": "b x" }) {
  const host = realFiles({ scopes: { shell: "on" } });
  for (const [name, content] of Object.entries(files)) host.put(name, content);
  return {
    ...host,
    run: (command) => host.call("run_command", { command }),
    sh: (command) => execFileSync("bash", ["-c", command], { cwd: host.folder }),
    state: () => snapshot(host.folder),
    owner: async (request) => (await undoAsOwner(host.ports, request)).join("\n"),
  };
}

const undoId = (answer) => /This undo is change (\w+)/.exec(answer)[1];
const ALL = { since: "1h" };

const name = fc.constantFrom("a", "a", "b", "d", "d/a", "d/e", "d/e/b", "n", "n/m/c");
const content = fc.constantFrom("", "x", "one\r\nx\r\n");
const commandOf = ([template, first, second]) => [
  "run_command",
  { command: template.replaceAll("$1", first).replaceAll("$2", second) },
];
const templates = fc.constantFrom(
  "sed -i s/x/xy/ $1",
  "rm -r $1",
  "mv $1 $2",
  "chmod 700 $1; chmod 750 $2",
  "ln -s $1 $2",
  "mkdir -p $1; echo x >> $2",
  "rm -rf $1; mkdir -p $1/in; echo x > $1/in/f",
  "rm -rf $1; echo x > $1",
  "rm -rf $1; ln -s d $1",
  "git checkout -q -- .",
);
const action = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(templates, name, name).map(commandOf) },
  {
    weight: 2,
    arbitrary: fc.tuple(fc.constant("write_file"), fc.record({ path: name, content, append: fc.boolean() })),
  },
  name.map((path) => ["edit_file", { path, edits: [{ oldText: "x", newText: "xz", replaceAll: true }] }]),
  fc.tuple(fc.constant("move_file"), fc.record({ from: name, to: name })),
  fc.tuple(fc.constant("trash_file"), fc.record({ path: name })),
);

describe.skipIf(lacks("bash", "git"))("undoing commands and stretches", { timeout: 300_000 }, () => {
  it("restores the tree after random tool calls and commands, and so does undoing the undo", async () => {
    const property = fc.asyncProperty(
      fc.array(fc.noBias(action), { minLength: 10, maxLength: 10 }),
      async (actions) => {
        const host = project();
        host.sh("git init -q && git add .");
        const before = host.state();
        await host.ok("write_file", { path: "first", content: "1" });
        for (const [tool, args] of actions) await host.call(tool, args);
        const after = host.state();
        await host.ok("undo_change", { ...ALL, dryRun: true });
        expect(host.state()).toEqual(after);
        let answer = await host.ok("undo_change", ALL);
        expect(host.state()).toEqual(before);
        expect(await host.error("undo_change", ALL)).toContain("nothing to undo");
        for (const tree of [after, before]) {
          answer = await host.ok("undo_change", { id: undoId(answer) });
          expect(host.state()).toEqual(tree);
        }
        await host.close();
      },
    );
    await fc.assert(property, { seed: 14, numRuns: Number(process.env.UNDO_RUNS ?? 5), endOnFailure: true });
  });

  it("names a file that someone else changed between the changes, and can go on without it", async () => {
    const host = project();
    await host.run("echo 1 > a; echo 1 > d/a");
    host.put("a", "owner");
    await host.ok("write_file", { path: "a", content: "2" });
    const after = host.state();
    expect(await host.error("undo_change", ALL)).toMatch(/Nothing was undone.*work\/a".*skipChanged/);
    expect(host.state()).toEqual(after);
    const answer = await host.ok("undo_change", { ...ALL, skipChanged: true });
    expect([host.text("a"), host.text("d/a")]).toEqual(["owner", "da x"]);
    await host.ok("undo_change", { id: undoId(answer) });
    expect(host.state()).toEqual(after);
  });

  it("takes back what it has done when a step fails", async () => {
    const host = project();
    await host.ok("write_file", { path: "a", content: "1" });
    await host.run("rm -r d; echo 1 > new");
    const after = host.state();
    const fs = { ...host.ports.fs, write: () => Promise.reject(new Error("the disk broke")) };
    await expect(undoAsOwner({ ...host.ports, fs }, { since: 0 })).rejects.toThrow("the disk broke");
    expect(host.state()).toEqual(after);
    expect((await listChanges(host.ports)).map(({ kind, undoneAt }) => undoneAt ?? kind)).toEqual([
      "command",
      "overwrite",
    ]);
  });

  it("keeps hidden files from the model, and leaves them for the owner", async () => {
    const host = project({ a: "a", "d/secret.env": "KEY" });
    const before = host.state();
    await host.run("rm -r a d; mkdir n; echo 1 > n/$(echo sec)ret.env");
    await host.setLimits({ all: { hide: ["*.env"] } });
    const answers = [
      await host.ok("list_changes"),
      await host.ok("undo_change", { dryRun: true }),
      await host.ok("undo_change"),
    ];
    expect(answers.join()).not.toContain("secret");
    expect(host.tree()).toEqual({ a: "a", d: "(folder)", n: "(folder)", "n/secret.env": "1\n" });
    expect(await host.error("undo_change")).toBe("There is nothing to undo.");
    await host.owner({ since: 0 });
    expect(host.state()).toEqual(before);
  });

  it("trashes a file that has no copy, keeps a folder with other things, and says so", async () => {
    const host = project({ big: "small" });
    await host.run("mkdir -p p/node_modules/x; echo 1 > p/f; truncate -s 21M big");
    const answer = await host.ok("undo_change");
    expect(answer).toMatch(/folders stay.*work\/p".*\nTo the trash.*big".*\n.*can't be undone: "p\/node_modules"/);
    expect([host.text("big"), host.text("p/f"), existsSync(host.at("p/node_modules/x"))]).toEqual([
      "small",
      undefined,
      true,
    ]);
    expect(await host.error("undo_change", ALL)).toBe("There is nothing to undo.");
    await host.ok("undo_change", { id: undoId(answer) });
    expect([lstatSync(host.at("big")).size, host.text("p/f")]).toEqual([21 * 1024 ** 2, "1\n"]);
  });

  it("undoes what may be the owner's own editing only when told to", async () => {
    const host = project();
    await host.run("echo 1 > a");
    await host.run("echo 1 > d/a");
    const { history } = host.ports;
    const change = await history.find((await listChanges(host.ports))[0].id, OWNER);
    await history.record({ ...change, command: { ...change.command, unsure: true } }, OWNER);
    await expect(host.owner({ since: 0 })).rejects.toThrow(/unattended.*--skip-changed.*--include-unsure/);
    expect(await host.owner({})).toContain(`Passed over ${change.id}`);
    expect([host.text("a"), host.text("d/a")]).toEqual(["a x", "1\n"]);
    await host.owner({ since: 0, includeUnsure: true });
    expect(host.text("d/a")).toBe("da x");
  });

  it("is finished by a second run after a kill, and can then be undone as a whole", async () => {
    const program = buildKilledStep();
    let killed = true;
    let killAt = 1;
    for (; killed; killAt += Number(process.env.UNDO_KILL_STRIDE ?? 5)) {
      const host = project();
      const before = host.state();
      await host.ok("write_file", { path: "a", content: "1" });
      await host.run("rm -r d; echo 2 > d; echo 2 > a");
      await host.ok("move_file", { from: "d", to: "m/d" });
      const after = host.state();
      const order = { action: "undo", stateDir: host.stateDir, now: Date.now(), request: { since: 0 }, killAt };
      const { signal, stderr } = spawnSync(process.execPath, [program, JSON.stringify(order)]);
      expect(String(stderr)).toBe("");
      killed = signal === "SIGKILL";
      await host.owner({ since: 0 }).catch((error) => expect(error.message).toContain("nothing to undo"));
      expect(host.state(), `step ${killAt}`).toEqual(before);
      await host.owner({ id: (await listChanges(host.ports))[0].id });
      expect(host.state(), `step ${killAt}`).toEqual(after);
      await host.close();
    }
    expect(killAt).toBeGreaterThan(20);
  });
});
