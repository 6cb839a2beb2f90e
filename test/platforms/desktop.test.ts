import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { windowsOf } from "../support/desktops.js";
import { lacks, put } from "../support/machine.js";
import { look } from "../support/pictures.js";
import { createWindows, NO_WINDOWS_POWERSHELL } from "../support/wine.js";

const EDITOR = "Büro; a,b ✓";
const QUESTION = "intentic-host asks";
const SLOWLY = { timeout: 60_000, interval: 250 };

/** Two windows: an editor that saves its text at each change, and a green one that writes down the input it gets. */
const APP = String.raw`
$ErrorActionPreference = 'Stop'
Add-Type -AssemblyName System.Windows.Forms, System.Drawing
function Note($line) { [IO.File]::AppendAllText('C:\events', "$line;") }
function New-Window($title, $left) {
  [Windows.Forms.Form]@{ Text = $title; StartPosition = 'Manual'; Left = $left; Top = 50; Width = 300; Height = 200 }
}
$editor = New-Window '${EDITOR}' 20
$box = [Windows.Forms.TextBox]@{ Multiline = $true; AcceptsTab = $true; Dock = 'Fill' }
$box.add_TextChanged({ [IO.File]::WriteAllBytes('C:\typed', [Text.Encoding]::UTF8.GetBytes($box.Text)) })
$editor.Controls.Add($box)
$pad = New-Window 'Pad' 400
$pad.BackColor = [Drawing.Color]::FromArgb(10, 200, 30)
function Get-Place($mouse) { $at = $pad.PointToScreen($mouse.Location); "$($at.X),$($at.Y)" }
$pad.add_MouseDown({ Note "$($_.Button) down $($_.Clicks) $(Get-Place $_)" })
$pad.add_MouseUp({ Note "up $(Get-Place $_)" })
$pad.add_MouseWheel({ Note "wheel $($_.Delta)" })
$pad.add_KeyDown({ if ($_.KeyCode -notmatch 'Key$') { Note $_.KeyData } })
# A job is started hidden, and Windows applies that to the first window that it shows.
$pad.Show(); $pad.Hide(); $pad.Show()
$editor.add_Shown({ [Console]::Out.WriteLine('Ready') })
[Windows.Forms.Application]::Run($editor)`;

describe.skipIf(NO_WINDOWS_POWERSHELL || lacks("xdotool"))("the Windows desktop, under Wine", () => {
  let windows, agent;
  const read = (path) => (existsSync(windows.unix(path)) ? readFileSync(windows.unix(path), "utf8") : "");
  async function succeed(name, args = {}) {
    const answer = await agent.call(name, args);
    expect(answer.isError, answer.text).toBeFalsy();
    return answer;
  }
  const act = (...actions) => succeed("computer", { actions, screenshot: false });
  const key = (text) => ({ action: "key", text });
  const focus = async (title) => succeed("focus_window", { id: (await windowsOf(agent))[title].id });
  const shown = (title) => vi.waitFor(async () => expect(Object.keys(await windowsOf(agent))).toContain(title), SLOWLY);

  beforeAll(async () => {
    windows = await createWindows({ powershell: true, screen: "800x600" });
    // On a later Windows 10, WinForms calls a function that Wine lacks.
    const version = String.raw`HKLM\Software\Microsoft\Windows NT\CurrentVersion`;
    await windows.wine(["reg", "add", version, "/v", "CurrentBuildNumber", "/d", "16299", "/f"]);
    put(windows.unix("C:\\app.ps1"), APP);
    agent = await windows.connect({
      scopes: { screen: "on", control: "on", shell: "on", write: "on" },
      env: { INTENTIC_HOST_PROMPTS: "on" },
    });
    const job = { name: "app", command: "& C:\\app.ps1", waitFor: "Ready", waitMs: 120_000 };
    expect((await succeed("start_job", job)).text).toMatch(/^Ready/m);
  }, 240_000);
  afterAll(async () => {
    await agent?.stop();
    await windows?.close();
  });

  test("windows are listed and focused", async () => {
    for (const title of ["Pad", EDITOR]) {
      await focus(title);
      expect((await windowsOf(agent))[title].focused).toBe(true);
    }
    expect(await windowsOf(agent)).toMatchObject({
      Pad: { app: "pwsh", x: 400, y: 50, width: 300, height: 200, focused: false },
    });
  });

  test("a screenshot has the screen's pixels", async () => {
    const screen = look(await succeed("screenshot"));
    expect([screen.width, screen.height, screen.at(550, 150), screen.at(170, 150)]).toEqual([
      800,
      600,
      [10, 200, 30],
      [255, 255, 255],
    ]);
    expect((await agent.call("screenshot", { display: 2 })).text).toContain("this computer has 1,");
    const crop = look(await succeed("screenshot", { window: (await windowsOf(agent))["Pad"].id }));
    expect([crop.width, crop.height, crop.at(150, 100)]).toEqual([300, 200, [10, 200, 30]]);
  });

  test("the pointer and chords reach a window", async () => {
    await focus("Pad");
    put(windows.unix("C:\\events"), "");
    await act(
      { action: "right_click", coordinate: [450, 120] },
      { action: "middle_click" },
      { action: "double_click", coordinate: [500, 130] },
      { action: "left_click_drag", coordinate: [600, 140], to: [650, 200] },
      { action: "scroll", amount: 1 },
      ...["ctrl+shift+t", "F12", "Page_Up", "ctrl+?"].map(key),
    );
    await expect
      .poll(() => read("C:\\events").split(";"))
      .toEqual([
        "Right down 1 450,120",
        "up 450,120",
        "Middle down 1 450,120",
        "up 450,120",
        "Left down 1 500,130",
        "up 500,130",
        "Left down 2 500,130",
        "up 500,130",
        "Left down 1 600,140",
        "up 650,200",
        "wheel -120",
        "T, Shift, Control",
        "F12",
        "PageUp",
        "Oem2, Shift, Control",
        "",
      ]);
  });

  test("any text is typed, copied and pasted", async () => {
    await focus(EDITOR);
    const text = "'$(exit) Zoë\t€ 日本語 😀\nПривет";
    await act({ action: "left_click", coordinate: [170, 150] }, { action: "type", text }, key("é"), key("A"));
    const typed = `${text}éA`.replace("\n", "\r\n");
    await expect.poll(() => read("C:\\typed")).toBe(typed);

    const copied = async () => (await succeed("clipboard", { action: "read" })).text;
    await act(key("ctrl+shift+Home"), key("ctrl+c"));
    await expect.poll(copied).toBe(typed);
    await succeed("clipboard", { action: "write", text: "naïve ✓ 😀" });
    await act(key("ctrl+v"));
    await expect.poll(() => read("C:\\typed")).toBe("naïve ✓ 😀");
    await succeed("clipboard", { action: "write", text: "" });
    expect(await copied()).not.toContain("naïve");
  });

  test("an app is opened by its name", async () => {
    await succeed("open", { target: "notepad" });
    await shown("Untitled - Notepad");
    expect((await agent.call("open", { target: "it's $(no) app" })).text).toContain("no app or file");
  });

  test("the owner's dialog shows the text as it is, and only its Allow button allows", async () => {
    await agent.cli("limit", "--ask", "write");
    const waiting = async () => JSON.parse(/^\[[^]*/m.exec((await agent.cli("approvals", "--json")).output)[0]);
    /** The owner's keys come through the X server, since the agent gives no input while it asks. */
    async function answer(path, ...keys) {
      const writing = agent.call("write_file", { path, content: "x" });
      // The last one is still waiting when the agent stops.
      writing.catch(() => undefined);
      await expect.poll(async () => (await windowsOf(agent))[QUESTION]?.focused, SLOWLY).toBe(true);
      execFileSync("xdotool", ["key", "--delay", "100", ...keys], {
        env: { ...process.env, DISPLAY: windows.display },
      });
      await expect.poll(() => windowsOf(agent), SLOWLY).not.toHaveProperty([QUESTION]);
      return { writing };
    }
    const name = "'; $(exit 3) ’ é✓.txt";
    const allowed = await answer(name, "ctrl+shift+End", "ctrl+c", "shift+Tab", "space");
    expect((await allowed.writing).isError).toBeFalsy();
    expect((await succeed("clipboard", { action: "read" })).text).toContain(name);
    const denied = await answer("denied", "Return");
    expect((await denied.writing).text).toMatch(/^Refused.*(denied|declined)/);
    await answer("later", "Escape");
    expect(await waiting()).toHaveLength(1);
    expect(readdirSync(windows.unix(agent.folder))).toEqual([name]);
  });
});
