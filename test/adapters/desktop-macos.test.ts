import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createMacDesktop, createMacScreen } from "../../adapters/desktop/macos/desktop.js";
import { checkComputer } from "../../domain/owner/computer-checks.js";
import { assembleOwner } from "../../cli/owner-container.js";
import { assemble } from "../../cli/container.js";
import { startAgent } from "../../adapters/daemon/agent.js";
import { createShell } from "../../adapters/shell/shell.js";
import { standIns } from "../support/desktops.js";
import { explain } from "../../adapters/files/disk/failures.js";
import { put, scratch } from "../support/machine.js";
import { asPng, look, paint } from "../support/pictures.js";
import { realHost } from "../support/real-host.js";

// macOS refuses to open what is in a guarded folder with EPERM, which Linux never does.
vi.mock("node:fs/promises", async (original) => {
  const fs = await original();
  const guarded =
    (name) =>
    (path, ...more) =>
      String(path).includes("/Documents")
        ? Promise.reject(Object.assign(new Error("EPERM: operation not permitted"), { code: "EPERM" }))
        : fs[name](path, ...more);
  return { ...fs, opendir: guarded("opendir") };
});

/** The macOS adapters, with shell scripts in place of the system's programs. */
function onStandIns(scripts, env = {}) {
  const { machine, runner } = realHost({ env: { PATH: standIns({ osascript: "echo true", ...scripts }), ...env } });
  const ports = {
    screen: async () => createMacScreen({ machine, runner }),
    desktop: async () => createMacDesktop({ machine, runner }),
  };
  return realHost({ scopes: { screen: "on", control: "on", shell: "on" }, ports });
}

it("captures, copies and opens", async () => {
  const folder = scratch();
  put(join(folder, "picture"), asPng(paint(4, 4, () => [1, 2, 3])));
  const host = onStandIns({
    screencapture: `cp ${folder}/picture "$5"`,
    pbcopy: `cat > ${folder}/clipboard`,
    pbpaste: `cat ${folder}/clipboard`,
    open: `[ "$2" = Nope ] && { echo "Unable to find application named 'Nope'" >&2; exit 1; }; printf '[%s]' "$@" >> ${folder}/opened`,
  });
  expect(look(await host.call("screenshot")).at(0, 0)).toEqual([1, 2, 3]);
  await host.call("clipboard", { action: "write", text: "€" });
  expect((await host.call("clipboard", { action: "read" })).text).toBe("€");
  for (const target of ["Activity Monitor", "https://example.test"]) await host.call("open", { target });
  expect(readFileSync(join(folder, "opened"), "utf8")).toBe("[-a][Activity Monitor][https://example.test]");
  expect((await host.call("open", { target: "Nope" })).text).toContain("no app or file");
});

it("passes on why a capture failed, and says that input is not supported", async () => {
  const host = onStandIns({ screencapture: "echo could not create image from display >&2; exit 1" });
  expect((await host.call("screenshot")).text).toMatch(/could not create image/);
  expect(await host.call("computer", { action: "key", text: "a" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("not supported on macOS"),
  });
});

describe("macOS's privacy settings", () => {
  it.each([
    [{ __CFBundleIdentifier: "com.apple.Terminal" }, "allow Terminal, from which"],
    [{ __CFBundleIdentifier: "net.kovidgoyal.kitty" }, "allow the app net.kovidgoyal.kitty, from which"],
    [{ XPC_SERVICE_NAME: "intentic-host" }, `allow ${process.execPath} in`],
  ])("get no wallpaper passed off as the screen, started with %j", async (env, advice) => {
    const wallpaper = put(join(scratch(), "picture"), asPng(paint(4, 4, () => [1, 2, 3])));
    const host = onStandIns({ screencapture: `cp ${wallpaper} "$5"`, osascript: "echo false" }, env);
    const { isError, content, text } = await host.call("screenshot");
    expect([isError, content.length]).toEqual([true, 1]);
    expect(text).toContain(advice);
    expect(text).toContain("Privacy & Security > Screen Recording");
  });

  it.each([
    ["echo 'no such function' >&2; exit 1", "no such function"],
    ["echo undefined", "did not say"],
  ])("cost no screenshot when they can't be asked, which the doctor is told: %s", async (osascript, told) => {
    const picture = put(join(scratch(), "picture"), asPng(paint(4, 4, () => [1, 2, 3])));
    const scripts = { screencapture: `cp ${picture} "$5"`, osascript };
    expect(look(await onStandIns(scripts).call("screenshot")).at(0, 0)).toEqual([1, 2, 3]);
    const screen = createMacScreen(realHost({ env: { PATH: standIns(scripts) } }));
    expect(JSON.stringify(await screen.problems())).toContain(told);
  });

  it("are named for EPERM, and the user's rights for EACCES", () => {
    const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
    onTestFinished(() => platform.mockRestore());
    const said = (code) => explain(Object.assign(new Error(code), { code }), "/Users/me/Documents/a").message;
    expect(said("EPERM")).toMatch(/macOS does not permit it.*The owner can allow .* > Files & Folders/);
    expect(said("EACCES")).toContain("denies this user access");
  });

  it("are named when a command is refused in a guarded folder, and only then", async () => {
    const { machine, runner } = realHost();
    const run = async (platform, command, cwd = ".") => {
      const shell = createShell({ machine: { ...machine, platform }, runner, log: () => undefined });
      const host = realHost({ scopes: { shell: "on" }, ports: { shell } });
      put(join(host.folder, "Documents", "a"), "");
      return (await host.call("run_command", { command, cwd })).text;
    };
    const hint = /The owner can allow .* > Files & Folders/;
    const inDesktop = "echo ls: /Users/me/Desktop: Operation not permitted";
    expect(await run("darwin", `${inDesktop} >&2`)).toMatch(hint);
    expect(await run("darwin", "echo EPERM: operation not permitted, uv_cwd >&2", "Documents")).toMatch(hint);
    expect(await run("darwin", "echo kill: 1: Operation not permitted >&2")).not.toMatch(hint);
    expect(await run("darwin", inDesktop)).not.toMatch(hint);
    expect(await run("linux", `${inDesktop} >&2`)).not.toMatch(hint);
  });

  it("are judged by the doctor for the running agent, not for the terminal", async () => {
    const { machine } = realHost();
    const mac = (allowed, env) => {
      const PATH = standIns({ screencapture: "", osascript: `echo ${allowed}` });
      return assemble({ ...machine, platform: "darwin", env: { PATH, SHELL: "/bin/sh", ...env } });
    };
    const documents = join(machine.home, "Documents");
    const links = [{ switches: { screen: "on" }, limits: {}, folders: [machine.home, documents] }];
    const terminal = assembleOwner(mac(true, { __CFBundleIdentifier: "com.apple.Terminal" }));
    const findings = async () =>
      (await checkComputer(terminal, links))
        .filter(({ check }) => check === "folders" || check === "screen")
        .map(({ grade, detail }) => `${grade} ${detail}`);
    const naming = (program) => expect.stringMatching(`^FAIL .*The owner can allow ${program}`);
    expect(await findings()).toEqual([naming("Terminal"), "ok Ready."]);

    const agent = await startAgent(mac(false, { XPC_SERVICE_NAME: "intentic-host" }));
    onTestFinished(() => agent.stop());
    expect(await findings()).toEqual([naming(`${process.execPath} .*Folders`), naming(`${process.execPath} .*Screen`)]);
  });
});
