import { execFile, spawn } from "node:child_process";
import { readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ProcessRunner } from "../../adapters/process/runner.js";
import { PS_COLUMNS, psTable } from "../../adapters/process/table.js";
import { endTree } from "../../adapters/process/tree.js";
import { isAlive, lacks } from "../support/machine.js";
import { pidsIn, shellHost } from "../support/shells.js";

vi.mock("node:child_process", { spy: true });

const SLEEP = { file: "/bin/sleep", args: ["99"] };

describe("windowsHide", () => {
  test("only the runner can start a process, besides the terminal adapters and the keeper of `ic`", () => {
    const sources = ["domain", "ports", "adapters", "cli"]
      .flatMap((top) => readdirSync(top, { recursive: true }).map((name) => join(top, name)))
      .filter((path) => path.endsWith(".ts"));
    const starters = sources.filter((path) =>
      /child_process|Bun\.(spawn|\$)|"node-pty"|node:cluster/.test(readFileSync(path, "utf8")),
    );
    expect(starters.sort()).toEqual([
      "adapters/fleet/keeper.ts",
      "adapters/process/runner.ts",
      "adapters/shell/terminal/bun-terminal.ts",
      "adapters/shell/terminal/node-terminal.ts",
    ]);
    // The keeper runs in a process of its own, where the spy below can't see it.
    const keeper = readFileSync(starters[0], "utf8");
    expect(keeper).toContain('import { spawn, spawnSync } from "node:child_process";');
    const keeperStarts = keeper.match(/\bspawn(Sync)?\([^]*?\}\)/g);
    expect(keeperStarts.map((call) => call.includes("windowsHide: true"))).toEqual([true, true]);
    expect(readFileSync(starters[1], "utf8")).toContain(
      'import { type ChildProcess, execFile, spawn, type StdioOptions } from "node:child_process";',
    );
  });

  test("every start passes it, taskkill included", async () => {
    const runner = new ProcessRunner({ ...shellHost().machine, platform: "win32" });
    vi.clearAllMocks();
    await runner.run({ file: "/bin/true", args: [], timeoutMs: 30_000 });
    await runner.start({ file: "/bin/true", args: [], independent: true });
    const child = await runner.start(SLEEP);
    await runner.endAll();
    await child.exited;
    expect(execFile.mock.calls.map(([file, args]) => [file, ...args])).toEqual([
      ["C:\\Windows\\System32\\taskkill.exe", "/PID", String(child.pid), "/T", "/F"],
    ]);
    expect([...spawn.mock.calls, ...execFile.mock.calls].map((call) => call[2].windowsHide)).toEqual([
      true,
      true,
      true,
      true,
    ]);
  });
});

describe("run", () => {
  test("collects output, and says why it cut a program short", async () => {
    const { runner } = shellHost();
    expect((await runner.run({ file: "/bin/cat", args: [], input: "hi", timeoutMs: 30_000 })).stdout.toString()).toBe(
      "hi",
    );
    expect((await runner.run({ ...SLEEP, timeoutMs: 50 })).cutShort).toBe("deadline");
    expect(await runner.run({ file: "yes", args: [], timeoutMs: 30_000, maxBytes: 4 })).toMatchObject({
      cutShort: "overflow",
      stdout: Buffer.from("y\ny\n"),
    });
    await expect(runner.run({ file: "/nowhere", args: [], timeoutMs: 1 })).rejects.toThrow(
      "/nowhere could not be started: it was not found.",
    );
  });
});

describe("leftovers", () => {
  /** Rewrites one field of each entry's name. Field 2 is when its owner started, so another value there means a dead owner. */
  function alter(stateDir, changes) {
    const folder = join(stateDir, "running");
    for (const name of readdirSync(folder))
      renameSync(join(folder, name), join(folder, Object.assign(name.split("."), changes).join(".")));
  }

  test("a live owner's children are left alone, and a dead one's are ended", async () => {
    const { runner, machine, stateDir } = shellHost();
    const child = await runner.start(SLEEP);
    const free = await runner.start({ ...SLEEP, independent: true });
    onTestFinished(() => void free.process.kill());
    await new ProcessRunner(machine).endLeftovers();
    expect(isAlive(child.pid)).toBe(true);
    alter(stateDir, { 2: "1" });
    await new ProcessRunner(machine).endLeftovers();
    expect([child.pid, free.pid].map(isAlive)).toEqual([false, true]);
    expect(readdirSync(join(stateDir, "running"))).toEqual([]);
  });

  test.each([
    ["its pid now belongs to another process", { 2: "1", 4: "1", 5: "0".repeat(36) }],
    ["it is from another boot or container", { 0: "elsewhere", 2: "1" }],
  ])("an entry ends nothing when %s", async (_name, changes) => {
    const { runner, machine, stateDir } = shellHost();
    const child = await runner.start(SLEEP);
    alter(stateDir, changes);
    await new ProcessRunner(machine).endLeftovers();
    expect(isAlive(child.pid)).toBe(true);
  });
});

test.skipIf(lacks("ps", "setsid"))("a tree is also found through ps, as on macOS", async () => {
  const { runner, folder } = shellHost();
  const child = await runner.start({
    file: "/bin/sh",
    args: [
      "-c",
      "echo $INTENTIC_HOST_TREE > mark; (setsid sleep 99 & echo $! >> pids); env -i sleep 99 & echo $! >> pids; wait",
    ],
    cwd: folder,
  });
  const pids = await pidsIn(folder, 2);
  const table = psTable(async () =>
    (await runner.run({ file: "ps", args: ["axeww", "-o", PS_COLUMNS], timeoutMs: 30_000 })).stdout.toString(),
  );
  await endTree(table, {
    pid: child.pid,
    mark: readFileSync(join(folder, "mark"), "utf8").trim(),
    started: undefined,
    isRunning: () => false,
  });
  expect([child.pid, ...pids].filter(isAlive)).toEqual([]);
});
