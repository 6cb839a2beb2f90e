import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createMacPrompt } from "../../adapters/prompt/macos.js";
import { createWindowsPrompt } from "../../adapters/prompt/windows.js";
import { standIns } from "../support/desktops.js";
import { isAlive, lacks, put, scratch, which } from "../support/machine.js";
import { realHost } from "../support/real-host.js";

const BODY = `" & (do shell script "id") & "\n'; $(exit 3) ’ é✓`;
const question = (body = BODY, signal = new AbortController().signal) => ({ title: "-e Run?", body, signal });

function promptOn(create, scripts, env: object = { INTENTIC_HOST_PROMPTS: "on" }) {
  const { machine, runner } = realHost({ env: { PATH: standIns(scripts), ...env } });
  return create({ machine, runner, log: () => undefined });
}

describe.skipIf(process.platform === "win32")("macOS, with a stand-in for osascript", () => {
  test.each([
    ["echo Allow", "allow"],
    ["echo Deny", "deny"],
    ["echo", "none"],
    ["echo Allow; exit 1", "none"],
  ])("%s is %s", async (osascript, answer) => {
    expect(await promptOn(createMacPrompt, { osascript }).ask(question())).toBe(answer);
  });

  test("the text is an argument, and one too long to show can't be allowed", async () => {
    const folder = scratch();
    const prompt = promptOn(createMacPrompt, { osascript: `cd ${folder}; cat > script; printf '%s\\0' "$@" > args` });
    const args = () => readFileSync(join(folder, "args"), "utf8").split("\0").slice(0, -1);
    await prompt.ask(question());
    expect(args()).toEqual(["-", "3600", "intentic-host asks", `-e Run?\n${BODY}`, "Not now", "Deny", "Allow"]);
    expect(readFileSync(join(folder, "script"), "utf8")).toBe(
      readFileSync("adapters/prompt/dialog.applescript", "utf8"),
    );
    await prompt.ask(question("a\n".repeat(40)));
    expect(args().slice(3)).toEqual([expect.stringContaining("intentic-host approvals"), "Not now", "OK"]);
  });

  test("the signal ends the dialog's program", async () => {
    const [file, asking] = [put(join(scratch(), "pid"), ""), new AbortController()];
    const prompt = promptOn(createMacPrompt, { osascript: `echo $$ > ${file}; exec sleep 600` });
    const answer = prompt.ask(question(BODY, asking.signal));
    await expect.poll(() => readFileSync(file, "utf8")).not.toBe("");
    asking.abort();
    expect([await answer, isAlive(Number(readFileSync(file, "utf8")))]).toEqual(["none", false]);
  });

  test("a session without a desktop is a problem", async () => {
    const problem = (name) => promptOn(createMacPrompt, { osascript: "", launchctl: `echo ${name}` }).problem();
    expect([await problem("Aqua"), await problem("Background")]).toEqual([undefined, expect.stringMatching(/desktop/)]);
  });

  test("a test that does not turn prompts on shows none", async () => {
    const shown = join(scratch(), "shown");
    const prompt = promptOn(createMacPrompt, { osascript: `touch ${shown}; echo Allow` }, {});
    expect([await prompt.ask(question()), existsSync(shown)]).toEqual(["none", false]);
    expect(await prompt.problem()).toContain("INTENTIC_HOST_PROMPTS is off");
  });
});

describe.skipIf(process.platform !== "linux" || lacks("pwsh"))("Windows, with PowerShell 7 on Linux", () => {
  test("where WinForms can't load, the problem says why", async () => {
    const prompt = promptOn(createWindowsPrompt, { pwsh: `exec ${which("pwsh")} "$@"` });
    expect(await prompt.problem()).toMatch(/could not show a dialog \(.*Windows\.Forms/);
  });
});
