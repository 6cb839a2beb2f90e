import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { computer, connectedAgent, startSandbox } from "../support/agent.js";
import { listening } from "../support/company.js";
import { lacks, put } from "../support/machine.js";

const SHELL = { scopes: { shell: "on", write: "on" } };

test.skipIf(process.platform !== "linux")(
  "setup and status say what the grant reaches, and how to bound it",
  async () => {
    const machine = computer();
    const sandbox = await startSandbox({ scopes: { ...SHELL.scopes, control: "on", roots: machine.folder } });
    const { stdout, stderr } = await machine.setup(sandbox, "--no-autostart");
    const reach = `can read and change files in ${machine.folder}; run commands that reach every file and account`;
    expect(stdout + stderr).toContain(reach);
    const status = (await machine.cli("status")).stdout;
    expect(status).toContain(reach);
    const [, remedy] = /To bound that: intentic-host (.*)/.exec(status);
    await machine.cli(...remedy.split(" ").map((word) => (word === "DIR" ? machine.folder : word)));
    const bounded = (await machine.cli("status")).stdout;
    expect(bounded).toContain("run commands confined to the same, with no network.");
    expect(bounded).not.toContain("To bound that");
    await machine.cli("limit", "--ask", "shell", "--allow-command", "npm test");
    expect((await machine.cli("status")).stdout).toContain("with your approval or by an --allow-command rule, run");
  },
);

describe.skipIf(lacks("bwrap", "nsenter", "git", "curl"))("confined", () => {
  test("a leftover has its network again after the agent was killed, with no new command", async () => {
    let visits = 0;
    const port = await listening(createServer((_asked, answer) => answer.end(String(++visits))));
    const agent = await connectedAgent(SHELL);
    await agent.cli("limit", "--network", `localhost:${port}`);
    const command = `(for i in $(seq 300); do curl -s localhost:${port}; sleep 0.1; done) >/dev/null 2>&1 &`;
    await agent.call("run_command", { command });
    await expect.poll(() => visits, { timeout: 10_000 }).toBeGreaterThan(0);
    agent.agent.child.kill("SIGKILL");
    await agent.agent.done;
    await agent.run();
    visits = 0;
    await expect.poll(() => visits, { timeout: 10_000 }).toBeGreaterThan(2);
    await agent.cli("pause");
  });

  test("a file in a hidden folder is not just called missing", async () => {
    const { call, cli, folder } = await connectedAgent(SHELL);
    put(join(folder, "secrets/key"), "x");
    await cli("limit", "--confine", "--hide", "secrets");
    expect((await call("run_command", { command: "cat ./secrets/key" })).text).toContain("the owner hides");
    expect((await call("run_command", { command: "cat other/key" })).text).not.toContain("the owner hides");
  });

  test("an undo that a new repository is in the way of says how to go on", async () => {
    const { call, cli, folder } = await connectedAgent(SHELL);
    put(join(folder, "a"), "old");
    await cli("limit", "--confine");
    const { text } = await call("run_command", { command: "git init -q --bare sub; echo new > a" });
    const [, id] = /change (\w+)/.exec(text);
    expect((await call("undo_change")).text).toContain("trash_file its folder");
    await call("trash_file", { path: "sub" });
    expect((await call("undo_change", { id })).text).toContain("Undid");
    expect(readFileSync(join(folder, "a"), "utf8")).toBe("old");
  });
});
