import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { computer, connectedAgent, startSandbox } from "../support/agent.js";
import { longCommand } from "../support/long-command.js";
import { isAlive } from "../support/machine.js";

const rpc = (method, params, id = 1) => ({ jsonrpc: "2.0", id, method, params });

const outcomes = (audit) => audit().filter(({ tool, outcome }) => tool === "run_command" && outcome);

test("the hello carries the token, and nothing else does", async () => {
  const { sandbox, folder, home, read } = await connectedAgent();
  const [{ type, token, version, url, headers }] = sandbox.hellos;
  expect({ type, token, version }).toEqual({
    type: "hello",
    token: sandbox.token,
    version: JSON.parse(readFileSync("package.json", "utf8")).version,
  });
  expect(JSON.stringify([url, headers, read("audit.jsonl"), read("host.log")])).not.toContain(sandbox.token);
  expect(await sandbox.client.ping()).toEqual({ ok: true });
  expect(await sandbox.client.describe()).toEqual({
    os: expect.stringMatching(/\w/),
    arch: process.arch,
    shell: expect.stringContaining("bash"),
    home,
    roots: [folder],
    hostname: expect.any(String),
    machineId: expect.any(String),
  });
});

test("MCP as sandboxes speak it", async () => {
  const {
    sandbox: { client },
    call,
    audit,
  } = await connectedAgent({ scopes: { shell: "on" } });
  const answers = await Promise.all(
    [0.3, 0.1, 0].map((pause) => call("run_command", { command: `sleep ${pause}; echo took-${pause}` })),
  );
  expect(answers.map(({ text }) => text.trim().split("\n").at(-1))).toEqual(["took-0.3", "took-0.1", "took-0"]);
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  expect(await client.mcp(rpc("initialize", hello, 0))).toMatchObject({
    id: 0,
    result: { protocolVersion: "2025-06-18", capabilities: { tools: {} } },
  });
  expect(await client.mcp({ jsonrpc: "2.0", method: "notifications/initialized" })).toBeUndefined();
  expect((await client.mcp(rpc("initialize", {}))).error.code).toBe(-32602);
  expect(await client.mcp(rpc("server/discover", {}, "x"))).toMatchObject({ id: "x", error: { code: -32601 } });
  for (const broken of [null, "text", [], { id: 4 }, rpc("tools/call", "text")])
    expect((await client.mcp(broken)).error.code).toBe(-32600);
  expect((await client.mcp(rpc("tools/call", { name: 7 }))).result.isError).toBe(true);
  expect(audit().filter(({ outcome }) => outcome === "malformed")).toHaveLength(6);
});

test("a garbage frame is survived, and one over 32 MiB closes the socket", async () => {
  const { sandbox, read } = await connectedAgent();
  for (const frame of ["{", "null", "[]", '{"i":"1"}', Buffer.from([255, 0, 1])]) sandbox.socket.send(frame);
  expect(await sandbox.client.ping()).toEqual({ ok: true });
  expect(sandbox.hellos).toHaveLength(1);
  sandbox.socket.send(Buffer.alloc(32 * 1024 * 1024 + 1));
  await expect.poll(() => sandbox.hellos.length).toBe(2);
  expect(read("host.log")).toContain("32 MiB");
});

test("a cancel ends the command, and an ambiguous one ends none", async () => {
  const agent = await connectedAgent({ scopes: { shell: "on" } });
  const notify = (requestId) =>
    agent.sandbox.client.mcp({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });
  const abort = new AbortController();
  const first = await longCommand(agent, "a", { id: 0, signal: abort.signal });
  const second = await longCommand(agent, "b", { id: 0 });
  await notify(0);
  await agent.call("run_command", { command: "sleep 1" });
  expect([isAlive(first.pid), isAlive(second.pid)]).toEqual([true, true]);
  abort.abort();
  await expect
    .poll(() => outcomes(agent.audit).at(-1))
    .toMatchObject({ outcome: "ended", detail: expect.stringContaining("cancelled") });
  expect([isAlive(first.pid), isAlive(second.pid)]).toEqual([false, true]);
  await notify(0);
  expect((await second.answer).isError).toBe(true);
  expect(isAlive(second.pid)).toBe(false);
});

test("a lost socket is no cancel, but the next push still ends what it rules out", async () => {
  const agent = await connectedAgent({ scopes: { shell: "on" } });
  const { pid } = await longCommand(agent);
  agent.sandbox.socket.terminate();
  await agent.sandbox.online();
  await agent.call("run_command", { command: "sleep 1" });
  expect(isAlive(pid)).toBe(true);
  await agent.grant({});
  await expect
    .poll(() => outcomes(agent.audit).at(-1))
    .toMatchObject({ outcome: "ended", detail: expect.stringContaining("Run commands") });
  expect(isAlive(pid)).toBe(false);
});

test.each([
  ["SIGTERM", 143],
  ["SIGINT", 130],
  ["--stop", 0],
])("%s ends running commands, and the agent exits %i", async (how, code) => {
  const agent = await connectedAgent({ scopes: { shell: "on" } });
  const { pid, answer } = await longCommand(agent);
  if (how === "--stop") await agent.cli("run", "--stop");
  else agent.agent.child.kill(how);
  expect((await agent.agent.done).code).toBe(code);
  expect(isAlive(pid)).toBe(false);
  expect((await answer).text).toContain("stopped");
  expect(outcomes(agent.audit)).toMatchObject([{ outcome: "ended", detail: expect.stringContaining("stopped") }]);
});

test("a call cut off by a crash is on record, with its secret masked", async () => {
  const { call, agent, audit, sandbox } = await connectedAgent({ scopes: { shell: "on" } });
  void call("run_command", { command: `API_KEY=s3cret kill -9 ${agent.child.pid}` }).catch(() => undefined);
  await agent.done;
  expect(audit().map(({ tool }) => tool)).toEqual(["connect", "setScopes", "run_command"]);
  expect(audit().at(-1)).toMatchObject({
    phase: "start",
    sandbox: sandbox.url,
    args: { command: `API_KEY=*** kill -9 ${agent.child.pid}` },
  });
});

test("of two quick pushes the later holds, in memory and on disk", async () => {
  const { grant, call, read, status } = await connectedAgent();
  await Promise.all([grant({ shell: "on" }), grant({ write: "on", admin: "off" })]);
  expect((await call("run_command", { command: "true" })).text).toContain('"Run commands" is switched off');
  await expect.poll(() => JSON.parse(read("config.json")).links[0].scopes).toMatchObject({ write: "on" });
  expect((await status()).links).toMatchObject([{ switches: { shell: "off", write: "on" }, unenforced: ["admin"] }]);
});

test("calls go on when the audit log can't be written, and status says so", async () => {
  const { call, cli, stateDir } = await connectedAgent();
  rmSync(join(stateDir, "audit.jsonl"));
  mkdirSync(join(stateDir, "audit.jsonl"));
  expect((await call("describe")).isError).toBeUndefined();
  expect((await cli("status")).stdout).toMatch(/Warning: .*audit\.jsonl can't be written/);
});

test("a revoked link stops dialling and keeps its entry, while another goes on", async () => {
  const machine = computer();
  const [revoked, healthy] = [await startSandbox(), await startSandbox({ scopes: { shell: "on" } })];
  machine.link(revoked, healthy);
  revoked.token = "changed";
  machine.start(["run", "--foreground"]);
  await expect
    .poll(async () => (await machine.status()).links.map(({ state }) => state))
    .toEqual(["revoked", "online"]);
  expect(revoked.hellos).toHaveLength(3);
  expect(JSON.parse(machine.read("config.json")).links).toHaveLength(2);
  expect((await healthy.call("run_command", { command: "true" })).text).toContain("Exit code 0");
  await machine.cli("run", "--stop");
  expect((await machine.status()).links.map(({ state }) => state)).toEqual(["revoked", "offline"]);
});

test("a peer that goes silent without closing is redialled", async () => {
  const { sandbox, status } = await connectedAgent();
  sandbox.onHello = () => true;
  sandbox.socket.pause();
  await expect.poll(() => sandbox.hellos.length, { timeout: 60_000 }).toBe(2);
  expect((await status()).links).toMatchObject([{ state: "offline", lastError: expect.stringContaining("silent") }]);
});

test("a peer that sends only garbage is never online", async () => {
  const machine = computer();
  const sandbox = await startSandbox();
  sandbox.onHello = (socket) => (socket.send("hello?"), true);
  machine.link(sandbox);
  machine.start(["run", "--foreground"]);
  await expect.poll(() => machine.audit().map(({ outcome }) => outcome)).toEqual(["malformed"]);
  expect((await machine.status()).links).toMatchObject([{ state: "connecting" }]);
});

test("status tells a saved grant from one in force", async () => {
  const { sandbox, status, cli } = await connectedAgent({ scopes: { shell: "on" } });
  expect((await status()).links).toMatchObject([{ grantInForce: true }]);
  sandbox.scopes = null;
  sandbox.socket.terminate();
  await sandbox.online();
  expect((await status()).links).toMatchObject([{ state: "online", grantInForce: false, switches: { shell: "on" } }]);
  expect((await cli("status")).stdout).toContain("last grant");
});
