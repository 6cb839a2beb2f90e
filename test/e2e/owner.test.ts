import { appendFileSync, existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { computer, connectedAgent, startSandbox } from "../support/agent.js";
import { longCommand } from "../support/long-command.js";
import { isAlive, lacks, put } from "../support/machine.js";

const ECHO = ["run_command", { command: "echo hi" }];

test("pause ends running work before it returns, survives a restart, and is on record", async () => {
  const agent = await connectedAgent({ scopes: { shell: "on" } });
  const { call, cli } = agent;
  const { pid, answer } = await longCommand(agent);
  expect((await cli("pause")).code).toBe(0);
  expect(isAlive(pid)).toBe(false);
  expect((await answer).text).toContain("intentic-host resume");
  expect((await agent.status()).links).toMatchObject([{ state: "online", paused: true }]);

  await cli("run", "--stop");
  await agent.run();
  expect(await call(...ECHO)).toMatchObject({ isError: true, text: expect.stringContaining("intentic-host resume") });
  expect((await call("describe")).text).toContain("Paused");
  await cli("resume");
  expect((await call(...ECHO)).text).toContain("Exit code 0");
  expect(
    agent
      .audit()
      .filter(({ door }) => door === "cli")
      .map(({ tool }) => tool),
  ).toEqual(["pause", "resume"]);
  expect(await cli("pause", "--for", "30")).toMatchObject({ code: 1, stderr: expect.stringContaining("30m") });
});

test("a pause or a limit for one sandbox leaves the other alone", async () => {
  const machine = computer();
  const [first, second] = [
    await startSandbox({ scopes: { shell: "on" } }),
    await startSandbox({ scopes: { shell: "on" } }),
  ];
  machine.link(first, second);
  machine.start(["run", "--foreground"]);
  await Promise.all([first.online(), second.online()]);
  const errors = async () => [(await first.call(...ECHO)).isError, (await second.call(...ECHO)).isError];

  await machine.cli("pause", "--for", "1h", "--sandbox", `${first.url}/`);
  expect(await errors()).toEqual([true, undefined]);
  await machine.cli("resume");
  await machine.cli("limit", "--sandbox", second.url.replace("http://", ""), "--deny", "shell");
  expect(await errors()).toEqual([undefined, true]);
  await machine.cli("pause");
  expect((await machine.cli("resume", "--sandbox", first.url)).stderr).toContain("Every link is paused");
  await machine.cli("limit", "--clear");
  expect(await errors()).toEqual([true, true]);
  await machine.cli("resume");
  expect(await errors()).toEqual([undefined, undefined]);
});

test("limit narrows whatever is pushed, at once, and shows everywhere", async () => {
  const agent = await connectedAgent({ scopes: { shell: "on", write: "on", roots: "/" } });
  const { call, cli, home } = agent;
  expect((await cli("limit")).stdout).toContain("No limits");
  expect((await cli("limit", "--folder", ".", "--hide", ".env")).stdout).toMatch(
    /Warning: .*Run commands[^]*Warning: .*mouse/,
  );
  const { pid } = await longCommand(agent);
  expect((await cli("limit", "--deny", "shell", "--deny", "Control")).stdout).not.toContain("Warning");
  expect(isAlive(pid)).toBe(false);

  await agent.grant({ shell: "on", write: "on", roots: `/\n${home}` });
  const refusals = [
    await call(...ECHO),
    await call("write_file", { path: "~/outside", content: "" }),
    await call("write_file", { path: ".env", content: "" }),
  ];
  for (const { text } of refusals)
    expect([text.includes("intentic-host limit"), text.includes("card")], text).toEqual([true, false]);
  expect(existsSync(join(home, "outside"))).toBe(false);
  expect((await call("write_file", { path: "inside", content: "" })).isError).toBeUndefined();
  for (const text of [(await cli("limit")).stdout, (await cli("status")).stdout, (await call("describe")).text])
    expect(text).toMatch(/denies shell, control[^]*only inside .*work[^]*hides \.env/);
});

test.skipIf(lacks("bwrap"))(
  "--confine ends free commands, and keeps new ones from the limits, the agent and the rest of the home",
  async () => {
    const agent = await connectedAgent({ scopes: { shell: "on", write: "on" } });
    const { call, cli, home, folder, stateDir, read } = agent;
    for (const file of [join(home, "diary"), join(folder, ".env")]) put(file, "s3cret");
    const { pid } = await longCommand(agent);
    expect((await cli("limit", "--confine", "--hide", ".env", "--deny", "control")).stdout).not.toContain("Warning");
    expect(isAlive(pid)).toBe(false);

    const limits = read("limits.json");
    const command = `cat ~/diary .env ${stateDir}/config.json; echo > ${stateDir}/limits.json; echo > ~/made; kill -0 ${agent.agent.child.pid} && echo s3cret; echo ok > inside`;
    expect((await call("run_command", { command })).text).not.toMatch(/s3cret|host-/);
    expect([read("limits.json"), existsSync(join(home, "made")), existsSync(join(folder, "inside"))]).toEqual([
      limits,
      false,
      true,
    ]);
    expect((await call("open", { target: "xterm" })).text).toMatch(/^Refused.*intentic-host limit/);
  },
);

test("a damaged limits file denies everything and says why, until it is cleared", async () => {
  const { call, cli, stateDir } = await connectedAgent({ scopes: { shell: "on" } });
  put(join(stateDir, "limits.json"), '{"version":1,"all":{"denny":["shell"]},"links":{}}');
  for (const { text } of [await call(...ECHO), await call("list_dir", { path: "." }), await call("describe")])
    expect(text).toMatch(/denied.*limits\.json.*"denny"/);
  expect(await cli("limit", "--deny", "write")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Warning: .*limit --clear.*not saved yet/),
  });
  expect((await cli("limit", "--clear", "--sandbox", "stdio")).code).toBe(1);
  expect((await cli("limit", "--clear")).stdout).toContain("kept as");
  expect((await call(...ECHO)).text).toContain("Exit code 0");
});

test("a lost control socket comes back, and deleting the state folder stops the agent", async () => {
  const { agent, stateDir, status } = await connectedAgent();
  rmSync(join(stateDir, "agent.sock"));
  await expect.poll(async () => (await status()).running).toBe(true);
  rmSync(stateDir, { recursive: true });
  expect((await agent.done).code).toBe(0);
});

test("a suspended stdio server does not keep a pause from the agent, and status shows the pause for it", async () => {
  const agent = await connectedAgent({ scopes: { shell: "on" } });
  const { child } = agent.start(["mcp"]);
  await expect.poll(async () => (await agent.status()).stdio.running).toBe(1);
  const { pid } = await longCommand(agent);
  child.kill("SIGSTOP");
  const paused = await agent.cli("pause").finally(() => child.kill("SIGCONT"));
  expect(paused).toMatchObject({ code: 0, stdout: expect.stringContaining(`"mcp-${child.pid}" did not answer`) });
  expect(isAlive(pid)).toBe(false);
  expect((await agent.cli("status")).stdout).toMatch(/stdio.*\n +Paused/);
});

test("an agent that no longer answers is still uninstalled, with its commands", async () => {
  const running = await connectedAgent({ scopes: { shell: "on" } });
  const { pid } = await longCommand(running);
  running.agent.child.kill("SIGSTOP");
  const { code } = await running.cli("uninstall").finally(() => running.agent.child.kill("SIGCONT"));
  expect([code, (await running.agent.done).signal, isAlive(pid), running.read("config.json")]).toEqual([
    0,
    "SIGKILL",
    false,
    "",
  ]);
});

test("run during a slow shutdown leaves an agent running", async () => {
  const { agent, call, cli, status, folder } = await connectedAgent({ scopes: { shell: "on" } });
  void call("run_command", { command: "trap '' TERM; : > ready; sleep 300" }).catch(() => undefined);
  await expect.poll(() => existsSync(join(folder, "ready"))).toBe(true);
  agent.child.kill("SIGTERM");
  await Promise.all([cli("run"), agent.done]);
  expect((await status()).running).toBe(true);
});

describe("audit", () => {
  const line = (entry) => `${JSON.stringify({ at: new Date().toISOString(), sandbox: "https://a.test", ...entry })}\n`;

  test("reads rotated parts, the stock agent's lines and torn ones, one safe line a call", async () => {
    const { cli, stateDir } = computer();
    put(
      join(stateDir, "audit-20250102T000000000Z-1-000001.jsonl"),
      '{"at":"2025-01-01T00:00:00.000Z","tool":"read_file","ok":true,"detail":"stock line"}\r\n{"at":"2025-01-01T00:0',
    );
    put(
      join(stateDir, "audit-29990101T000000000Z-1-000002.jsonl"),
      line({ tool: "run_command", call: "x-1", phase: "start" }) +
        line({ tool: "write_file", call: "x-2", phase: "start", args: { path: "cut.txt" } }),
    );
    put(
      join(stateDir, "audit.jsonl"),
      line({
        tool: "run_command",
        call: "x-1",
        ok: true,
        outcome: "ok",
        exitCode: 3,
        durationMs: 12,
        args: { command: "echo \u001b[2J\u009b\u202e\nrm" },
      }) +
        line({
          tool: "read_file",
          sandbox: "https://b.test",
          call: "x-3",
          ok: false,
          outcome: "refused",
          detail: "outside",
        }),
    );

    const { stdout, stderr, code } = await cli("audit");
    expect(stdout.trimEnd().split("\n")).toEqual([
      expect.stringMatching(/ok .*read_file +stock line$/),
      expect.stringMatching(/unfinished .*write_file path=cut\.txt +Never finished/),
      expect.stringMatching(/ok .*run_command command="echo .*rm" +\(exit 3, 12 ms\)$/),
      expect.stringMatching(/refused +b\.test +read_file +outside$/),
    ]);
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining("1 line was torn") });
    const calls = async (...flags) => {
      const json = (await cli("audit", "--json", ...flags)).stdout;
      expect(stdout + json).not.toMatch(/[\u001b\u009b\u202e]/);
      return json
        .split("\n")
        .filter(Boolean)
        .map((text) => JSON.parse(text).call);
    };
    expect(await calls("--since", "1h")).toEqual(["x-2", "x-1", "x-3"]);
    expect(await calls("--refused")).toEqual(["x-3"]);
    expect(await calls("--sandbox", "A.test", "--tool", "RUN_COMMAND")).toEqual(["x-1"]);
  });

  test("tells a running call from one that never finished", async () => {
    const agent = await connectedAgent({ scopes: { shell: "on" } });
    const { pid } = await longCommand(agent);
    expect((await agent.cli("audit", "--tool", "run_command")).stdout).toMatch(/^\S+ \S+ +running /);
    agent.agent.child.kill("SIGKILL");
    await agent.agent.done;
    process.kill(pid);
    expect((await agent.cli("audit", "--tool", "run_command")).stdout).toMatch(/^\S+ \S+ +unfinished /);
  });

  test("follows across rotations, missing and repeating nothing", async () => {
    const { start, stateDir } = computer();
    const file = put(join(stateDir, "audit.jsonl"), line({ tool: "t0", ok: true }));
    const { output } = start(["audit", "--follow", "--json"]);
    const tools = () =>
      output.stdout
        .split("\n")
        .slice(0, -1)
        .map((text) => JSON.parse(text).tool);
    await expect.poll(tools).toEqual(["t0"]);
    for (const index of [1, 2, 3]) {
      appendFileSync(file, line({ tool: `t${index}`, ok: true }));
      if (index < 3) renameSync(file, join(stateDir, `audit-20260101T00000000${index}Z-1-00000${index}.jsonl`));
    }
    await expect.poll(tools).toEqual(["t0", "t1", "t2", "t3"]);
  });
});
