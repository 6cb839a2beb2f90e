import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { powerShellDialect } from "../../adapters/shell/powershell/dialect.js";
import { lacks, put, which } from "../support/machine.js";
import { succeeded } from "../support/shells.js";
import { createWindows, NO_WINDOWS_POWERSHELL } from "../support/wine.js";

const MACHINE_KEY = "HKLM\\SYSTEM\\CurrentControlSet\\Control\\Session Manager\\Environment";
const WIDE_ROW = "New-Object psobject -Property ([ordered]@{ Long = 'x' * 156; Second = 'two'; Third = 'three' })";
const ECHO = `python -u -c "import sys; print('ready'); print('got', input(), len(sys.stdin.read()))"`;

/** Wine 8 lacks the library that seeds ripgrep's hash tables, so this copy makes a harmless call of the same shape. */
function ripgrepForWine() {
  const program = readFileSync(which("rg.exe"), "latin1")
    .replaceAll("bcryptprimitives.dll", "kernel32.dll".padEnd(20, "\0"))
    .replaceAll("ProcessPrng", "VirtualLock");
  return Buffer.from(program, "latin1");
}

describe.skipIf(NO_WINDOWS_POWERSHELL || lacks("python.exe", "rg.exe"))("Windows' PowerShell 7 under Wine", () => {
  let windows, agent;
  beforeAll(async () => {
    windows = await createWindows({ powershell: true, screen: "800x600" });
    windows.install("python.exe", "C:\\Python");
    put(windows.unix("C:\\ripgrep\\rg.exe"), ripgrepForWine(), { mode: 0o755 });
    agent = await windows.connect({
      scopes: { shell: "on", write: "on" },
      env: { WINEPATH: "C:\\Python;C:\\ripgrep" },
    });
  }, 240_000);
  afterAll(async () => {
    await agent?.stop();
    await windows?.close();
  });

  const call = async (name, args) => (await agent.call(name, args)).text;
  const run = (command, more = {}) => call("run_command", { command, ...more });
  const file = (name) => windows.unix(`${agent.folder}\\${name}`);
  const register = (key, name, value, type = "REG_SZ") =>
    windows.wine(["reg", "add", key, "/v", name, "/t", type, "/d", value, "/f"]);

  const ANSWERS = [
    ["cmd /c exit 7", /^Exit code 7 \(failed\)\.$/],
    [`${WIDE_ROW}; exit -1`, /^Exit code -1 [^]*\nx{156} two +three\s*$/],
    ["Get-Item nowhere", /^Exit code 1 .*\n--- stderr ---\n[^\u001b]*Cannot find path[^\u001b]*$/],
    [`'é✓😀 "%OS%"'; python -c "print('café ✓')"`, /^Exit code 0.*\n--- stdout ---\né✓😀 "%OS%"\ncafé ✓$/],
    ["'ran'; 1 |", /^Exit code 1 .*\n--- stderr ---\n[^]*pipe/],
  ] as const;

  async function converse(name) {
    expect(await call("start_job", { name, command: `${ECHO}; exit 3`, waitFor: "ready" })).toMatch(
      /running[^]*ready$/,
    );
    await call("write_job", { name, text: "é✓\n" });
    expect(await call("write_job", { name, text: "\u0004", waitMs: 30_000 })).toMatch(/Exit code 3 [^]*got é✓ 0/);
  }

  test.each(ANSWERS)("%s", async (command, expected) => {
    expect(await run(command)).toMatch(expected);
  });

  test("a command starts in its folder, with no input, and a program gets its arguments as written", async () => {
    mkdirSync(file("it's [a] 50%"));
    const command = `python -c 'import os, sys; print(os.getcwd(), sys.argv[1:], len(sys.stdin.read()))' 'a "b"' '' 'é \\'`;
    expect(await run(command, { cwd: "it's [a] 50%" })).toBe(
      succeeded(`${agent.folder}\\it's [a] 50% ['a "b"', '', 'é \\\\'] 0`),
    );
  });

  test("a job is written to and read", () => converse("echo"));

  // With this switch of its own, PowerShell acts as if a scanner had found the EICAR test string.
  test("a command that a virus scanner blocks has failed", async () => {
    const profile = windows.unix(`${windows.home}\\Documents\\PowerShell\\profile.ps1`);
    put(
      profile,
      "[Management.Automation.Internal.InternalTestHooks]::SetTestHook('UseDebugAmsiImplementation', $true)",
    );
    onTestFinished(() => rmSync(profile));
    await run("'profile'");
    const eicar = ["X5O!P%@AP[4\\PZX54(P^)7CC)7}$EICAR", "STANDARD-ANTIVIRUS-TEST-FILE!$H+H*"].join("-");
    expect(await run(`'ran' # ${eicar}`)).toMatch(/^Exit code 1 .*\n--- stderr ---\n[^]*malicious content/);
  });

  test("a deadline ends a command", async () => {
    expect(await run("Start-Sleep 600", { timeoutMs: 1000 })).toMatch(/^Timed out after 1 s and was ended/);
  });

  // Wine's taskkill ignores /T, so only the shell's own end can be seen here.
  test("stop_job ends a job, and a pause ends the rest", async () => {
    async function start(name) {
      const answer = await call("start_job", { name, command: '"pid $PID!"; Start-Sleep 600', waitFor: "!" });
      return Number(/pid (\d+)/.exec(answer)[1]);
    }
    const pids = await Promise.all([start("stopped"), start("paused")]);
    async function running() {
      const { output } = await windows.wine(["wmic", "process", "get", "processid"]);
      return pids.map((pid) => output.replaceAll("\0", "").split(/\s+/).includes(String(pid)));
    }
    await call("stop_job", { name: "stopped" });
    await expect.poll(running).toEqual([false, true]);
    onTestFinished(() => agent.cli("resume"));
    await agent.cli("pause");
    expect(await run("'ran'")).toMatch(/paused/i);
    await expect.poll(running).toEqual([false, false]);
  });

  test("what a command wrote is found by a search, and undone", async () => {
    put(file("notes.txt"), "before\r\n");
    expect(await run("Set-Content notes.txt 'naïve'; Set-Content new.txt 1")).toMatch(/Changed .*notes\.txt/);
    expect(await call("search_files", { path: ".", pattern: "naïve" })).toMatch(/notes\.txt[^]*naïve/);
    await call("undo_change", {});
    expect([readFileSync(file("notes.txt"), "utf8"), existsSync(file("new.txt"))]).toEqual(["before\r\n", false]);
  });

  // Wine's findstr exits at once, so here the agent itself must go on reading.
  test("a background child goes on writing after its command has returned", async () => {
    const beat = "import os, time\nwhile not os.path.exists('enough'):\n print('x', flush=True)\n";
    put(file("beat.py"), `${beat} open('beats', 'a').write('.')\n time.sleep(0.02)\n`);
    onTestFinished(() => void put(file("enough"), ""));
    const start = "import subprocess, sys; subprocess.Popen([sys.executable, 'beat.py'], stdout=sys.stdout)";
    expect(await run(`python -c "${start}"`)).toMatch(/^Exit code 0/);
    await expect.poll(() => statSync(file("beats"), { throwIfNoEntry: false })?.size).toBeGreaterThan(100);
  });

  test("a program that was installed after the agent started is found, ahead of an older one", async () => {
    put(windows.unix("C:\\old\\tool.cmd"), "@echo old");
    put(windows.unix("C:\\new é\\bin\\tool.cmd"), "@echo new");
    put(windows.unix("C:\\all\\other.cmd"), "@echo other");
    await register("HKCU\\Environment", "Path", "C:\\old", "REG_EXPAND_SZ");
    expect(await run("tool")).toBe(succeeded("old"));
    await register("HKCU\\Environment", "TOOL_HOME", "C:\\new é");
    await register("HKCU\\Environment", "Path", "%TOOL_HOME%\\bin;C:\\Python;C:\\old", "REG_EXPAND_SZ");
    await register(MACHINE_KEY, "Path", "%SystemRoot%\\system32;C:\\all", "REG_EXPAND_SZ");
    expect(await run("tool; other; $env:TOOL_HOME; $env:PATH -match 'bin;C:.Python'")).toBe(
      succeeded("new\nother\nC:\\new é\nTrue"),
    );
  });

  describe("in Constrained Language Mode", () => {
    // PowerShell's own switch for testing a policy. The spare shells from before it go with a command that names one.
    beforeAll(async () => {
      await register(MACHINE_KEY, "__PSLockdownPolicy", "4");
      await run("'profile'");
      return () => windows.wine(["reg", "delete", MACHINE_KEY, "/v", "__PSLockdownPolicy", "/f"]);
    });

    test("a command runs in its folder, still constrained, and leaves no script behind", async () => {
      expect(await run(`"$($ExecutionContext.SessionState.LanguageMode) $PWD" # ${"x".repeat(40_000)}`)).toBe(
        succeeded(`ConstrainedLanguage ${agent.folder}`),
      );
      expect(readdirSync(windows.unix(`${agent.stateDir}\\running`)).join()).not.toContain(".script");
    });

    test.each(ANSWERS)("%s", async (command, expected) => {
      expect(await run(command)).toMatch(expected);
    });

    test("an error that stops a command short of its `exit` is no success", async () => {
      expect(await run("[IO.Path]::GetTempPath(); exit 0")).toMatch(/^Exit code 1 [^]*language mode/);
    });

    test("a job is written to and read", () => converse("constrained"));

    // Wine loses a terminal's output, so this starts the shell as a terminal job would, but on pipes.
    test("a terminal job's shell runs its script", async () => {
      const dialect = powerShellDialect("win32");
      const command = '"$($ExecutionContext.SessionState.LanguageMode) $($PWD.Path.Length)"; exit 5';
      put(windows.unix("C:\\it's.script"), dialect.script({ command, folder: agent.folder, marker: undefined }));
      const args = dialect.args({ source: { file: "C:\\it's.script" }, path: [], input: "terminal" });
      const start = `const { status, stdout, stderr } = child_process.spawnSync(
        ...${JSON.stringify([windows.pwsh, args, { windowsHide: true }])}); status + " " + stdout + stderr`;
      const { output } = await windows.wine([windows.program[0], "-p", start]);
      expect(output).toContain(`5 ConstrainedLanguage ${agent.folder.length}`);
    });

    test("doctor runs a command as a sandbox would", async () => {
      expect((await agent.cli("doctor")).output).toMatch(/ ok +shell /);
    });
  });

  test("the program can be replaced once `run --stop` has returned, and not before", async () => {
    const replace = () => windows.wine(["cmd", "/c", "copy", "/y", "C:\\Python\\python.exe", windows.program[0]]);
    expect((await replace()).output).toMatch(/Sharing violation/i);
    await agent.cli("run", "--stop");
    expect(await replace()).toMatchObject({ code: 0 });
  });
});
