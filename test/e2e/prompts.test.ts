import { expect, test } from "vitest";
import { connectedAgent } from "../support/agent.js";
import { NO_X11, standIns, startX11 } from "../support/desktops.js";
import { lacks } from "../support/machine.js";
import { NO_BUS, startBus } from "../support/portal.js";

const agentWith = (env) =>
  connectedAgent({
    scopes: { shell: "on" },
    env: { INTENTIC_HOST_PROMPTS: "on", ...env },
  });

test.skipIf(NO_X11 || NO_BUS || lacks("zenity"))("a command outside the rules is allowed on the desktop", async () => {
  const x11 = await startX11();
  const { cli, sandbox } = await agentWith({ ...x11.env, ...(await startBus()) });
  expect((await cli("limit", "--allow-command", "echo *")).stderr).toContain("could never match");
  await cli("limit", "--ask", "shell", "--allow-command", "echo free");
  expect((await cli("doctor")).stdout).toMatch(/ok +prompts/);
  expect((await sandbox.call("run_command", { command: "echo free of charge" })).text).toContain("free of charge");
  const answer = sandbox.call("run_command", { command: "echo free; echo $((6 * 7))" });
  await expect.poll(() => x11.run("xdotool", "getactivewindow", "getwindowname")).toContain("intentic-host asks");
  x11.run("xdotool", "key", "shift+Tab", "space");
  expect((await answer).text).toContain("free\n42");
});

test.skipIf(process.platform !== "linux")(
  "doctor speaks of prompts and an old bubblewrap once they matter",
  async () => {
    const { cli, start } = await agentWith({});
    const doctor = async (version) => {
      const PATH = `${standIns({ bwrap: `echo bubblewrap ${version}` })}:${process.env.PATH}`;
      return (await start(["doctor"], { env: { PATH } }).done).stdout;
    };
    expect(await doctor("0.9.0")).not.toMatch(/GHSA|prompts/);
    await cli("limit", "--ask", "shell", "--confine");
    const warned = await doctor("0.9.0");
    expect(warned).toMatch(/note +bubblewrap +Version 0\.9\.0.*GHSA-pxhw-h44j-8pfx/);
    expect(warned).toMatch(/note +prompts +.*no graphical session.*intentic-host approvals/);
    expect(await doctor("0.12.0")).not.toContain("GHSA");
  },
);
