import { statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { launchDirect } from "../../adapters/shell/powershell/direct-launch.js";
import { powerShellDialect } from "../../adapters/shell/powershell/dialect.js";
import { findPowerShell, powerShellEnvironment } from "../../adapters/process/windows-programs.js";
import { lacks, put, scratch, which } from "../support/machine.js";
import { pidsIn, processesOf, shellHost, succeeded } from "../support/shells.js";

describe.skipIf(lacks("pwsh"))("PowerShell 7", () => {
  test.each([
    ["/bin/sh -c 'exit 9'; 'recovered'", /^Exit code 0[^]*recovered$/],
    ["/bin/sh -c 'exit 9' # a comment", /^Exit code 9/],
    ["Get-Item /nowhere", /^Exit code 1 .*\n--- stderr ---\n[^\u001b]*Cannot find path[^\u001b]*$/],
    ["throw 'broken'; 'after'", /^Exit code 1 .*\n--- stderr ---\n[^]*broken$/],
    ["no-such-program; 'after'", /^Exit code 0.*\n--- stdout ---\nafter\n--- stderr/],
    ["[pscustomobject]@{ Name = 'row' }; exit 4", /^Exit code 4[^]*Name\n----\nrow/],
    ["/bin/sh -c 'exit 6'; if ($true) { exit $LASTEXITCODE }; 'after'", /^Exit code 6 \(failed\)\.$/],
    ["using namespace System.Text\n[StringBuilder]::new('built').ToString(); return", /^Exit code 0[^]*built$/],
    ["'é€' | cat; Write-Progress -Activity busy", /^Exit code 0.*\n--- stdout ---\né€$/],
    ["'ran'; 1 |", /^Exit code 1 .*\n--- stderr ---\nParserError: line 1/],
    ["Read-Host name", /^Exit code 1 [^]*NonInteractive/],
    ["(Get-Item ([IO.Path]::GetFullPath('.'))).Name", /\nwork$/],
  ])("%s", async (command, expected) => {
    expect(await shellHost({ env: { SHELL: "pwsh" } }).run(command)).toMatch(expected);
  });

  test("the profile's functions are there, and its chatter is not", async () => {
    const home = scratch();
    put(
      join(home, ".config/powershell/profile.ps1"),
      "'hello'; Write-Host hello; function greet { 'hi' }; Set-Location /; Set-StrictMode -Version Latest",
    );
    const host = shellHost({ home, env: { SHELL: "pwsh" } });
    expect(await host.run("greet; $PWD.Path")).toBe(succeeded(`hi\n${host.folder}`));
  });

  test("a spare shell gives the same answers as a new one", async () => {
    const host = shellHost({ env: { SHELL: "pwsh" } });
    await host.run("'first'");
    await expect.poll(() => processesOf(host.home).length).toBeGreaterThan(8);
    expect(await host.run("[pscustomobject]@{ Name = 'row' }")).toMatch(
      /^Exit code 0.*\n--- stdout ---\n\nName\n----\nrow\s*$/,
    );
    expect(await host.run("/bin/sh -c 'printf out; printf err >&2'")).toBe(`${succeeded("out")}\n--- stderr ---\nerr`);
    expect(await host.run("/bin/sh -c 'exit 9'")).toBe("Exit code 9 (failed).");
  });

  /** Started as on Windows: no supervisor, and the script first on stdin. */
  async function startDirect(command) {
    const host = shellHost();
    const dialect = powerShellDialect("win32");
    const output = { stdout: "", stderr: "" };
    const argv = [which("pwsh"), ...dialect.args({ source: "stdin", path: [], input: "pipe" })];
    const spec = {
      argv,
      cwd: host.home,
      env: host.machine.env,
      onOutput: (stream, bytes) => (output[stream] += bytes),
    };
    const shell = await launchDirect(host.runner, { file: "/bin/cat", args: [] }, spec, true);
    shell.send(dialect.script({ command, folder: host.folder, marker: undefined }));
    return { host, shell, output };
  }

  test("the Windows way: a long script, then input, on one stdin", async () => {
    const { shell, output } = await startDirect(
      `'${"é".repeat(100_000)}'.Length; [Console]::ReadLine(); /bin/sh -c 'exit 3'`,
    );
    shell.write("typed €\n");
    expect(await shell.exited).toBe(3);
    expect(output).toEqual({ stdout: "100000\ntyped €\n", stderr: "" });
  });

  test("the Windows way: a background child neither delays the end nor loses its output pipe", async () => {
    const { host, shell } = await startDirect(
      "/bin/sh -ec 'while :; do echo x; echo >> beats; sleep 0.02; done & echo $! > pids'",
    );
    await pidsIn(host.folder);
    expect(await shell.exited).toBe(0);
    shell.release();
    const beats = () => statSync(join(host.folder, "beats")).size;
    const before = beats();
    await expect.poll(beats).toBeGreaterThan(before + 20);
  });
});

describe("on Windows", () => {
  test("without PowerShell 7, it is the system's 5.1, by its full path", () => {
    expect(findPowerShell({ platform: "win32", env: { SYSTEMROOT: "D:\\Win" } })).toBe(
      "D:\\Win\\System32\\WindowsPowerShell\\v1.0\\powershell.exe",
    );
  });

  test("5.1 does not inherit the modules of 7", () => {
    const own = "C:\\Program Files\\WindowsPowerShell\\Modules;D:\\mine";
    const env = {
      PSModulePath: `C:\\Users\\a\\Documents\\PowerShell\\Modules;c:\\program files\\powershell\\7\\Modules;${own}`,
    };
    expect(powerShellEnvironment({ platform: "win32", env }, "C:\\x\\powershell.exe")).toEqual({ PSModulePath: own });
    expect(powerShellEnvironment({ platform: "win32", env }, "C:\\x\\pwsh.exe")).toEqual(env);
  });

  test("the command line is short, lifts the execution policy, and needs no escaping", () => {
    const line = powerShellDialect("win32").args({ source: "stdin", path: [], input: "closed" }).join(" ");
    expect(line).toMatch(/^-ExecutionPolicy Bypass [^"\n]{1,8000}$/);
  });
});
