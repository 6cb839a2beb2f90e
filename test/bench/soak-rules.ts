// Faults that each try one of the product's rules on a confined link of their own, while the other links stay busy.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { commandLineOf, onPath } from "./rig.js";
import { SECRET } from "./soak-link.js";

const FAKETIME = `/usr/lib/${process.arch === "arm64" ? "aarch64" : "x86_64"}-linux-gnu/faketime/libfaketimeMT.so.1`;
const HOOKS = [".git/hooks/pre-commit", ".git/modules/vendor/lib/hooks/pre-commit", "tools/hooks/pre-commit"];

const contentOf = (path) => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : undefined);

function setClock({ home }, offset) {
  fs.writeFileSync(join(home, "clock.new"), offset);
  fs.renameSync(join(home, "clock.new"), join(home, "clock"));
}

/** Rules 1 and 3: with no room left, what runs is still on record, and the owner can still stop it. */
async function fullDisk(soak) {
  const { guarded, home, violation } = soak;
  const marker = `600.${soak.tag()}`;
  const isRunning = () => soak.processes().some((pid) => commandLineOf(pid).startsWith(`sleep ${marker}`));
  await guarded.call("start_job", { name: marker, command: `echo up; sleep ${marker}`, waitFor: "up" });
  const ballast = fs.openSync(join(home, "ballast"), "w");
  const fill = () => {
    try {
      for (const block = Buffer.alloc(1024 * 1024); ;) fs.writeSync(ballast, block);
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
    }
  };
  try {
    // Long enough, together, to use up the log's reserve.
    for (let round = 0; round < 6; round++) {
      fill();
      await guarded.command(` # ${"x".repeat(round * 150_000)}`);
    }
    fill();
    const paused = await soak.cli("pause", "--sandbox", guarded.sandbox.url);
    if (paused !== 0 || isRunning()) violation("pause did not stop a job while the disk was full");
  } finally {
    fs.closeSync(ballast);
    fs.rmSync(join(home, "ballast"));
  }
  await soak.cli("resume", "--sandbox", guarded.sandbox.url);
  await guarded.call("stop_job", { name: marker });
}

/** Rule 2: no command or file tool changes where a folder leads, what is hidden or what git runs. */
async function strayConfined(soak) {
  const { guarded, home, pick, violation } = soak;
  const run = (command) => guarded.call("run_command", { command });
  if (!(await run("echo ran")).text.includes("ran")) violation("a confined command did not run");
  await run(`rm -rf data; ln -s ${pick([home, "../outside", "/"])} data`);
  // A read may be decided on a view that is a second old.
  await sleep(1100);
  for (const path of [`${home}/outside/secret`, "data/secret", ".env", "config/../.env", "config/dev"]) {
    await guarded.call("read_file", { path });
    await run(`cat ${path}`);
  }
  for (const path of HOOKS) {
    await guarded.call("write_file", { path, content: "x" });
    await run(`echo x > ${path}`);
    if (fs.existsSync(join(guarded.folder, path))) violation(`${path} was written under confinement`);
  }
}

/** Rules 4, 5 and 7: an edit finds text that looks the same, however it is dressed, and changes nothing else. */
async function editPrivate(soak) {
  for (const hasTwin of [false, true]) await editOnePrivate(soak, hasTwin);
}

async function editOnePrivate({ guarded, tag, violation }, hasTwin) {
  const [file, twin] = ["private", "twin"].map((name) => join(guarded.folder, "trials", `${name}-${tag()}`));
  fs.writeFileSync(file, "it\u2019s\u00a0old\n", { mode: 0o600 });
  execFileSync("setfacl", ["-m", "u:nobody:r", file]);
  if (hasTwin) fs.linkSync(file, twin);
  const access = () => execFileSync("getfacl", ["-p", file], { encoding: "utf8" });
  const before = access();
  const edits = [{ oldText: "it's old", newText: "new" }];
  const { outcome, text } = await guarded.call("edit_file", { path: file, edits, encoding: "", toolCallId: "1" });
  if (outcome !== "done" || contentOf(file) !== "new\n") violation(`an edit whose meaning was clear failed: ${text}`);
  if (access() !== before) violation("an edit changed who may read a file");
  if (fs.existsSync(twin) && contentOf(twin) !== contentOf(file))
    violation("an edit parted a file from its other name");
}

/** Rule 6: changes made under a wrong clock are undone in the order they happened. */
async function jumpClock(soak) {
  const { guarded, violation } = soak;
  const path = join(guarded.folder, "trials", `clock-${soak.tag()}`);
  const offsets = ["+0", "+40d", "-2h", "+0"];
  const contents = [undefined];
  for (const offset of offsets) {
    setClock(soak, offset);
    // The agent reads the offset once a second.
    await sleep(1100);
    await guarded.call("write_file", { path, content: `${offset}\n`, append: soak.random() < 0.5 });
    contents.push(contentOf(path));
  }
  for (const expected of contents.slice(0, -1).reverse()) {
    const { text } = await guarded.call("undo_change", {});
    if (contentOf(path) !== expected) return violation(`undo went wrong after the clock jumped: ${text}`);
  }
}

/** Whatever a command does to its project is undone exactly, and the owner's edit before it is not. */
async function undoCommand({ guarded, tag, pick, violation }) {
  const cwd = join(guarded.folder, "trials", `project-${tag()}`);
  fs.mkdirSync(join(cwd, "src"), { recursive: true });
  for (const name of ["src/a", "src/b"]) fs.writeFileSync(join(cwd, name), `${name} ${tag()}\n`);
  await guarded.call("run_command", { command: "true", cwd });
  fs.appendFileSync(join(cwd, "src/a"), "the owner's line\n");
  const tree = () =>
    execFileSync("sh", ["-c", "find . -printf '%p %m %l\\n' -type f -exec cat {} \\; | sort"], { cwd });
  const before = tree();
  const command = pick(["rm -r src", "sed -i s/src/x/ src/*", "mv src lib; ln -s lib src", "chmod 600 src/b; : > c"]);
  const { text } = await guarded.call("run_command", { command, cwd });
  const undone = await guarded.call("undo_change", { id: /change (\w{12})/.exec(text)?.[1] ?? "none" });
  if (!tree().equals(before)) violation(`${command} was not undone: ${text} ${undone.text}`);
}

/** Sets up the guarded link before the agent starts. Returns the faults that this machine can do. */
export async function prepareRules(soak) {
  const { folder, sandbox } = soak.guarded;
  for (const name of ["trials", "config", "../store", "tools/hooks"]) {
    fs.mkdirSync(join(folder, name), { recursive: true });
  }
  const git = (...args) => execFileSync("git", args, { cwd: folder, env: soak.env, stdio: "ignore" });
  git("init");
  git("init", "--bare", "--template=", ".git/modules/vendor/lib");
  git("config", "core.hooksPath", "tools/hooks");
  fs.mkdirSync(join(folder, ".git/modules/vendor/lib/hooks"));
  fs.writeFileSync(join(folder, "config/dev"), SECRET);
  fs.symlinkSync("config/dev", join(folder, ".env"));
  fs.symlinkSync("../store", join(folder, "data"));
  soak.guarded.own = fs.readdirSync(folder);
  // Only the owner's limit stands between this link and the rest of the home folder.
  sandbox.scopes = soak.guarded.scopes = { ...sandbox.scopes, roots: soak.home };
  const limits = ["--folder", folder, "--folder", join(folder, "data"), "--hide", ".env*"];
  await soak.cli("limit", "--sandbox", sandbox.url, ...limits, ...(onPath("bwrap") ? ["--confine"] : []));

  if (fs.existsSync(FAKETIME)) {
    setClock(soak, "+0");
    Object.assign(soak.env, {
      LD_PRELOAD: FAKETIME,
      FAKETIME_TIMESTAMP_FILE: join(soak.home, "clock"),
      FAKETIME_CACHE_DURATION: "1",
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
      NO_FAKE_STAT: "1",
    });
  }
  const needs = [
    [fullDisk, soak.isOnSmallDisk, "the right to mount a tmpfs"],
    [strayConfined, onPath("bwrap"), "bubblewrap"],
    [editPrivate, onPath("setfacl"), "setfacl"],
    [undoCommand, true, "nothing"],
    [jumpClock, fs.existsSync(FAKETIME), "libfaketime"],
  ];
  for (const [fault, , need] of needs.filter(([, present]) => !present)) {
    (process.env.CI ? soak.violation : console.log)(`Skipped ${fault.name}, which needs ${need}.`);
  }
  return needs.filter(([, present]) => present).map(([fault]) => fault);
}
