import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { computer, connectedAgent, PROGRAM } from "../support/agent.js";
import { changeId } from "../support/files.js";
import { lacks, put, scratch } from "../support/machine.js";
import { installReleaseState } from "../support/release.js";

const numbered = (length) => Array.from({ length }, (_, index) => `line ${index + 1}\n`).join("");
const changed = (patch) => patch.split("\n").filter((line) => /^[+-](?![+-]{2} )/.test(line));

async function project(files = {}) {
  const pc = await connectedAgent({ scopes: { write: "on", shell: "on" } });
  const at = (name) => join(pc.folder, name);
  for (const [name, content] of Object.entries(files)) put(at(name), content);
  async function call(tool, args) {
    const answer = await pc.call(tool, args);
    expect(answer.isError, answer.text).toBeFalsy();
    return answer.text;
  }
  return {
    ...pc,
    at,
    call,
    sh: (command) => call("run_command", { command, cwd: pc.folder }),
    write: (name, content, more = {}) => call("write_file", { path: at(name), content, ...more }),
    /** Changes one piece of a file, as the sandbox or as its owner. */
    swap: (name, old, next) => call("write_file", { path: at(name), content: text(at(name)).replace(old, next) }),
    own: (name, old, next) => put(at(name), text(at(name)).replace(old, next)),
    async diff(...args) {
      const result = await pc.cli("diff", ...args);
      expect(result).toMatchObject({ code: 0, stderr: "" });
      return result.stdout;
    },
  };
}

const text = (path) => readFileSync(path, "utf8");

function tree(folder) {
  return Object.fromEntries(
    readdirSync(folder, { recursive: true }).flatMap((name) => {
      const [path, stats] = [join(folder, name), lstatSync(join(folder, name))];
      if (stats.isDirectory()) return [];
      return [[name, stats.isSymbolicLink() ? `-> ${readlinkSync(path)}` : `${stats.mode & 0o100} ${text(path)}`]];
    }),
  );
}

it.skipIf(lacks("git", "patch"))("prints mixed work as a patch that the real programs reverse", async () => {
  const pc = await project({
    "a.txt": numbered(30),
    "dos.txt": "one\r\ntwo\r\n",
    "bom.txt": "\ufeffone\n",
    "a b é.txt": "no end",
    ".env": "KEY=1\n",
    "run.sh": "\techo\n",
    "old.txt": numbered(9),
    "log.txt": "first\n",
    "junk/deep/x.txt": "x\n",
    "gone.txt": "gone\n",
    "swapped.txt": "old\n",
    hollow: "",
  });
  symlinkSync("a.txt", pc.at("link"));
  const start = tree(pc.folder);
  await pc.swap("a.txt", "line 2\n", "two\n");
  await pc.sh(`sed -i s/two/2/ a.txt dos.txt; sed -i s/1/2/ .env; echo ! >> "a b é.txt"; chmod +x run.sh; rm gone.txt`);
  await pc.sh(`ln -sf dos.txt link; ln -s a.txt fresh; touch empty; rm hollow; echo 2 >> bom.txt; echo x > $'e\\e[2J'`);
  await pc.write("src/new.txt", "new\n");
  await pc.write("log.txt", "second\n", { append: true });
  await pc.write("log.txt", "third\n", { append: true });
  await pc.call("move_file", { from: pc.at("old.txt"), to: pc.at("moved.txt") });
  await pc.swap("moved.txt", "line 5", "five");
  await pc.call("trash_file", { path: pc.at("junk") });
  await pc.write("draft", "next\n");
  await pc.call("trash_file", { path: pc.at("swapped.txt") });
  await pc.call("move_file", { from: pc.at("draft"), to: pc.at("swapped.txt") });

  const patch = await pc.diff("--since", "1h");
  const headers = patch.match(/^diff --git .*/gm);
  expect(headers).toEqual([...new Set(headers)]);
  expect(patch).not.toMatch(/\x1b|in between/);
  for (const [program, ...args] of [
    ["git", "apply", "-R"],
    ["patch", "-R", "-p1", "--force"],
  ]) {
    const copy = scratch();
    cpSync(pc.folder, copy, { recursive: true, verbatimSymlinks: true });
    const result = spawnSync(program, args, { cwd: copy, input: patch, encoding: "utf8" });
    expect(result.status, result.stdout + result.stderr + patch).toBe(0);
    expect(tree(copy)).toEqual(start);
  }
  const stat = await pc.diff("--since", "1h", "--stat");
  for (const line of ["log.txt: changed; +2 -0", "old.txt -> moved.txt: moved; +1 -1", "junk: deleted folder"])
    expect(stat.split("\n")).toContain(line);
});

it("never shows the owner's edits as the sandbox's, and leaves out what was undone", async () => {
  const pc = await project({ "a.txt": numbered(30), "b.txt": "1\n", "c.txt": "c\n" });
  const first = changeId(await pc.swap("a.txt", "line 2\n", "two\n"));
  pc.own("a.txt", "line 3\n", "mine\n");
  await pc.sh("sed -i 's/line 20/twenty/' a.txt");
  pc.own("a.txt", "line 21\n", "mine too\n");
  await pc.write("b.txt", "2\n");
  pc.own("b.txt", "2", "3");
  await pc.write("b.txt", "4\n");
  const undone = changeId(await pc.write("c.txt", "d\n"));
  await pc.cli("undo", undone);

  const patch = await pc.diff("--since", "1h");
  expect(changed(patch)).toEqual(["-line 2", "+two", "-line 20", "+twenty", "-1", "+2", "-3", "+4"]);
  expect(patch.match(/^diff --git a\/a.txt/gm)).toHaveLength(1);
  expect(patch).toContain("part 2 of 2");
  expect(changed(await pc.diff(first))).toEqual(["-line 2", "+two"]);
  expect(changed(await pc.diff())).toEqual(["-3", "+4"]);
  expect(await pc.diff(undone)).toMatch(/\(undone\)[^]*-c\n\+d\n/);
});

it("makes odd content harmless or gives it one line, and survives a reader that leaves", async () => {
  const pc = await project({ wide: Buffer.from("\ufeffalt\r\n", "utf16le"), "node_modules/x": "" });
  await pc.write("wide", "größer\r\n");
  await pc.write("odd", "a\x1b[2J\u202eb\rc\n");
  await pc.sh("head -c 99 /dev/zero > blob; seq 2000000 > huge; seq 99999 > long; rm -r node_modules");
  const patch = await pc.diff("--since", "1h");
  for (const piece of ["+größer\r\n", "UTF-16LE", "+a\\u001b[2J\\u202eb\\rc\n", "# blob: new; binary, 99 bytes\n"])
    expect(patch.slice(0, 2000) + patch.slice(-2000)).toContain(piece);
  expect(patch.slice(0, 2000)).toMatch(/not covered.*node_modules[^]*# huge: new; over 8 MiB/);
  const piped = ["-c", 'set -o pipefail; "$@" diff | head -1', "-", ...PROGRAM];
  expect(execFileSync("bash", piped, { env: pc.env, encoding: "utf8" })).toMatch(/^# \w{12} .* command .*\n$/);
});

it.skipIf(lacks("script"))(
  "colours a terminal unless NO_COLOR is set, and shows a CR that is the difference",
  async () => {
    const pc = await project({ "a.txt": "one\r\n" });
    await pc.write("a.txt", "one\n");
    const onTerminal = (NO_COLOR) =>
      execFileSync("script", ["-qec", `"${PROGRAM.join('" "')}" diff`, "/dev/null"], {
        env: { ...pc.env, NO_COLOR },
        encoding: "utf8",
      });
    expect(onTerminal("")).toContain("\x1b[31m-one\\r\x1b[m");
    expect(onTerminal("1")).toContain("\n-one\\r\r\n+one\r\n");
  },
);

it("shows what a running job has changed so far", async () => {
  const pc = await project();
  await pc.call("start_job", { name: "slow", command: "echo early > made; sleep 60", cwd: pc.folder });
  await expect.poll(() => existsSync(pc.at("made")) && text(pc.at("made"))).toBe("early\n");
  expect(changed(await pc.diff())).toEqual(["+early"]);
});

it("shows the release's history by finding content by its fingerprint, or says that it can't", async () => {
  const pc = computer();
  const { changeIds, sandboxUrl } = installReleaseState(pc.home);
  const { stdout } = await pc.cli("diff", "--since", "2020-01-01", "--sandbox", sandboxUrl);
  expect(changed(stdout).join(" ")).toMatch(/^-port=1 \+port=\d+ -junk -one \+one.* \+made -first \+second$/);
  expect(stdout).toContain("rename from old.txt\nrename to renamed.txt");
  expect(changed((await pc.cli("diff", changeIds.at(-1))).stdout)).toHaveLength(2);
  rmSync(join(pc.folder, "notes.txt"));
  expect((await pc.cli("diff", changeIds[1])).stdout).toContain("notes.txt: changed; can't be shown");
  for (const [args, message] of [
    ["nope", 'no change "nope"'],
    ["x --since 1h", "not both"],
    ["--sandbox other.test", "no link"],
  ])
    expect(await pc.cli("diff", ...args.split(" "))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(message),
    });
});

it("shows what an undo left standing, and says what may be another's work", async () => {
  const pc = await project({ a: "a1\n", b: "b1\n" });
  await pc.call("start_job", { name: "j", command: "echo up; cat", cwd: pc.folder, waitFor: "up" });
  await pc.sh("sed -i s/1/2/ a b");
  await pc.call("stop_job", { name: "j" });
  pc.own("b", "b2", "mine");
  const undone = (await pc.cli("undo", "--skip-changed")).stdout;
  const rest = await pc.diff("--since", "1h");
  expect(changed(rest)).toEqual(expect.arrayContaining(["-b1", "+b2"]));
  expect(rest).not.toContain("a2");
  expect(rest).toMatch(/partly undone[^]*another command that ran at the same time/);
  expect(await pc.diff(/This undo is change (\w+)/.exec(undone)[1])).toContain("no diff of its own");
});

it("shows what a command did before its agent was killed, as perhaps the owner's", async () => {
  const pc = await project({ a: "a1\n" });
  void pc.sandbox.call("run_command", { command: "rm a; sleep 20" }).catch(() => undefined);
  await expect.poll(() => existsSync(pc.at("a"))).toBe(false);
  pc.agent.child.kill("SIGKILL");
  await pc.agent.done;
  await expect.poll(() => pc.diff("--since", "1h")).toMatch(/may include your own edits[^]*-a1/);
});
