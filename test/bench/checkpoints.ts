import { strict as assert } from "node:assert";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { commandLineOf, median, memoryOf, timed, withAgent } from "./rig.js";

const FILES_PER_FOLDER = 20;
const measured = new Map();

/** A committed repository of 2 KB files, four folders deep. */
function repository(folder, files, env) {
  for (let index = 0; index < files; index++) {
    const leaf = Math.floor(index / FILES_PER_FOLDER);
    const path = join(folder, "packages", `p${leaf % 30}`, "src", `m${leaf}`);
    if (index % FILES_PER_FOLDER === 0) mkdirSync(path, { recursive: true });
    writeFileSync(join(path, `file${index}.ts`), `// ${index}\n`.padEnd(2048, "x"));
  }
  const git = (...args) => execFileSync("git", args, { cwd: folder, env, stdio: "ignore" });
  git("init");
  git("add", "-A");
  git("-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", "commit", "-qm", "all");
}

function measure(program, files) {
  const prepare = ({ folders, env }) => repository(folders[0], files, env);
  return withAgent(program, { scopes: { shell: "on" }, prepare }, async ({ call, start, processes }) => {
    const run = (command, answer) => timed(async () => assert.match(await call("run_command", { command }), answer));
    const nothing = () => run("true", /^Exit code 0 \(success\)\.[^\n]*(\n\(no output\))?$/);
    const status = () => timed(async () => assert.deepEqual(await start(["git", "status"]).done, [0, null]));
    const first = await nothing();
    const [unchanged, changed, baseline] = [[], [], []];
    for (let round = 0; round < 9; round++) {
      baseline.push(await status());
      unchanged.push(await nothing());
      changed.push(await run("echo x >> packages/p0/src/m0/file0.ts", /Changed .*file0\.ts: change/));
    }
    const scanner = processes().find((pid) => commandLineOf(pid).includes("scanner."));
    const memory = memoryOf(scanner, "VmHWM");
    // As it does by itself after two minutes without a command.
    process.kill(scanner, "SIGTERM");
    while (processes().includes(scanner)) await sleep(100);
    await sleep(500);
    const [git, resumed] = [median(baseline), await nothing()];
    return {
      first: { ours: first },
      memory: { ours: memory },
      unchanged: { ours: median(unchanged), baseline: git },
      changed: { ours: median(changed), baseline: git },
      resumed: { ours: resumed, baseline: git },
    };
  });
}

/** The rows of one size share a run. */
export const checkpointRows = (files, key) => {
  const row = (field, work, rest) => ({
    key,
    work,
    ...rest,
    async measure(program) {
      const name = `${files} ${program}`;
      if (!measured.has(name)) measured.set(name, await measure(program, files));
      return measured.get(name)[field];
    },
  });
  const versusGit = { against: "`git status`", unit: "ms" };
  return [
    row("unchanged", `A command that changes nothing, ${files.toLocaleString("en")} files`, {
      ...versusGit,
      target: 4,
    }),
    row("changed", "One that changes a file", versusGit),
    row("resumed", "The first after two minutes without one", versusGit),
    row("first", "The first ever, which saves every file", { unit: "ms" }),
    row("memory", "The scanner's peak RSS", { unit: "MiB" }),
  ];
};
