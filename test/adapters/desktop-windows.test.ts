import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { ManualClock } from "../../adapters/memory/clock.js";
import { ProcessRunner } from "../../adapters/process/runner.js";
import { systemClock } from "../../adapters/system/clock.js";
import { DesktopProcess } from "../../adapters/desktop/windows/desktop-process.js";
import { CAPTURE, DESKTOP, NATIVE_CLASS } from "../../adapters/desktop/windows/desktop-source.js";
import { createWindowsDesktop, createWindowsScreen } from "../../adapters/desktop/windows/desktop.js";
import { createWindowsPrompt } from "../../adapters/prompt/windows.js";
import { screenProblems } from "../../domain/screen/problems.js";
import { standIns } from "../support/desktops.js";
import { isAlive, lacks, put, scratch, which } from "../support/machine.js";

/** Stands in for user32 with what Wine lacks: two scaled monitors, one left of the primary, and a lock screen. */
const standInNative = (folder) => `
public static class Native {
  static bool aware;
  static long front = 11;
  static bool Note(string line) { System.IO.File.AppendAllText("${folder}/input", line + "\\n"); return !System.IO.File.Exists("${folder}/locked"); }
  public static IntPtr SetThreadDpiAwarenessContext(IntPtr context) { aware = (long)context == -3; return context; }
  public static bool SetProcessDPIAware() { return true; }
  public static int GetSystemMetrics(int index) { return index == 23 ? 0 : new int[] { -1568, 0, 3136, 800 }[index - 76] / (aware ? 1 : 2); }
  public static uint SendInput(uint count, Input[] inputs, int size) {
    if (size != 40) return 0;
    return Note(string.Join(" ", Array.ConvertAll(inputs, i => i.Kind == 0 ? $"mouse:{i.Of.Mouse.Flags:x}:{i.Of.Mouse.Data}" : $"{i.Of.Keyboard.Key + i.Of.Keyboard.Scan:x}:{i.Of.Keyboard.Flags}"))) ? count : 0;
  }
  public static bool SetCursorPos(int x, int y) { return Note($"at {x},{y}"); }
  public static short VkKeyScanExW(char character, IntPtr layout) { return -1; }
  public static IntPtr GetKeyboardLayout(uint thread) { return IntPtr.Zero; }
  public static uint MapVirtualKeyW(uint code, uint kind) { return 0; }
  public static bool EnumWindows(WindowVisitor visit, IntPtr unused) { foreach (int id in new int[] { 11, 12, 13 }) visit(new IntPtr(id), unused); return true; }
  public static bool EnumDisplayMonitors(IntPtr context, IntPtr clip, MonitorVisitor visit, IntPtr unused) { foreach (int left in new int[] { -1568, 0 }) { var edges = new Edges { Left = left, Right = left + 1568, Bottom = 800 }; visit(unused, context, ref edges, unused); } return true; }
  public static bool IsWindowVisible(IntPtr window) { return (long)window != 13; }
  public static bool IsIconic(IntPtr window) { return (long)window != front; }
  public static int GetWindowTextW(IntPtr window, StringBuilder text, int size) { return text.Append("Büro; a,b " + window).Length; }
  public static uint GetWindowThreadProcessId(IntPtr window, out uint process) { return process = (uint)Environment.ProcessId; }
  public static bool GetWindowRect(IntPtr window, out Edges edges) { edges = new Edges(); return false; }
  public static IntPtr GetForegroundWindow() { return new IntPtr(front); }
  public static bool SetForegroundWindow(IntPtr window) { front = (long)window; return true; }
  public static bool ShowWindowAsync(IntPtr window, int command) { return true; }
  public static int DwmGetWindowAttribute(IntPtr window, int attribute, out Edges value, int size) { value = new Edges { Left = -1468, Top = 20, Right = -1068, Bottom = 220 }; return 0; }
  public static int DwmGetWindowAttribute(IntPtr window, int attribute, out int value, int size) { return value = 0; }
}`;

function depsFor(PATH, clock = systemClock, INTENTIC_HOST_PROMPTS = "off") {
  const machine = { platform: "linux", stateDir: scratch(), env: { ...process.env, PATH, INTENTIC_HOST_PROMPTS } };
  const runner = new ProcessRunner(machine);
  onTestFinished(() => runner.endAll());
  return { machine, runner, clock };
}

function setUp(PATH = process.env.PATH) {
  const folder = scratch();
  const deps = depsFor(PATH);
  const source = DESKTOP.source.replace(NATIVE_CLASS, () => standInNative(folder));
  const desktop = createWindowsDesktop(deps, { ...DESKTOP, source });
  const host = createHarness({
    scopes: { screen: "on", control: "on", shell: "on" },
    ports: { desktop: async () => desktop, screen: async () => createWindowsScreen(deps), clock: systemClock },
  });
  let read = 0;
  /** The input that one action caused. */
  const act = async (action, args) => {
    const answer = await host.call("computer", { action, screenshot: false, ...args });
    const lines = existsSync(join(folder, "input"))
      ? readFileSync(join(folder, "input"), "utf8").trim().split("\n")
      : [];
    return [...lines.slice(read, (read = lines.length)), ...(answer.isError ? [answer.text] : [])];
  };
  return { host, act, folder };
}

describe.skipIf(lacks("pwsh"))("the Windows desktop, in PowerShell 7", () => {
  it("tells its monitors, and which is the primary", async () => {
    expect(await (await setUp().host.ports.desktop()).monitors()).toEqual([
      { x: -1568, y: 0, width: 1568, height: 800, primary: false },
      { x: 0, y: 0, width: 1568, height: 800, primary: true },
    ]);
  });

  it("has scripts that fit a command line, and C# that PowerShell 5.1 can compile", () => {
    const check = `$ErrorActionPreference = 'Stop'
      Add-Type -TypeDefinition (Get-Content -Raw '${put(join(scratch(), "source.cs"), DESKTOP.source)}') -CompilerOptions '-langversion:5'
      [Runtime.InteropServices.Marshal]::SizeOf([type][Input])`;
    expect(execFileSync("pwsh", ["-NoProfile", "-Command", check], { encoding: "utf8" }).trim()).toBe("40");
    for (const { text } of [DESKTOP, CAPTURE]) expect((text.length * 8) / 3).toBeLessThan(30_000);
  });

  it("copes with scaled monitors, minimised windows and a locked screen", async () => {
    const { host, act, folder } = setUp();
    expect(await act("right_click", { coordinate: [10, 20] })).toEqual([
      "at -1547,41",
      "mouse:1:0",
      "mouse:8:0",
      "mouse:10:0",
    ]);
    expect(await act("scroll", { amount: 1, direction: "right" })).toEqual(["mouse:1000:120"]);
    expect(await act("key", { text: "win+Left" })).toEqual(["5b:1 25:1 25:3 5b:3"]);
    expect(await act("key", { text: "ctrl+é" })).toEqual([expect.stringContaining("no such key")]);

    expect((await host.call("focus_window", { id: 12 })).text).toContain("has the focus");
    expect((await host.call("list_windows")).text.split("\n").slice(1)).toEqual([
      '[12] pwsh "Büro; a,b 12" 200×100 at [50, 10] (focused)',
      '[11] pwsh "Büro; a,b 11" not on the screen',
    ]);
    put(join(folder, "locked"), "");
    expect((await act("key", { text: "ctrl+c" })).slice(-2)).toEqual([
      "43:2 11:2",
      expect.stringContaining("screen may be locked"),
    ]);
  });

  it("starts an app whose name would be code in a script", async () => {
    const started = join(scratch(), "started");
    const { host } = setUp(`${standIns({ "it's $(an) app": `touch ${started}` })}:${process.env.PATH}`);
    expect((await host.call("open", { target: "it's $(an) app" })).text).toContain("Started");
    await expect.poll(() => existsSync(started)).toBe(true);
  });

  /** A `pwsh` that first does something to the script in `$script`. */
  const changing = (step) =>
    standIns({
      pwsh: `script=$(echo "$7" | base64 -d | iconv -f utf-16le -t utf-8); ${step}
        exec ${which("pwsh")} $1 $2 $3 $4 $5 $6 "$(printf %s "$script" | iconv -f utf-8 -t utf-16le | base64 -w0)"`,
    });

  it("loses only screenshots when a virus scanner blocks the capture, and passes on what PowerShell said", async () => {
    const refusal = [
      "At line:1 char:1",
      "+ # Takes the screenshots",
      "+ ~~~~~~~~~~~~~~~~~~~~~~~",
      "This script contains malicious content and has been blocked by your antivirus software.",
      "    + CategoryInfo          : ParserError: (:) [], ParentContainsErrorRecordException",
      "    + FullyQualifiedErrorId : ScriptContainedMaliciousContent",
    ].map((line) => `<S S="Error">${line}_x000D__x000A_</S>`);
    const { host, act } = setUp(
      changing(
        `case $script in *CopyFromScreen*) echo '#< CLIXML\n<Objs>${refusal.join("")}</Objs>' >&2; exit 1; esac`,
      ),
    );
    expect((await host.call("screenshot")).text).toMatch(
      /takes screenshots, .*char:1 This script .* antivirus software\. FullyQualifiedErrorId.*Protection history/,
    );
    expect(await act("key", { text: "F12" })).toEqual(["7b:0 7b:2"]);
    const pressed = await host.call("computer", { action: "key", text: "F12" });
    expect([pressed.isError ?? false, pressed.text]).toEqual([false, expect.stringMatching(/F12[^]*antivirus/)]);
    expect(await screenProblems(host.ports)).toEqual({
      capture: [{ cause: expect.stringContaining("antivirus"), fix: expect.stringContaining("allow it there") }],
      input: [],
    });
  });

  it("compiles its C# whatever LIB names, and leaves LIB to an app that it opens", async () => {
    const seen = join(scratch(), "seen");
    const apps = standIns({ app: `echo $LIB > ${seen}` });
    // As in 5.1, whose compiler warns of a missing folder there.
    const addType = `function Add-Type { if ($env:LIB) { throw "Warning as Error" }; Microsoft.PowerShell.Utility\\Add-Type @args }`;
    const PATH = changing(`export LIB=/gone PATH=${apps}:$PATH; script='${addType}; '"$script"`);
    const { host, act } = setUp(PATH);
    expect(await act("key", { text: "F12" })).toEqual(["7b:0 7b:2"]);
    await host.call("open", { target: "app" });
    await expect.poll(() => existsSync(seen) && readFileSync(seen, "utf8")).toBe("/gone\n");
  });

  it("passes on PowerShell 7's own refusal of a script as plain text", async () => {
    const { host } = setUp(changing("script='1 )'"));
    expect((await host.call("screenshot")).text).toContain(
      `saying "ParserError: Unexpected token ')' in expression or statement."`,
    );
  });

  it("names Constrained Language Mode, in the tools and to the doctor", async () => {
    const constrain = `$ExecutionContext.SessionState.LanguageMode = "ConstrainedLanguage"; iex $env:script`;
    const PATH = changing(`export script; exec ${which("pwsh")} -NoProfile -Command '${constrain}'`);
    const { host } = setUp(PATH);
    const { capture, input } = await screenProblems(host.ports);
    const prompt = createWindowsPrompt({ ...depsFor(PATH, systemClock, "on"), log: () => undefined });
    for (const said of [
      capture[0].cause,
      input[0].cause,
      (await host.call("open", { target: "https://example.test" })).text,
      await prompt.problem(),
    ])
      expect(said).toMatch(/ConstrainedLanguage mode/);
  });
});

describe("the PowerShell that works the desktop", () => {
  const withPowerShell = (script) => {
    const clock = new ManualClock();
    return { clock, shell: new DesktopProcess(depsFor(standIns({ pwsh: script }), clock), DESKTOP) };
  };

  it("stays for the next request, leaves when idle, and comes back", async () => {
    const { clock, shell } = withPowerShell('read -r source; while read -r line; do printf "ok $$\\r\\n"; done');
    const pid = await shell.ask("bounds");
    expect(await shell.ask("bounds")).toBe(pid);
    await clock.advance(30_000);
    await expect.poll(() => isAlive(Number(pid))).toBe(false);
    expect(await shell.ask("bounds")).not.toBe(pid);
  });

  it("is reported when it ends early or never answers", async () => {
    await expect(withPowerShell("exit 1").shell.ask("bounds")).rejects.toThrow(
      /ended without an answer.*virus scanner/,
    );
    const { clock, shell } = withPowerShell("exec sleep 99");
    let failure;
    shell.ask("bounds").catch((error) => (failure = error.message));
    await expect.poll(() => clock.advance(40_000).then(() => failure)).toContain("did not answer within 40 s");
  });
});
