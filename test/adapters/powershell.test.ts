import { spawnSync } from "node:child_process";
import fs, { statSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { launchDirect } from "../../adapters/shell/powershell/direct-launch.js";
import { powerShellDialect } from "../../adapters/shell/powershell/dialect.js";
import { paddingTrimmer } from "../../adapters/shell/powershell/padding.js";
import { shellProblem } from "../../adapters/shell/shell-problem.js";
import { withBasics } from "../../adapters/shell/login-environment.js";
import { isProgram } from "../../adapters/process/find-program.js";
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
    ["param([Parameter(Mandatory)] $name) 'ran'", /^Exit code 1 .*\n--- stderr ---\n[^]*mandatory/],
    ["Get-Item /nowhere; 'after'; return", /^Exit code 0/],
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

  test("doctor finds a profile that a plain command would get through, and a sandbox's would not", async () => {
    const host = shellHost({ env: { SHELL: "pwsh" } });
    expect(await shellProblem(host, true)).toBeUndefined();
    const profile = join(host.home, ".config/powershell/profile.ps1");
    put(profile, "$ExecutionContext.SessionState.LanguageMode = 'ConstrainedLanguage'");
    expect(await shellProblem(host, true)).toMatch(/never reached the command/);
  });

  /** Started as on Windows: no supervisor, and the script first on stdin. */
  async function startDirect(command, drain = "/bin/cat") {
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
    const shell = await launchDirect(host.runner, { file: drain, args: [] }, spec, true);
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

  test("the Windows way: a terminal job's script is opened as 5.1 can, and is gone before the command", () => {
    const [dialect, folder] = [powerShellDialect("win32"), scratch()];
    const file = join(folder, "script");
    put(file, dialect.script({ command: "Test-Path script", folder, marker: undefined }));
    // The constructors of .NET Framework's FileStream that take six arguments.
    const overloads = [
      ["FileAccess", "bool"],
      ["FileAccess", "FileOptions"],
      ["System.Security.AccessControl.FileSystemRights", "FileOptions"],
    ].map(
      ([access, last]) =>
        `public Framework(string a, FileMode b, ${access} c, FileShare d, int e, ${last} f) : base(a, b, (FileAccess)c, d, e, f) {}`,
    );
    const bootstrap = dialect.args({ source: { file }, path: [], input: "terminal" }).at(-1);
    const script = `Add-Type 'using System.IO; public class Framework : FileStream { ${overloads.join(" ")} }'
      ${bootstrap.replace("[IO.FileStream]::new", "[Framework]::new")}`;
    const { stdout, stderr } = spawnSync("pwsh", ["-NoProfile", "-Command", script], { encoding: "utf8" });
    expect(stdout + stderr).toBe("False\n");
  });

  // A drain that can't be started is what the single binary always has.
  test.each(["/bin/cat", "/no/such/drain"])("the Windows way: a background child writes on, with %s", async (drain) => {
    const { host, shell } = await startDirect(
      "/bin/sh -ec 'while :; do echo x; echo >> beats; sleep 0.02; done & echo $! > pids'",
      drain,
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

  test("an app alias, which exists but refuses `stat`, is a program", () => {
    const alias = put(join(scratch(), "pwsh.exe"), "", { mode: 0o755 });
    const stat = vi.spyOn(fs, "statSync").mockImplementation(() => {
      throw Object.assign(new Error("permission denied"), { code: "EACCES", syscall: "stat" });
    });
    syncBuiltinESMExports();
    onTestFinished(() => (stat.mockRestore(), syncBuiltinESMExports()));
    expect([isProgram(alias), isProgram(`${alias}.missing`), stat.mock.calls.length]).toEqual([true, false, 1]);
  });

  test("the owner's own choice of Python's encoding is kept, however it is spelt", () => {
    const env = { PythonIoEncoding: "cp1252" };
    expect(withBasics(env, { ...shellHost().machine, platform: "win32" }, "pwsh.exe")).toEqual(env);
  });

  test.each([256, 4096])("the padding of 5.1's rows is taken off, and other spaces stay (chunks of %i)", (size) => {
    const kept = `é${" ".repeat(300)}b  \r\nName: `;
    const bytes = Buffer.from(`${"row".padEnd(511)}\r\n${kept}`);
    const trim = paddingTrimmer();
    const chunks = Array.from({ length: 4 }, (_, index) => trim(bytes.subarray(index * size, (index + 1) * size)));
    expect(Buffer.concat(chunks).toString()).toBe(`row\r\n${kept}`);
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
