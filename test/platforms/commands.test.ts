import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createWindows, NO_WINDOWS_POWERSHELL } from "../support/wine.js";

describe.skipIf(NO_WINDOWS_POWERSHELL)("commands in the Windows build of PowerShell, under Wine", () => {
  let windows, agent;
  beforeAll(async () => {
    windows = await createWindows({ powershell: true, screen: "800x600" });
    agent = await windows.connect({ scopes: { shell: "on", write: "on" } });
  }, 240_000);
  afterAll(async () => {
    await agent?.stop();
    await windows?.close();
  });

  test("a command runs on Windows, in the first allowed folder", async () => {
    const { text } = await agent.call("run_command", { command: '"$IsWindows $PWD"' });
    expect(text).toContain(`True ${agent.folder}`);
  });
});
