import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { computer, connectedAgent, startSandbox } from "../support/agent.js";
import { put } from "../support/machine.js";

describe("the newer generation", () => {
  async function installed(scopes) {
    const [machine, sandbox] = [computer(), await startSandbox({ generation: "newer", scopes })];
    const { code, stderr } = await machine.cli("device", "setup", "--url", sandbox.url, "--pair", sandbox.pairing());
    expect([code, stderr]).toEqual([0, ""]);
    await sandbox.online();
    return { ...machine, sandbox };
  }

  test("its installer's probes pass, and the help names setup once", async () => {
    const { cli } = computer();
    expect(await cli("version")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/) });
    expect(await cli("device", "setup", "--help")).toMatchObject({ code: 0, stdout: expect.stringMatching(/--pair/) });
    expect((await cli("--help")).stdout + (await cli("nonsense")).stderr).not.toContain("device");
  });

  test("it connects, is told the same identity after a routine close, and can't restart the agent", async () => {
    const { sandbox, audit, status } = await installed({});
    const { described, tools } = sandbox;
    expect(tools.map(({ name }) => name)).toContain("run_command");
    expect(described).toMatchObject({ hostname: hostname(), machineId: expect.stringMatching(/^[\w.:-]{8,128}$/) });
    await sandbox.hangUp(1013);
    await sandbox.online();
    expect(sandbox.described.machineId).toBe(described.machineId);

    const { pid } = await status();
    expect(await sandbox.agentFlow({ op: "restart" })).toEqual([
      { kind: "error", message: expect.stringMatching(/To upgrade.*To restart: `intentic-host run --stop`/) },
    ]);
    expect(audit().at(-1)).toMatchObject({ tool: "runAgentFlow", args: { op: "restart" }, outcome: "refused" });
    expect((await status()).pid).toBe(pid);
  });

  test("report needs commands to be allowed, and is on record when its outcome changes", async () => {
    const { sandbox, cli, audit, status } = await installed({});
    const forbidden = (why) =>
      expect(sandbox.report()).rejects.toMatchObject({ code: "FORBIDDEN", message: expect.stringMatching(why) });
    await forbidden(/Run commands/);
    await forbidden(/Run commands/);
    await sandbox.grant({ shell: "on" });
    await sandbox.report();
    await cli("limit", "--ask", "shell");
    expect(await sandbox.report()).toEqual({
      hostname: hostname(),
      machineId: sandbox.described.machineId,
      os: process.platform,
      pairings: [],
      ports: [],
      agent: { running: true, pid: (await status()).pid },
      capturedAt: expect.closeTo(Date.now(), -6),
    });
    await cli("pause");
    await forbidden(/paused/i);
    await cli("resume");
    await cli("limit", "--deny", "shell");
    await forbidden(/limit/);
    const recorded = audit().filter(({ tool }) => tool === "report");
    expect(recorded.map(({ outcome }) => outcome)).toEqual(["refused", "ok", "refused", "refused"]);
  });

  test("once its agent has trashed the state folder, every way in says so, and no link starts unlimited", async () => {
    const machine = computer();
    const sandbox = await startSandbox();
    await machine.cli("limit", "--deny", "shell");
    await machine.setup(sandbox);
    await machine.cli("run", "--stop");
    const trashed = join(machine.home, ".intentic", "machine", "trash", "1700000000000", "host");
    mkdirSync(dirname(trashed), { recursive: true });
    expect((await machine.cli("doctor")).stdout).toMatch(/note +newer agent .*autostart entry/);
    renameSync(machine.stateDir, trashed);

    const told = `${trashed}, so the limits and pauses in it no longer apply`;
    const doctor = await machine.cli("doctor");
    expect([doctor.code, doctor.stdout]).toEqual([1, expect.stringContaining(told)]);
    expect((await machine.status()).warnings).toEqual([expect.stringContaining(told)]);
    expect((await machine.cli("run")).stderr).toContain(told);
    await machine.cli("pause", "--for", "1s");
    expect([(await machine.setup(sandbox)).stderr, sandbox.enrolments]).toEqual([expect.stringContaining(told), 1]);
    expect((await machine.start(["mcp"], { stdio: ["ignore", "pipe", "pipe"] }).done).stderr).toContain(told);

    rmSync(machine.stateDir, { recursive: true, force: true });
    cpSync(trashed, machine.stateDir, { recursive: true });
    expect((await machine.cli("run")).code).toBe(0);
    expect(await machine.status()).toMatchObject({ warnings: [], links: [{ limits: { deny: ["shell"] } }] });

    // What was copied back is not lost, whatever the owner does with it later.
    await machine.cli("uninstall");
    expect((await machine.status()).warnings).toEqual([]);
    expect((await machine.setup(sandbox)).code).toBe(0);
  });
});

describe.runIf(process.platform === "linux")("the stock agent", () => {
  test("host.pid lets its installer stop us, and never makes us stop ourselves", async () => {
    const { agent, cli, read, stateDir, status } = await connectedAgent();
    expect(read("host.pid")).toBe(String(agent.child.pid));
    expect((await cli("run", "--foreground")).stdout).toContain("already running");
    expect((await cli("doctor")).stdout).not.toContain("stock agent");
    rmSync(join(stateDir, "agent.pid"));
    expect((await cli("run")).stdout).toContain("already running");
    expect((await status()).pid).toBe(agent.child.pid);
    process.kill(Number(read("host.pid")));
    await agent.done;
    expect(existsSync(join(stateDir, "host.pid"))).toBe(false);
  });

  test("the copy of the links is guarded as config.json is, also where it is kept elsewhere", async () => {
    const { call, cli, folder, stateDir } = await connectedAgent({ scopes: { write: "on" } });
    const [copy, kept] = [join(stateDir, "links.json"), join(folder, "kept.json")];
    renameSync(copy, kept);
    symlinkSync(kept, copy);
    expect((await call("write_file", { path: kept, content: "{}" })).text).toContain("is protected");
    expect((await call("read_file", { path: kept })).text).toContain("is protected");
    chmodSync(kept, 0o644);
    expect((await cli("doctor")).stdout).toContain(`Other users can open ${copy}`);
  });

  test("run takes over from an agent of the first release, which keeps no host.pid", async () => {
    const { agent, cli, read, stateDir, status } = await connectedAgent();
    rmSync(join(stateDir, "host.pid"));
    expect((await cli("run")).stdout).toContain("now running");
    await agent.done;
    expect(read("host.pid")).toBe(String((await status()).pid));
  });

  test("a link that was uninstalled comes back only when the owner says so", async () => {
    const machine = computer();
    const [ours, theirs] = [await startSandbox(), await startSandbox()];
    await machine.setup(ours);
    await machine.cli("run", "--stop");
    const config = join(machine.stateDir, "config.json");
    rmSync(config);
    put(config, JSON.stringify({ sandboxUrl: theirs.url, id: "laptop", token: theirs.token, scopes: {} }));
    expect((await machine.cli("run")).stdout).toMatch(/No longer linked.*--restore-links/);
    await theirs.online();
    expect((await machine.status()).links.map(({ sandboxUrl }) => sandboxUrl)).toEqual([theirs.url]);
    const { stdout } = await machine.cli("run", "--restore-links");
    expect(stdout).toContain(`Linked again: ${ours.url}.`);
    expect(stdout).not.toContain("No longer linked");
    await ours.online();
  });

  test("doctor notices that its installer ran, and coming back loses no link", async () => {
    const machine = computer();
    const [ours, theirs] = [await startSandbox(), await startSandbox()];
    await machine.setup(ours);
    await machine.cli("run", "--stop");
    const config = join(machine.stateDir, "config.json");
    expect(JSON.parse(readFileSync(config, "utf8"))).toMatchObject({ sandboxUrl: ours.url, token: ours.token });

    const program = put(join(machine.stateDir, "bin", "intentic-host"), "console.log(1); setInterval(() => {}, 1000)");
    put(config, JSON.stringify({ sandboxUrl: theirs.url, id: "laptop", token: theirs.token, scopes: {} }));
    const stock = spawn(process.execPath, [program, "run"]);
    onTestFinished(() => void stock.kill());
    await once(stock.stdout, "data");
    put(join(machine.stateDir, "host.pid"), String(stock.pid));
    const { stdout } = await machine.cli("doctor");
    expect(stdout).toMatch(new RegExp(`FAIL +stock agent .*pid ${stock.pid}`));
    expect(stdout).toMatch(/stock agent .*is not this program.*AGENT_BIN/);

    expect((await machine.cli("run")).stdout).toMatch(`The link to ${ours.url}, which the stock agent left out`);
    await Promise.all([ours.online(), theirs.online()]);
    put(program, `${"x".repeat(1024 * 1024 - 5)}INTENTIC_HOST_HOME`);
    expect((await machine.cli("doctor")).stdout).not.toContain("stock agent");
  });
});
