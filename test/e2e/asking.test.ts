import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectedAgent, PROGRAM } from "../support/agent.js";

const SHELL = { scopes: { shell: "on", write: "on" } };

const approvals = async (agent) => JSON.parse((await agent.cli("approvals", "--json")).stdout);

async function asked(agent, tool, args) {
  const answer = agent.call(tool, args);
  let request;
  await expect.poll(async () => ([request] = await approvals(agent)), { timeout: 15_000 }).toHaveLength(1);
  return { answer, ...request };
}

test("the owner approves and denies commands from a terminal", async () => {
  const agent = await connectedAgent(SHELL);
  await agent.cli("limit", "--ask", "shell", "--allow-command", "echo");
  expect((await agent.call("run_command", { command: "echo a | echo b" })).text).toContain("b");

  const denied = await asked(agent, "run_command", { command: "echo API_TOKEN=hunter2hunter2 > \u202emade" });
  expect(denied).toMatchObject({ sandbox: agent.sandbox.url, tool: "run_command" });
  expect(denied.summary).toContain("API_TOKEN=hunter2hunter2 > ⟨U+202E⟩made");
  expect((await agent.cli("approvals")).stdout).toContain(`in: ${agent.folder}`);
  expect((await agent.cli("status")).stdout).toContain(denied.id);
  await agent.cli("deny", denied.id, "--reason", "use the vault");
  expect((await denied.answer).text).toContain("use the vault");
  expect(JSON.stringify(agent.audit())).not.toContain("hunter2");
  expect(await agent.cli("approve", denied.id)).toMatchObject({ code: 1 });

  const job = await asked(agent, "start_job", { name: "j", command: "cat" });
  await agent.cli("approve", job.id);
  await job.answer;
  expect((await agent.call("read_job", { name: "j" })).isError).toBeFalsy();
  const typing = await asked(agent, "write_job", { name: "j", text: "typed\n" });
  expect(typing.summary).toMatch(/job \S+: cat.*typed⟨LF⟩/);
  await agent.cli("approve", ` ${typing.id.toUpperCase()}`, "--for", "30m");
  expect((await typing.answer).text).toContain("typed");
  await agent.call("run_command", { command: "touch made" });
  expect(existsSync(join(agent.folder, "made"))).toBe(true);
  expect((await agent.cli("status")).stdout).toContain("Approved until");
  await agent.cli("pause");
  expect((await agent.status()).approvals.standing).toEqual([]);
});

test("a command can't approve, with or without its mark", async () => {
  const agent = await connectedAgent(SHELL);
  await agent.cli("limit", "--ask", "write");
  const { id, answer } = await asked(agent, "write_file", { path: "a", content: "" });
  const approve = `${PROGRAM.map((word) => `'${word}'`).join(" ")} approve ${id}`;
  for (const prefix of ["", "env -u INTENTIC_HOST_TREE ", "exec env -u INTENTIC_HOST_TREE "])
    expect((await agent.call("run_command", { command: prefix + approve })).text).toContain("Only the owner");
  expect((await agent.cli("approve", id)).code).toBe(0);
  expect((await answer).text).toContain("Created");
});

test("a wider grant waits across a restart", async () => {
  const agent = await connectedAgent({ scopes: { write: "on" } });
  await agent.cli("limit", "--ask", "grant");
  await agent.grant({ write: "on", shell: "on", roots: agent.folder });
  expect(await approvals(agent)).toMatchObject([{ tool: "setScopes", summary: "turns on: Run commands (shell)" }]);
  await agent.cli("run", "--stop");
  expect((await agent.status()).links).toMatchObject([{ switches: { shell: "off", write: "on" } }]);
  await agent.run();
  await agent.grant({ write: "on", shell: "on", roots: agent.folder });
  expect((await agent.call("run_command", { command: "true" })).text).toContain("switched off");
  expect((await agent.call("write_file", { path: "a", content: "" })).text).toContain("Created");
  await agent.cli("approve", (await approvals(agent))[0].id);
  expect((await agent.call("run_command", { command: "true" })).isError).toBeFalsy();
});

test("a request in an `mcp` process is listed and answered, and shuts the agent's input", async () => {
  const agent = await connectedAgent({ scopes: { control: "on" }, env: { DISPLAY: "", WAYLAND_DISPLAY: "" } });
  await agent.cli("limit", "--ask", "write");
  const { child, output } = agent.start(["mcp", "--allow", "write"]);
  const params = { name: "write_file", arguments: { path: "a", content: "" } };
  child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })}\n`);
  await expect.poll(() => approvals(agent), { timeout: 15_000 }).toMatchObject([{ sandbox: "stdio" }]);
  const focus = async () => (await agent.call("focus_window", { id: "1" })).text;
  await expect.poll(focus, { timeout: 15_000 }).toContain("are shut");
  await agent.cli("approve", (await approvals(agent))[0].id);
  await expect.poll(() => output.stdout, { timeout: 15_000 }).toContain("Created");
  expect(await focus()).not.toContain("are shut");
});
