import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, existsSync, readFileSync, renameSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { computer, connectedAgent, PROGRAM, startSandbox } from "../support/agent.js";
import { start } from "../support/hub-cli.js";
import { isAlive, lacks, put, scratch } from "../support/machine.js";
import { userManager } from "../support/user-manager.js";

const ODD = `my "odd" 100%h $HOME's é`;

function desktop({ failing = [], env = {}, managerHome = "" } = {}) {
  const home = scratch();
  const manager = userManager(managerHome || home, { failing });
  const unit = join(home, ".config/systemd/user/intentic-host.service");
  const entry = join(home, ".config/autostart/intentic-host.desktop");
  return {
    ...computer({ home, env: { ...manager.env, ...env } }),
    manager,
    unit,
    entry,
    registered: () => [unit, entry].filter((file) => existsSync(file)),
  };
}

describe.runIf(process.platform === "linux")("autostart", () => {
  test("with a user manager the agent runs as a unit, on a moved state folder, until the last uninstall", async () => {
    const machine = desktop({ env: { INTENTIC_HOST_HOME: join(scratch(), ODD) } });
    const [first, second] = [await startSandbox(), await startSandbox()];
    put(machine.entry, "[Desktop Entry]\nExec=stock run\n");
    expect(await machine.setup(first)).toMatchObject({
      code: 0,
      stderr: "",
      stdout: expect.stringContaining(machine.unit),
    });
    expect([machine.registered(), (await machine.status()).pid]).toEqual([[machine.unit], machine.manager.pid()]);
    expect(machine.manager.calls()).toEqual(expect.arrayContaining(["daemon-reload", "enable", "enable-linger"]));

    expect((await machine.cli("run", "--stop")).stdout).toContain("has stopped");
    expect([machine.manager.calls().at(-1), (await machine.status()).running]).toEqual(["stop", false]);
    await machine.cli("run");
    const { pid } = await machine.status();
    await machine.setup(second);
    await machine.cli("uninstall", "--sandbox", first.url);
    expect([machine.registered(), machine.manager.pid(), (await machine.status()).pid]).toEqual([
      [machine.unit],
      pid,
      pid,
    ]);
    await machine.cli("uninstall", "--sandbox", second.url);
    expect([machine.registered(), isAlive(pid)]).toEqual([[], false]);
  });

  test.skipIf(lacks("gio"))(
    "without one, a desktop entry replaces the unit, and a real launcher starts the agent from it",
    async () => {
      const machine = desktop({ failing: ["show-environment"], env: { INTENTIC_HOST_HOME: join(scratch(), ODD) } });
      const sandbox = await startSandbox();
      put(machine.unit, "[Service]\nExecStart=/stock run\n");
      await machine.setup(sandbox);
      await machine.cli("run", "--stop");
      expect(machine.registered()).toEqual([machine.entry]);
      spawn("gio", ["launch", machine.entry], {
        env: { HOME: machine.home, PATH: process.env.PATH, LANG: "C.UTF-8" },
        stdio: "ignore",
      });
      await expect.poll(() => machine.status()).toMatchObject({ running: true, links: [{ state: "online" }] });
      await machine.cli("uninstall");
      expect(machine.registered()).toEqual([]);
    },
  );

  test("the manager of another home folder is only ever asked who it is", async () => {
    const machine = desktop({ managerHome: scratch() });
    await machine.setup(await startSandbox());
    expect(machine.registered()).toEqual([machine.entry]);
    await machine.cli("uninstall");
    expect([...new Set(machine.manager.calls())]).toEqual(["show-environment"]);
  });

  test.each([
    ["enable", "did not take the unit", "entry"],
    ["enable-linger", "only while you are logged in", "unit"],
    ["restart", "systemd did not start the agent", "unit"],
  ])("when %s fails, setup succeeds with a note", async (verb, note, kept) => {
    const machine = desktop({ failing: [verb] });
    expect(await machine.setup(await startSandbox())).toMatchObject({ code: 0, stdout: expect.stringContaining(note) });
    expect(machine.registered()).toEqual([machine[kept]]);
  });

  test("a config folder that can't be written is a note, and --no-autostart registers nothing", async () => {
    const [blocked, unwilling, sandbox] = [desktop(), desktop(), await startSandbox()];
    put(join(blocked.home, ".config"), "a file");
    expect(await blocked.setup(sandbox)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Autostart was not registered"),
    });
    expect([(await unwilling.setup(sandbox, "--no-autostart")).code, unwilling.registered()]).toEqual([0, []]);
  });

  test("stopping or uninstalling another state folder leaves the unit and its agent alone", async () => {
    const machine = desktop();
    await machine.setup(await startSandbox());
    await machine.start(["uninstall"], { env: { INTENTIC_HOST_HOME: scratch() } }).done;
    expect([machine.registered(), (await machine.status()).running]).toEqual([[machine.unit], true]);
  });

  test("an installer's upgrade, a new program in the same place and setup again, restarts the agent", async () => {
    const [machine, sandbox] = [desktop(), await startSandbox()];
    const bin = join(scratch(), ODD.replaceAll('"', ""));
    const program = join(bin, "intentic-host");
    if (PROGRAM.length > 1) cpSync(dirname(PROGRAM[1]), bin, { recursive: true });
    put(join(bin, "package.json"), '{"type":"module"}');
    const install = async () => {
      cpSync(PROGRAM.at(-1), `${program}.new`);
      chmodSync(`${program}.new`, 0o755);
      renameSync(`${program}.new`, program);
      expect(
        await start(program, ["setup", "--url", sandbox.url, "--pair", sandbox.pairing()], { env: machine.env })
          .finished,
      ).toMatchObject({ code: 0 });
      return (await machine.status()).pid;
    };
    const before = await install();
    // A process's start time is only known to the second.
    await sleep(1500);
    expect([await install(), isAlive(before)]).toEqual([machine.manager.pid(), false]);
    await start(program, ["uninstall"], { env: machine.env }).finished;
  });
});

test("uninstall removes nothing from inside one of the agent's commands, where it could not finish", async () => {
  const agent = await connectedAgent({ scopes: { shell: "on" } });
  for (const flags of ["", `--sandbox ${agent.sandbox.url}`]) {
    const { text } = await agent.call("run_command", { command: `'${PROGRAM.join("' '")}' uninstall ${flags}` });
    expect(text).toMatch(/^Exit code 1[^]*Nothing was removed/);
  }
  expect(await agent.status()).toMatchObject({ running: true, links: [{ state: "online" }] });
});

describe.runIf(process.platform === "linux")("taking over", () => {
  async function running(machine, name, args, script = "") {
    const file = put(join(machine.stateDir, "bin", name), `${script}; console.log("up"); setInterval(() => {}, 1000)`);
    const child = spawn(process.execPath, [file, ...args]);
    onTestFinished(() => void child.kill("SIGKILL"));
    await once(child.stdout, "data");
    return { pid: child.pid, pidFile: put(join(machine.stateDir, "host.pid"), `${child.pid}\n`) };
  }

  test("setup stops the stock agent, and keeps its link, audit log and trash", async () => {
    const machine = computer();
    const [older, newer] = [await startSandbox(), await startSandbox()];
    put(
      join(machine.stateDir, "config.json"),
      JSON.stringify({ sandboxUrl: older.url, id: "laptop", token: older.token, scopes: {} }),
    );
    put(
      join(machine.stateDir, "audit.jsonl"),
      '{"at":"2025-01-01T00:00:00Z","tool":"read_file","ok":true,"detail":"old"}\n',
    );
    const trashed = put(join(machine.stateDir, "trash", "1700000000000", "a.txt"), "kept");
    const { pid } = await running(machine, "intentic-host", ["run", "--foreground"]);
    expect((await machine.setup(newer)).stdout).toContain(`Stopped the stock agent (pid ${pid})`);
    await older.online();
    expect([isAlive(pid), machine.audit()[0].detail, readFileSync(trashed, "utf8")]).toEqual([false, "old", "kept"]);
  });

  test.each([[["run"]], [["run", "--foreground"]]])("%j stops one that ignores SIGTERM", async (args) => {
    const [machine, sandbox] = [computer(), await startSandbox()];
    machine.link(sandbox);
    const { pid } = await running(machine, "intentic-host", ["run"], "process.on('SIGTERM', () => {})");
    machine.start(args);
    await sandbox.online();
    expect(isAlive(pid)).toBe(false);
  });

  test.each([
    ["another program", "server.js", ["run", "intentic-host"], 0],
    ["another command of this program", "intentic-host", ["hub"], 0],
    ["an agent that started after the pid file was written", "intentic-host", ["run"], 3600],
  ])("%s is left alone", async (_kind, name, args, ageSeconds) => {
    const machine = computer();
    machine.link(await startSandbox());
    const { pid, pidFile } = await running(machine, name, args);
    utimesSync(pidFile, new Date(), new Date(Date.now() - ageSeconds * 1000));
    expect([(await machine.cli("run")).code, isAlive(pid)]).toEqual([0, true]);
  });
});
