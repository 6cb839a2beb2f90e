import { execFileSync, spawn, spawnSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { linuxAutostart } from "../../adapters/autostart/linux.js";
import { macAutostart } from "../../adapters/autostart/launchd.js";
import { loginCommand } from "../../adapters/autostart/entry.js";
import { processFacts } from "../../adapters/process/facts.js";
import { ProcessRunner } from "../../adapters/process/runner.js";
import { isAgentProcess } from "../../adapters/daemon/stop-by-pid.js";
import { runKeyCommand } from "../../adapters/autostart/run-key.js";
import { closeToOthers } from "../../adapters/state/windows-private-folder.js";
import { lacks, put, scratch, which } from "../support/machine.js";
import { userManager } from "../support/user-manager.js";

const NAMES = [
  "plain",
  "with spaces é 日本",
  "100%h %u",
  "$HOME ${X} `id`",
  `"double" 'single' back\\slash`,
  "a=b; #<&>",
];

/** A computer whose program, in a folder of this name, writes down its arguments. */
function installed(name, { managed = true, platform = "linux" } = {}) {
  const home = scratch();
  const manager = userManager(home, { failing: managed ? [] : ["show-environment"] });
  const machine = {
    platform,
    home,
    stateDir: join(home, name, "state"),
    env: {
      PATH: `${manager.env.PATH}:${join(home, name)}`,
      DOCKER_HOST: `unix:///${name}`,
      INTENTIC_HOST_BROWSER: name,
    },
  };
  const file = put(
    join(home, name, "intentic-host"),
    `#!/bin/sh\nprintenv DOCKER_HOST INTENTIC_HOST_BROWSER > '${home}/env'\nprintf '%s\\n' "$@" > '${home}/args.tmp' && mv '${home}/args.tmp' '${home}/args'\n`,
    { mode: 0o755 },
  );
  const command = loginCommand(machine, { file, args: [] });
  const around = { machine, runner: new ProcessRunner(machine) };
  const startedWith = () => readFileSync(join(home, "args"), "utf8").trimEnd().split("\n");
  return {
    home,
    manager,
    machine,
    around,
    command,
    startedWith,
    autostart: (platform === "linux" ? linuxAutostart : macAutostart)(around, command),
  };
}

const register = async ({ autostart }, launchAgent = false) => (
  await autostart.register({ launchAgent }),
  (await autostart.state()).where
);

describe.runIf(process.platform === "linux").each(NAMES)("in a folder named %s", (name) => {
  test.skipIf(lacks("systemd-analyze"))("systemd finds no fault in the unit, and reads the paths back", async () => {
    const computer = installed(name);
    const unit = await register(computer);
    const verify = (env) =>
      spawnSync("systemd-analyze", ["verify", "--user", "--man=no", unit], {
        encoding: "utf8",
        env: { ...process.env, XDG_RUNTIME_DIR: scratch(), ...env },
      });
    expect(verify({})).toMatchObject({ status: 0, stdout: "", stderr: "" });
    const { stdout: dump } = verify({ SYSTEMD_LOG_LEVEL: "debug" });
    expect(dump).toMatch(/KillMode: process[^]*Restart: on-failure|Restart: on-failure[^]*KillMode: process/);
    expect(dump).toContain(`${computer.machine.stateDir}/host.log`);
    expect(dump).toContain(`Environment: PATH=${computer.machine.env.PATH}`);
    expect(dump).toContain(`Environment: DOCKER_HOST=unix:///${name}\n`);
    expect(dump).toContain(`Environment: INTENTIC_HOST_BROWSER=${name}\n`);
    // The dump quotes for a shell, and comes before `$$` is read as `$`.
    const words = execFileSync("sh", ["-c", `printf '%s\\n' ${/Command Line: (.*)/.exec(dump)[1]}`], {
      encoding: "utf8",
    })
      .trimEnd()
      .split("\n");
    expect(words.slice(-computer.command.length).map((word) => word.replaceAll("$$", "$"))).toEqual(computer.command);
  });

  test.skipIf(lacks("desktop-file-validate", "gio"))(
    "the desktop entry is valid, and GLib launches it with its arguments intact",
    async () => {
      const computer = installed(name, { managed: false });
      const entry = await register(computer);
      expect(spawnSync("desktop-file-validate", [entry], { encoding: "utf8" })).toMatchObject({
        status: 0,
        stdout: "",
        stderr: "",
      });
      execFileSync("gio", ["launch", entry], { env: { ...process.env, LANG: "C.UTF-8" } });
      await expect.poll(computer.startedWith).toEqual(computer.command.slice(1));
      expect(readFileSync(join(computer.home, "env"), "utf8")).toBe(`unix:///${name}\n${name}\n`);
    },
  );

  test.skipIf(lacks("python3"))("the launch agent is a property list with its arguments intact", async () => {
    const computer = installed(name, { platform: "darwin" });
    const json = execFileSync("python3", [
      "-c",
      "import json,plistlib,sys; print(json.dumps(plistlib.load(open(sys.argv[1],'rb'))))",
      await register(computer, true),
    ]);
    expect(JSON.parse(String(json))).toMatchObject({
      ProgramArguments: computer.command,
      RunAtLoad: true,
      EnvironmentVariables: computer.machine.env,
    });
  });
});

test("the state tells a current entry from a missing, moved, disabled or foreign one", async () => {
  const computer = installed("plain");
  const { around, autostart, command, manager } = computer;
  expect(await autostart.state()).toMatchObject({ state: "absent" });
  await register(computer);
  expect(await autostart.state()).toMatchObject({ state: "registered" });
  expect(await linuxAutostart(around, command.with(0, "/moved")).state()).toMatchObject({
    state: "stale",
    detail: expect.stringContaining("another copy"),
  });
  expect(await linuxAutostart(around, command.slice(0, 3)).state()).toMatchObject({
    state: "stale",
    detail: expect.stringContaining("another state folder"),
  });
  manager.configure({ failing: ["is-enabled"] });
  expect(await autostart.state()).toMatchObject({ state: "stale", detail: expect.stringContaining("disabled") });
  manager.configure({ failing: ["show-environment"] });
  appendFileSync(await register(computer), "Hidden=true\n");
  expect(await autostart.state()).toMatchObject({ state: "stale", detail: expect.stringContaining("switched off") });
});

test("the unit goes where the manager looks, whatever the shell's XDG_CONFIG_HOME", async () => {
  const computer = installed("plain");
  computer.machine.env.XDG_CONFIG_HOME = join(computer.home, "shell");
  computer.manager.configure({ shown: `HOME=${computer.home}\nXDG_CONFIG_HOME=${computer.home}/manager` });
  expect(await register(computer)).toBe(join(computer.home, "manager/systemd/user/intentic-host.service"));
});

test("a line break in a path can't add a line to an entry", async () => {
  const { autostart, home } = installed("a\nExecStartPre=b");
  await expect(autostart.register({})).rejects.toThrow("control character");
  expect(existsSync(join(home, ".config"))).toBe(false);
});

test("macOS registers nothing unless asked, and then keeps the entry through an upgrade", async () => {
  const computer = installed("plain", { platform: "darwin" });
  expect([
    await computer.autostart.register({ launchAgent: false }),
    existsSync(join(computer.home, "Library")),
  ]).toEqual([[expect.stringContaining("--launch-agent")], false]);
  const plist = await register(computer, true);
  const upgraded = macAutostart(computer.around, computer.command.with(0, "/new"));
  await upgraded.register({ launchAgent: false });
  expect([(await upgraded.state()).state, await upgraded.unregister(), existsSync(plist)]).toEqual([
    "registered",
    [plist],
    false,
  ]);
});

test("the Run key's command is quoted, and refused where Windows would change or drop it", () => {
  const machine = { platform: "win32", env: { SystemRoot: "C:\\Windows", Temp: "x" } };
  expect(runKeyCommand(machine, ["C:\\100% é$\\a.exe", "run", "--state-dir", "D:\\"])).toBe(
    '"C:\\Windows\\System32\\conhost.exe" --headless "C:\\100% é$\\a.exe" run --state-dir "D:\\\\"',
  );
  expect(() => runKeyCommand(machine, ["C:\\%TEMP%\\a.exe"])).toThrow("%TEMP%");
  expect(() => runKeyCommand(machine, [`C:\\${"a".repeat(260)}`])).toThrow("shorter path");
});

test("on Windows the state folder is closed to all but its user's id, once, and a failure is not passed over", async () => {
  const [folder, calls] = [scratch(), []];
  let code = 5;
  const run = async ({ file, args }) =>
    file.endsWith("whoami.exe")
      ? { stdout: '"corp\\ann","S-1-5-21-1-1001"\r\n' }
      : (calls.push(args), { code, stderr: "Access is denied." });
  const close = () => closeToOthers({ machine: { platform: "win32", env: {} }, runner: { run } }, folder);
  await expect(close()).rejects.toThrow("Access is denied.");
  code = 0;
  await close();
  await close();
  expect(calls).toEqual(
    Array(2).fill(expect.arrayContaining([folder, "*S-1-5-21-1-1001:(OI)(CI)F", "/inheritance:r"])),
  );
});

test.skipIf(lacks("ps"))("on macOS the stock agent is recognised through ps, in a folder with spaces", async () => {
  const file = put(join(scratch(), "Ann Lee", "intentic-host"), "setInterval(() => {}, 1000)");
  const child = spawn(process.execPath, [file, "run", "--foreground"]);
  onTestFinished(() => void child.kill());
  const machine = { platform: "darwin", env: process.env, stateDir: scratch() };
  const facts = await processFacts({ machine, runner: new ProcessRunner(machine) }, child.pid);
  expect([
    facts.argv.slice(1),
    isAgentProcess(facts, Date.now()),
    isAgentProcess(facts, Date.now() - 3_600_000),
  ]).toEqual([[file, "run", "--foreground"], true, false]);
});

test.skipIf(lacks("pwsh"))("on Windows it is recognised through PowerShell, here with a stand-in for CIM", async () => {
  const cim = `function Get-CimInstance { [pscustomobject]@{ CreationDate = [datetime]'2026-01-02T03:04:05Z'; CommandLine = '"C:\\Users\\Zoë L\\intentic-host.exe" run --foreground' } };`;
  const real = new ProcessRunner({ platform: "linux", env: process.env, stateDir: scratch() });
  const run = ({ args, timeoutMs }) =>
    real.run({ file: which("pwsh"), args: args.with(-1, cim + args.at(-1)), timeoutMs: timeoutMs * 4 });
  const facts = await processFacts({ machine: { platform: "win32", env: {} }, runner: { run } }, 42);
  expect(facts).toEqual({
    argv: ["C:\\Users\\Zoë L\\intentic-host.exe", "run", "--foreground"],
    startedAt: Date.parse("2026-01-02T03:04:05Z"),
  });
  expect(isAgentProcess(facts, Date.now())).toBe(true);
});
