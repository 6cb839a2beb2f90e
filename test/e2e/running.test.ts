import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listenForControl } from "../../adapters/daemon/control-socket.js";
import { computer, connectedAgent } from "../support/agent.js";
import { BROWSING, offlineChromium, serveSite } from "../support/browser.js";
import { longCommand } from "../support/long-command.js";
import { isAlive, lacks, put } from "../support/machine.js";
import { pidsIn } from "../support/shells.js";

const SHELL = { scopes: { shell: "on", write: "on" } };
const BY_OWNER = "The owner stopped it";

const ps = async (machine) => JSON.parse((await machine.cli("ps", "--json")).stdout);

async function leave(agent, name = "left", how = "nohup") {
  await agent.call("run_command", { command: `(${how} sleep 99 >/dev/null 2>&1 & echo $! > ${name})` });
  return (await pidsIn(agent.folder, 1, name))[0];
}

test("ps lists commands, jobs and leftovers, and stop ends one and tells the model", async () => {
  const agent = await connectedAgent(SHELL);
  await agent.call("run_command", { command: "true" });
  await agent.call("start_job", { name: "done", command: "true" });
  const left = await leave(agent, "left", "setsid");
  await agent.call("start_job", { name: "j", command: "echo up; API_TOKEN=hunter2hunter2 sleep 99 # \u001b[2J" });
  await agent.call("start_job", { name: "bg", command: "nohup sleep 99 & echo $! > bg" });
  const command = await longCommand(agent);
  const listed = await ps(agent);
  expect(listed.map(({ kind }) => kind)).toEqual(["leftover", "job", "leftover", "command"]);
  expect(listed[0]).toMatchObject({ sandbox: agent.sandbox.url, pids: [left], cwd: agent.folder });
  expect((await agent.status()).runningCount).toBe(4);
  const table = (await agent.cli("ps")).stdout;
  expect(table).toContain("[j] echo up");
  for (const unsafe of ["hunter2", "\u001b"]) expect(table).not.toContain(unsafe);

  expect((await agent.cli("stop", listed[3].id)).code).toBe(0);
  expect((await command.answer).text).toContain(BY_OWNER);
  expect([isAlive(command.pid), isAlive(left)]).toEqual([false, true]);
  await agent.cli("stop", listed[1].id);
  expect((await agent.call("read_job", { name: "j" })).text).toContain(BY_OWNER);
  for (const { id, pids } of [listed[0], listed[2]]) {
    await agent.cli("stop", ` ${id.toUpperCase()} `);
    expect(pids.filter(isAlive)).toEqual([]);
    expect((await agent.call("list_jobs")).text).toContain(`in the background was ended: ${BY_OWNER}`);
  }
  expect((await agent.call("run_command", { command: "true" })).text).not.toContain("background");
  expect(await ps(agent)).toEqual([]);
  expect(agent.audit().filter(({ tool, ok }) => tool === "stop" && ok)).toHaveLength(4);
  expect(await agent.cli("stop", listed[0].id)).toMatchObject({ code: 1, stderr: expect.stringContaining("Nothing") });
});

test("diff and undo say that a leftover's changes are not on record", async () => {
  const agent = await connectedAgent(SHELL);
  await agent.call("run_command", { command: "echo 1 > a" });
  expect((await agent.cli("diff", "--since", "1h")).stderr).toBe("");
  await leave(agent);
  await expect.poll(() => agent.audit().filter(({ tool }) => tool === "leftover")).toHaveLength(1);
  for (const command of ["diff", "undo"]) {
    const { code, stderr } = await agent.cli(command, "--since", "1h");
    expect([code, stderr]).toEqual([
      0,
      expect.stringMatching(/nohup sleep.*left something running[^]*can't be undone/),
    ]);
  }
});

test("a leftover that has gone is not listed, and one without its environment is", async () => {
  const agent = await connectedAgent(SHELL);
  const [gone, bare] = [await leave(agent, "gone"), await leave(agent, "bare", "env -i")];
  expect(await ps(agent)).toHaveLength(2);
  process.kill(gone);
  await expect.poll(() => ps(agent), { timeout: 10_000 }).toMatchObject([{ pids: [bare] }]);
  await agent.cli("run", "--stop");
  expect(await ps(agent)).toMatchObject([{ pids: [bare], unattended: true }]);
  expect(readdirSync(join(agent.stateDir, "running"))).toHaveLength(1);
});

const ENDINGS = {
  pause: (agent) => agent.cli("pause"),
  uninstall: (agent) => agent.cli("uninstall"),
  "a limit": (agent) => agent.cli("limit", "--deny", "shell"),
  "shell going off": (agent) => agent.grant({ shell: "off" }),
  "another folder": (agent) => agent.grant({ shell: "on", roots: join(agent.folder, "sub") }),
};

test.each(Object.keys(ENDINGS))("%s ends leftovers, also those of an earlier agent", async (ending) => {
  const agent = await connectedAgent(SHELL);
  const earlier = await leave(agent, "earlier");
  await agent.cli("run", "--stop");
  await agent.run();
  const pids = [earlier, await leave(agent)];
  expect((await ps(agent)).map((entry) => [entry.pids[0], entry.unattended])).toEqual(
    pids.map((pid) => [pid, undefined]),
  );
  await ENDINGS[ending](agent);
  await expect.poll(() => pids.filter(isAlive), { timeout: 10_000 }).toEqual([]);
});

test("after a kill, with no agent, everything is still listed and can be stopped or paused", async () => {
  const agent = await connectedAgent(SHELL);
  const pids = [await leave(agent, "one"), await leave(agent, "two"), (await longCommand(agent)).pid];
  agent.agent.child.kill("SIGKILL");
  await agent.agent.done;
  const listed = await ps(agent);
  expect(listed.map(({ kind, unattended }) => unattended && kind)).toEqual(["leftover", "leftover", "command"]);
  await agent.cli("stop", listed[0].id);
  expect(pids.map(isAlive)).toEqual([false, true, true]);
  await agent.cli("pause");
  expect(pids.filter(isAlive)).toEqual([]);
});

test.skipIf(lacks("bwrap"))(
  "a confined leftover outlives a restart, and ends when its confinement narrows",
  async () => {
    const agent = await connectedAgent(SHELL);
    await agent.cli("limit", "--confine");
    await agent.call("run_command", { command: "nohup sleep 99 >/dev/null 2>&1 &" });
    await agent.cli("run", "--stop");
    await agent.run();
    const [{ pids }] = await ps(agent);
    expect(pids.some(isAlive)).toBe(true);
    await agent.grant({ shell: "on", write: "off" });
    await expect.poll(() => pids.filter(isAlive), { timeout: 10_000 }).toEqual([]);
  },
);

test("an older agent is named, and is sent nothing that it could misread", async () => {
  const machine = computer();
  put(join(machine.stateDir, "limits.json"), "{}");
  const asked = new Set();
  const older = await listenForControl(
    { platform: process.platform, stateDir: machine.stateDir },
    "agent",
    async ({ op }) => {
      asked.add(op);
      return { running: true, links: [], warnings: [] };
    },
  );
  onTestFinished(() => older.close());
  const stderr = expect.stringContaining("older version");
  expect(await machine.cli("ps", "--json")).toMatchObject({ code: 0, stdout: "[]\n", stderr });
  expect(await machine.cli("stop", "x-1")).toMatchObject({ code: 1, stderr });
  expect([...asked]).toEqual(["report"]);
});

test("a revoke ends what an earlier agent left, though no grant ever came", async () => {
  const agent = await connectedAgent(SHELL);
  const pid = await leave(agent);
  await agent.cli("run", "--stop");
  agent.sandbox.token = "changed";
  agent.start(["run", "--foreground"]);
  await expect.poll(() => isAlive(pid)).toBe(false);
});

test.skipIf(lacks("chromium"))("a browser is listed, and its next call hears that it was stopped", async () => {
  const site = await serveSite({ "/": (_request, response) => response.end("<title>Home</title>") });
  const agent = await connectedAgent({ scopes: BROWSING, env: offlineChromium() });
  await agent.call("browser_open", { url: site.url });
  const listed = await ps(agent);
  expect(listed).toMatchObject([{ kind: "browser", command: `browser_open ${site.url}` }]);
  expect((await agent.cli("stop", listed[0].id)).code).toBe(0);
  expect((await agent.call("browser_snapshot")).text).toContain(BY_OWNER);
});
