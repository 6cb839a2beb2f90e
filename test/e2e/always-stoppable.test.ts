import { execFileSync, spawn, spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withLock } from "../../adapters/state/file-lock.js";
import { computer, connectedAgent, startSandbox } from "../support/agent.js";
import { longCommand } from "../support/long-command.js";
import { isAlive, put, scratch } from "../support/machine.js";

const ECHO = ["run_command", { command: "echo hi" }];
const SHELL = { scopes: { shell: "on" } };

test("a pause on a full disk stops work, can't be lifted unsaved, and is saved once there is room", async (context) => {
  const disk = scratch();
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=4m", "tmpfs", disk]).status !== 0) context.skip();
  onTestFinished(() => void execFileSync("umount", ["-l", disk]));
  const agent = await connectedAgent({ ...SHELL, env: { INTENTIC_HOST_HOME: join(disk, "state") } });
  // Ending the command frees a few blocks, and limits this long don't fit in those.
  const hide = Array.from({ length: 100 }, (_, index) => `${index}`.padEnd(3000, "x"));
  put(
    join(agent.stateDir, "limits.json"),
    JSON.stringify({ version: 1, all: {}, links: { "https://a.test": { hide } } }),
  );
  const { pid } = await longCommand(agent);
  expect(() => writeFileSync(join(disk, "fill"), Buffer.alloc(5 << 20))).toThrow(/ENOSPC/);

  expect(await agent.cli("pause")).toMatchObject({ code: 0, stdout: expect.stringMatching(/ENOSPC.*not saved yet/) });
  expect(isAlive(pid)).toBe(false);
  expect(await agent.cli("resume")).toMatchObject({ code: 1, stderr: expect.stringContaining("Nothing was changed") });
  const status = await agent.status();
  expect(status).toMatchObject({ links: [{ paused: true }], stdio: { paused: true } });
  expect(status.warnings.join()).toContain("not saved yet");
  expect(await agent.cli("run")).toMatchObject({ code: 0, stdout: expect.stringContaining("already running") });

  rmSync(join(disk, "fill"));
  await expect.poll(() => agent.read("limits.json"), { timeout: 10_000 }).toContain("pause");
  await agent.cli("resume");
  expect((await agent.call(...ECHO)).text).toContain("Exit code 0");
});

test("on a read-only disk the owner can limit, unlink and stop, and is told the real cause", async (context) => {
  const disk = scratch();
  const agent = await connectedAgent({ ...SHELL, env: { INTENTIC_HOST_HOME: join(disk, "state") } });
  const { pid } = await longCommand(agent);
  if (spawnSync("mount", ["--bind", "-o", "ro", disk, disk]).status !== 0) context.skip();
  onTestFinished(() => void execFileSync("umount", ["-l", disk]));
  const cause = expect.stringContaining("read-only file system");

  expect(await agent.cli("limit", "--deny", "shell")).toMatchObject({ code: 0, stdout: cause });
  expect(isAlive(pid)).toBe(false);
  expect(await agent.cli("uninstall", "--sandbox", agent.sandbox.url)).toMatchObject({ code: 1, stderr: cause });
  expect(await agent.status()).toMatchObject({ links: [{ paused: true }] });
  expect(await agent.cli("uninstall")).toMatchObject({ code: 1, stderr: cause });
  expect(await agent.status()).toMatchObject({ running: false });
  const fresh = computer({ env: { INTENTIC_HOST_HOME: join(disk, "not/yet") } });
  expect(await fresh.cli("pause")).toMatchObject({ code: 1, stderr: cause });
});

test("a limit holds though the config is damaged and a stuck process has the lock", async () => {
  const agent = await connectedAgent(SHELL);
  const { pid } = await longCommand(agent);
  put(join(agent.stateDir, "config.json"), "{");
  const limit = () => agent.cli("limit", "--deny", "shell", "--sandbox", agent.sandbox.url);
  const { code, stdout } = await withLock(join(agent.stateDir, "limits.json.lock"), limit);
  expect([code, isAlive(pid)]).toEqual([0, false]);
  expect(stdout).toContain(`process ${process.pid} has held it`);
  await agent.cli("limit", "--clear");
  expect((await agent.call(...ECHO)).text).toContain("Exit code 0");
});

test("a pause or a list of folders says what it replaced, and what outlasts it", async () => {
  const { cli, home, folder } = computer();
  await cli("pause");
  expect((await cli("pause", "--for", "1h", "--sandbox", "stdio")).stdout).toContain("Every link stays paused");
  expect((await cli("pause", "--for", "1s")).stdout).toMatch(/replaces the pause until `intentic[^]*stdio stays/);
  await cli("limit", "--folder", folder);
  expect((await cli("limit", "--folder", home)).stdout).toContain(`replaces the earlier list of folders: ${folder}`);
});

test("a command that ends while the agent is suspended past its deadline gives its exit code", async () => {
  const { call, agent, folder } = await connectedAgent(SHELL);
  const command = "touch began; until [ -e go ]; do sleep 0.05; done; echo last; exit 7";
  const answer = call("run_command", { command, timeoutMs: 2000 });
  await expect.poll(() => existsSync(join(folder, "began"))).toBe(true);
  agent.child.kill("SIGSTOP");
  put(join(folder, "go"), "");
  await new Promise((wake) => setTimeout(wake, 2300));
  agent.child.kill("SIGCONT");
  expect((await answer).text).toMatch(/Exit code 7[^]*last/);
});

test("a terminal job's last output is kept when the agent reads it late", async () => {
  const { call, agent, folder } = await connectedAgent(SHELL);
  const command = "touch began; until [ -e go ]; do sleep 0.05; done; seq 1500; echo Hello; touch over";
  await call("start_job", { name: "late", command, terminal: true });
  await expect.poll(() => existsSync(join(folder, "began"))).toBe(true);
  agent.child.kill("SIGSTOP");
  put(join(folder, "go"), "");
  await new Promise((wake) => setTimeout(wake, 600));
  agent.child.kill("SIGCONT");
  expect((await call("read_job", { name: "late", waitFor: "Hello" })).text).toMatch(/1500\s+Hello/);
});

test.skipIf(process.env.E2E_BINARY)(
  "calls go on after the program's files are deleted, and status says so",
  async () => {
    const [machine, copy] = [computer(), scratch()];
    cpSync("dist", join(copy, "dist"), { recursive: true, filter: (path) => !/dist.(lib|types)/.test(path) });
    cpSync("package.json", join(copy, "package.json"));
    symlinkSync(resolve("node_modules"), join(copy, "node_modules"));
    const sandbox = await startSandbox({ scopes: { write: "on", roots: machine.folder } });
    machine.link(sandbox);
    const program = [join(copy, "dist/intentic-host.js"), "run", "--foreground"];
    const agent = spawn(process.execPath, program, { env: machine.env, stdio: "ignore" });
    onTestFinished(() => void agent.kill());
    await sandbox.online();
    rmSync(join(copy, "dist"), { recursive: true });

    const path = put(join(machine.folder, "a.txt"), "one");
    const edited = await sandbox.call("edit_file", { path, edits: [{ oldText: "one", newText: "two" }] });
    expect([edited.isError, readFileSync(path, "utf8")], edited.text).toEqual([undefined, "two"]);
    expect(machine.audit().map(({ tool }) => tool)).toContain("edit_file");
    expect((await machine.status()).warnings.join()).toContain("replaced or removed");
  },
);
