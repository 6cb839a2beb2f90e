import { readdirSync, existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { connectedAgent } from "../support/agent.js";
import { startEngine } from "../support/engine.js";
import { collect, FLEET_ON, linesOf, outcomesOf, scriptIc, WEB, WEB_TUNNEL } from "../support/fleet.js";
import { lacks } from "../support/machine.js";

const UPDATE = { op: "update", slug: "web" };

describe.skipIf(lacks("docker"))("the built agent's fleet", () => {
  async function setUp() {
    const engine = await startEngine();
    for (const name of [WEB, WEB_TUNNEL]) engine.add(name, { log: ["up", "err slow"] });
    const host = await connectedAgent({ scopes: FLEET_ON, env: engine.env });
    const ic = scriptIc(host.home, "echo pulling; pause; echo swapped");
    const verdicts = () =>
      outcomesOf(host.audit())
        .filter(({ detail }) => !detail.startsWith("Joined"))
        .map(({ outcome }) => outcome);
    async function watchUpdate() {
      const frames = await host.sandbox.client.runSandboxFlow(UPDATE);
      expect((await frames.next()).value).toEqual({ kind: "line", text: "pulling" });
      return frames;
    }
    return { ...host, engine, ic, verdicts, watchUpdate };
  }

  test("lists, restarts, reads logs and removes, and answers an unknown op", async () => {
    const { call, sandbox, engine, ic } = await setUp();
    expect(JSON.parse((await call("list_sandboxes")).text)).toEqual([
      { slug: "web", container: WEB, running: true, image: "sandbox:1", tunnelRunning: true },
    ]);
    expect((await sandbox.flow({ op: "restart", slug: "web" })).at(-1)).toEqual({
      kind: "result",
      message: 'Restarted sandbox "web".',
    });
    expect(engine.actions).toEqual([`stop ${WEB_TUNNEL}`, `restart ${WEB}`, `start ${WEB_TUNNEL}`]);
    expect(linesOf(await sandbox.flow({ op: "logs", slug: "web" }))).toEqual(["up", "err slow"]);
    expect(await sandbox.flow({ op: "migrate", slug: "web" })).toMatchObject([{ kind: "error" }]);
    ic.proceed();
    expect((await call("remove_sandbox", { slug: "web" })).text).toBe('Removed sandbox "web".\npulling\nswapped');
    expect(ic.calls()).toEqual(["sandbox remove web -y"]);
  });

  test("keeps an interrupted update's fallback, and reports no update when there was none", async () => {
    const { call, sandbox, engine, home, audit } = await setUp();
    const ic = scriptIc(home, "echo 'There is no newer sandbox image.'");
    engine.add(`${WEB}.previous`, { running: false });
    expect(JSON.parse((await call("list_sandboxes")).text)).toMatchObject([
      { slug: "web", interrupted: expect.stringContaining("was interrupted") },
    ]);
    for (const slug of ["web.previous", "web"])
      expect((await sandbox.flow({ op: "remove", slug })).at(-1)).toMatchObject({ kind: "error" });
    expect((await sandbox.flow({ op: "rollback", slug: "web", to: "1.2.3" })).at(-1).message).toContain('"to"');
    expect([ic.calls(), engine.actions]).toEqual([[], []]);

    engine.containers.delete(`${WEB}.previous`);
    const last = (await sandbox.flow(UPDATE)).at(-1);
    expect(last).toEqual({ kind: "result", message: expect.stringContaining("no newer") });
    for (const said of [last.message, outcomesOf(audit()).at(-1).detail]) expect(said).not.toMatch(/^Updated/);
  });

  test.each([
    ["the watcher leaves", ({ frames }) => frames.return()],
    ["the socket drops", ({ sandbox }) => sandbox.socket.terminate()],
  ])("finishes with one outcome when %s", async (_name, interrupt) => {
    const { sandbox, ic, verdicts, watchUpdate } = await setUp();
    await interrupt({ sandbox, frames: await watchUpdate() });
    await sandbox.online();
    const repeat = await watchUpdate();
    ic.proceed();
    expect(await collect(repeat)).toMatchObject([{ text: "swapped" }, { kind: "result" }]);
    expect([verdicts(), ic.calls().length]).toEqual([["ok"], 1]);
  });

  test.each([
    ["SIGTERM", ["ended", "ok"]],
    ["SIGKILL", ["ok"]],
  ])("the next agent adopts a flow after %s", async (signal, expected) => {
    const { agent, run, call, ic, verdicts, watchUpdate } = await setUp();
    await watchUpdate();
    agent.child.kill(signal);
    await agent.done;
    await run();
    expect((await call("remove_sandbox", { slug: "web" })).text).toContain("busy");
    const repeat = await watchUpdate();
    ic.proceed();
    expect((await collect(repeat)).at(-1).kind).toBe("result");
    expect([verdicts(), ic.calls().length]).toEqual([expected, 1]);
  });

  test("audits a flow that ended while no agent ran, under its own call", async () => {
    const { agent, run, ic, audit, stateDir, watchUpdate } = await setUp();
    await watchUpdate();
    agent.child.kill("SIGKILL");
    await agent.done;
    ic.proceed();
    const flows = join(stateDir, "flows");
    await expect.poll(() => existsSync(join(flows, readdirSync(flows)[0], "ending.json"))).toBe(true);
    await run();
    const { call } = audit().find(({ phase }) => phase === "start");
    await expect.poll(() => outcomesOf(audit())).toMatchObject([{ call, door: "flow", outcome: "ok", exitCode: 0 }]);
  });

  test("a stdio server beside the agent joins its flow and reports the lines as progress", async () => {
    const { start, ic, verdicts, watchUpdate } = await setUp();
    await watchUpdate();
    const { child, output } = start(["mcp", "--allow", "sandboxes"]);
    const send = (id, name, args) =>
      child.stdin.write(
        `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { name, arguments: args, _meta: { progressToken: id } } })}\n`,
      );
    send(1, "manage_sandbox", { op: "stop", slug: "web" });
    send(2, "swap_sandbox", UPDATE);
    await expect.poll(() => output.stdout).toContain('"message":"pulling"');
    await expect.poll(() => output.stdout).toContain("busy");
    ic.proceed();
    await expect.poll(() => output.stdout).toContain("Updated sandbox");
    await expect.poll(verdicts).toEqual(["ok"]);
    expect(ic.calls()).toHaveLength(1);
  });
});
