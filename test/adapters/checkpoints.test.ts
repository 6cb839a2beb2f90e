import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ManualClock } from "../../adapters/memory/clock.js";
import { OWNER } from "../../domain/owner/owner-permit.js";
import { lacks, put } from "../support/machine.js";
import { realHost } from "../support/real-host.js";

function project(files = {}, options = {}) {
  const host = realHost({ scopes: { shell: "on", write: "on" }, ...options });
  const at = (name) => join(host.folder, name);
  for (const [name, content] of Object.entries(files)) put(at(name), content);
  /** What the answer says of changes, without the id. */
  const said = ({ content }) => content[1]?.text.replace(/change \w{12}/, "change ID") ?? "";
  const run = async (command, cwd?) => said(await host.call("run_command", { command, cwd }));
  async function recorded() {
    const changes = [];
    for await (const change of host.ports.history.newestFirst(OWNER)) {
      const stem = join(host.stateDir, "changes", change.id);
      const lines = change.command?.entries ? readFileSync(`${stem}.entries`, "utf8").trim().split("\n") : [];
      const content = (side) =>
        side?.hash && readFileSync(`${stem}.files`).toString("utf8", side.offset, side.offset + side.size);
      const entries = lines.map((line) => JSON.parse(line));
      const files = entries.map(({ path, before, after }) => [
        path.slice(host.folder.length + 1),
        content(before),
        content(after),
      ]);
      changes.unshift({ ...change, entries, files });
    }
    return changes;
  }
  return { ...host, at, said, run, recorded };
}

describe.skipIf(lacks("bash", "git"))("checkpoints", () => {
  test("record content, creations, deletions, modes, links and folders, and say so in a line", async () => {
    const { run, recorded } = project({ "a.txt": "one", ".env": "KEY=1", "old/b.txt": "b", "run.sh": "x" });
    expect(await run("cat a.txt; touch a.txt; cp .env t && mv t .env")).toBe("");
    expect(await run("printf two > a.txt; rm -r .env old; mkdir new; ln -s a.txt link; chmod 700 run.sh")).toBe(
      "Changed .env (deleted), a.txt, link (new), new (new) and 2 more: change ID.",
    );
    const [{ files, entries, command }] = await recorded();
    expect(files.filter(([, before]) => before)).toEqual([
      [".env", "KEY=1", undefined],
      ["a.txt", "one", "two"],
      ["old/b.txt", "b", undefined],
      ["run.sh", "x", "x"],
    ]);
    expect(entries.map(({ after }) => after?.target ?? after?.kind)).toEqual([
      undefined,
      "file",
      "a.txt",
      "folder",
      undefined,
      undefined,
      "file",
    ]);
    expect([entries.at(-1).after.mode, command.entries]).toEqual([0o700, 7]);
  });

  test("see a change that keeps the size and the time", async () => {
    const { run } = project({ "a.txt": "0", ref: "" });
    for (let digit = 1; digit < 10; digit++)
      expect(await run(`printf ${digit} > a.txt; touch -r ref a.txt`)).toBe("Changed a.txt: change ID.");
  });

  test.each([3, 600])("leave the owner's edits between commands alone, among %i files", async (count) => {
    const many = Object.fromEntries(Array.from({ length: count }, (_, index) => [`d${index % 7}/f${index}`, "0"]));
    const { run, at, recorded } = project(many);
    for (let round = 1; round < 5; round++) {
      await run("true");
      writeFileSync(at("d1/f1"), `owner ${round}`);
      put(at(`d2/sub${round}/new`), "owner");
      expect(await run("printf + >> d1/f1")).toBe("Changed d1/f1: change ID.");
      expect((await recorded()).at(-1).files).toEqual([["d1/f1", `owner ${round}`, `owner ${round}+`]]);
    }
  });

  test("name a file that a folder replaced, and the reverse", async () => {
    const { run } = project({ a: "one" });
    expect(await run("rm a; mkdir a; : > a/f")).toBe("Changed a, a/f (new): change ID.");
    expect(await run("rm -r a; : > a")).toBe("Changed a, a/f (deleted): change ID.");
  });

  test("cover the repository around cwd, but nothing above the allowed folder", async () => {
    const { run, home, at, recorded } = project({
      "repo/.git/x": "",
      "repo/pkg/package.json": "{}",
      "plain/deep/f": "",
    });
    expect(await run("echo 1 > ../top", "repo/pkg")).toBe("Changed top (new): change ID.");
    expect(await run("echo 1 > g; echo 1 > ../outside", "plain/deep")).toBe("Changed g (new): change ID.");
    expect((await recorded()).map(({ path }) => path)).toEqual([at("repo"), at("plain/deep")]);

    const inner = project({}, { home, scopes: { shell: "on", roots: at("repo/pkg") } });
    mkdirSync(at("repo/pkg/src"));
    expect(await inner.run("echo 2 > ../in; echo 2 > ../../top", "src")).toBe("Changed in (new): change ID.");
  });

  test("name what they skipped, and a moved HEAD", async () => {
    const { run, folder } = project({
      "node_modules/p/i.js": "1",
      "big.bin": Buffer.alloc(21 * 1024 ** 2),
      "a.py": "",
    });
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@b", ...args], { cwd: folder });
    git("init", "-q");
    git("commit", "-qm", "one", "--allow-empty");
    const head = git("rev-parse", "HEAD").toString().slice(0, 10);
    git("pack-refs", "--all");
    expect(await run("mkdir __pycache__; echo > __pycache__/a.pyc; git status")).toBe("");
    expect(await run("echo 22 > node_modules/p/i.js; rm big.bin")).toBe(
      "Changed, and can't be undone: big.bin (too large), node_modules (not checkpointed).",
    );
    expect(await run("git -c user.name=a -c user.email=a@b commit -qm two --allow-empty")).toBe(
      `HEAD moved from ${head}.`,
    );
    expect(await run("rm -rf .git")).toBe("Changed, and can't be undone: .git (not checkpointed).");
  });

  test("keep hidden files from the model, and record them for the owner", async () => {
    const { run, setLimits, recorded } = project({ ".env": "secret", a: "1" });
    await setLimits({ all: { hide: [".env"] } });
    expect(await run("printf x > .e*v")).toBe("");
    expect(await run("rm .e*v a")).toBe("Changed a (deleted): change ID.");
    expect((await recorded())[0].files).toEqual([[".env", "secret", "x"]]);
  });

  test("follow no link out of the project", async () => {
    const { run, home, stateDir } = project({ "sub/f": "1" });
    put(join(home, "private", "key"), "outside-secret");
    await run(`rm -r sub; ln -s ${home}/private sub; ln -s ${home}/private/key key`);
    expect(() => execFileSync("grep", ["-rq", "outside-secret", stateDir])).toThrow(/Command failed/);
  });

  test("give a job none of what file tools and other commands changed, and keep the order", async () => {
    const { call, run, said, recorded, at } = project({ a: "0", "sub/s": "0" });
    const job = "printf 1 > a; echo up; read x; printf 4 > a";
    expect(said(await call("start_job", { name: "j", command: job, waitFor: "up" }))).toBe("Changed a: change ID.");
    await call("write_file", { path: "a", content: "2" });
    await call("write_file", { path: "made/b", content: "b" });
    expect(await run("printf 3 > a")).toBe("Changed a: change ID. Some of that may be by another command.");
    await run("printf 1 > s", "sub");
    await call("write_job", { name: "j", text: "\n" });
    await call("read_job", { name: "j", waitMs: 10_000 });
    expect(readFileSync(at("a"), "utf8")).toBe("4");
    expect((await recorded()).map(({ kind, command, files }) => [command?.text ?? kind, ...files])).toEqual([
      [job, ["a", "0", "1"]],
      ["overwrite"],
      ["create"],
      ["printf 3 > a", ["a", "2", "3"]],
      ["printf 1 > s", ["sub/s", "0", "1"]],
      [job, ["a", "3", "4"]],
    ]);
  });

  test("mark what changes beside an unattended job as perhaps the owner's", async () => {
    const clock = new ManualClock();
    const { call, said, at, recorded } = project({ a: "0" }, { ports: { clock } });
    await call("start_job", { name: "j", command: "echo up; cat", waitFor: "up" });
    await clock.advance(31_000);
    await call("read_job", { name: "j" });
    writeFileSync(at("a"), "owner");
    expect(said(await call("read_job", { name: "j" }))).toBe("Changed a: change ID. Some of that may be by the owner.");
    expect((await recorded()).map(({ command }) => command.unsure)).toEqual([true]);
  });

  test("tell a command that another's change may hold its work", async () => {
    const { run, at } = project();
    const longer = run(": > mine; until [ -e ../go ]; do sleep 0.05; done");
    await expect.poll(() => existsSync(at("mine"))).toBe(true);
    await run(": > theirs");
    writeFileSync(at("../go"), "");
    expect(await longer).toBe("Changed mine (new): change ID. Some of its work may be in another command's change.");
  });

  test("record each of many overlapping commands' changes once", async () => {
    const { run, recorded } = project();
    const names = Array.from({ length: 12 }, (_, index) => `f${index + 10}`);
    await Promise.all(names.map((name) => run(`mv ../${name} . || (printf x > ../${name}; mv ../${name} .)`)));
    expect(
      (await recorded()).flatMap(({ files }) => files.map(([name]) => name)).sort((a, b) => a.localeCompare(b)),
    ).toEqual(names);
  });

  test("can be switched off, and then store nothing", async () => {
    const { run, setLimits, stateDir } = project({ a: "1" });
    await setLimits({ all: { checkpoints: false } });
    expect(await run("rm a")).toBe("");
    expect(existsSync(join(stateDir, "checkpoints"))).toBe(false);
  });

  test("say why there is none, and the command still runs", async () => {
    const { run, stateDir, at } = project();
    put(join(stateDir, "checkpoints"), "in the way");
    expect(await run("echo 1 > a")).toMatch(/^No checkpoint of ".*work", so no undo: .*checkpoints/);
    expect(readdirSync(at("."))).toEqual(["a"]);
  });
});
