import { describe, expect, it } from "vitest";
import { collect, FLEET_ON, HASH, linesOf, memoryFleet, outcomesOf, WEB } from "../support/fleet.js";

const UPDATE = { op: "update", slug: "web" };
const MINUTE = 60_000;
const verdicts = (audit) => outcomesOf(audit).map(({ outcome }) => outcome);

describe("a flow", () => {
  it.each([0, 3])("is reported alike by both doors when ic exits with %i", async (code) => {
    const [byTool, byStream] = [memoryFleet(), memoryFleet()];
    for (const { ic } of [byTool, byStream]) {
      ic.onStart = (run) => {
        for (let step = 0; step < 20; step++) run.print(`\x1b[1mstep\x1b[0m ${step}\r\n`);
        run.exit(code);
      };
    }
    const [{ content, isError }, frames] = [await byTool.call("swap_sandbox", UPDATE), await byStream.flow(UPDATE)];
    expect(frames).toEqual([
      ...content[1].text.split("\n").map((text) => ({ kind: "line", text })),
      { kind: isError ? "error" : "result", message: content[0].text },
    ]);
    expect(JSON.stringify(byStream.audit).replaceAll('"flow"', '"mcp"')).toBe(JSON.stringify(byTool.audit));
    expect(outcomesOf(byTool.audit)).toMatchObject([{ ok: code === 0, exitCode: code }]);
    expect(content[0].text).toMatch(code === 0 ? /^Updated sandbox "web"\.$/ : /exited with code 3[^]*step 19$/);
  });

  it("says that prepare changed nothing", async () => {
    const { ic, call } = memoryFleet();
    ic.onStart = (run) => run.exit(0);
    expect((await call("swap_sandbox", { op: "prepare", slug: "web" })).text).toContain("Nothing was changed");
  });

  it("shows a line as soon as it is whole, and a slow watcher misses none", async () => {
    const { session, started } = memoryFleet();
    const frames = session.runFlow(UPDATE);
    const first = frames.next();
    const ic = await started();
    ic.print("Pull");
    ic.print("ing\nhalf");
    expect((await first).value).toEqual({ kind: "line", text: "Pulling" });
    const many = Array.from({ length: 20_000 }, (_, index) => `layer ${index}`);
    ic.print(`\n${many.join("\n")}`);
    ic.exit(0);
    expect(linesOf(await collect(frames))).toEqual(["half", ...many]);
  });

  it("frees the slug when ic can't be started", async () => {
    const { ic, call, audit } = memoryFleet();
    ic.installed = false;
    expect((await call("swap_sandbox", UPDATE)).text).toContain("ic program was not found");
    expect((await call("manage_sandbox", { op: "stop", slug: "web" })).isError).toBeUndefined();
    expect(verdicts(audit)).toEqual(["failed"]);
  });

  it("is ended after 60 minutes, while an mcp call answers before the sandbox would abort it", async () => {
    const { flow, call, started, clock, audit } = memoryFleet();
    const frames = flow(UPDATE);
    (await started()).print("stuck\n");
    const repeat = call("swap_sandbox", UPDATE);
    await clock.advance(14.5 * MINUTE);
    expect((await repeat).text).toMatch(/goes on[^]*stuck/);
    await clock.advance(45 * MINUTE);
    expect(verdicts(audit)).toEqual(["ended"]);
    await clock.advance(MINUTE);
    expect((await frames).at(-1)).toEqual({
      kind: "error",
      message: expect.stringMatching(/within 60 minutes[^]*stuck/),
    });
  });
});

describe("a started ic finishes", () => {
  it("with one outcome when its watcher leaves", async () => {
    const { session, started, audit } = memoryFleet();
    const left = new AbortController();
    const frames = collect(session.runFlow(UPDATE, left.signal));
    const ic = await started();
    left.abort();
    ic.print("unseen\n");
    expect(await frames).toEqual([]);
    ic.exit(0);
    await expect.poll(() => verdicts(audit)).toEqual(["ok"]);
  });

  it.each([
    ["a cancel", (_host, cancel) => cancel.abort()],
    ["a narrower grant", (host) => host.grant({})],
    ["a pause", (host) => host.setLimits({ all: { pause: {} } })],
  ])("after %s, which the call answers at once", async (_name, interrupt) => {
    const host = memoryFleet();
    const cancel = new AbortController();
    const answer = host.call("swap_sandbox", UPDATE, cancel.signal);
    const ic = await host.started();
    await interrupt(host, cancel);
    expect(await answer).toMatchObject({ isError: true, text: expect.stringContaining("goes on") });
    ic.exit(4);
    await expect.poll(() => verdicts(host.audit)).toEqual(["ended", "failed"]);
    const [ended, real] = outcomesOf(host.audit);
    expect(real).toMatchObject({ call: ended.call, args: UPDATE, exitCode: 4 });
  });

  it("unseen by a stream whose grant was taken away", async () => {
    const { flow, started, grant, clock } = memoryFleet();
    const frames = flow(UPDATE);
    const ic = await started();
    grant({});
    await clock.advance(0);
    ic.print("unseen\n");
    expect(await frames).toEqual([{ kind: "error", message: expect.stringContaining("goes on") }]);
  });

  it("after the agent stops, and just one of the next processes audits it", async () => {
    const first = memoryFleet();
    const answer = first.call("swap_sandbox", UPDATE);
    const ic = await first.started();
    await first.close();
    expect((await answer).text).toContain("The agent was stopped");
    const next = [first.beside(), first.beside()];
    await Promise.all(next.map((host) => host.recover()));
    expect((await next[0].call("remove_sandbox", { slug: "web" })).text).toContain("busy");
    ic.exit(0);
    const audited = () => next.flatMap(({ audit }) => outcomesOf(audit));
    await expect.poll(audited).toHaveLength(1);
    await Promise.all(next.map((host) => host.close()));
    expect(audited()).toMatchObject([{ outcome: "ok", call: outcomesOf(first.audit)[0].call }]);
  });
});

describe("one change at a time", () => {
  it("refuses the second of an update and a removal sent at once over two links", async () => {
    const { call, connect, started } = memoryFleet();
    const update = call("swap_sandbox", UPDATE);
    expect(await connect("https://other.test", FLEET_ON).call("remove_sandbox", { slug: "web" })).toMatchObject({
      isError: true,
      text: expect.stringContaining('busy: the update of sandbox "web"'),
    });
    (await started()).exit(0);
    expect((await update).isError).toBeUndefined();
    const removal = call("remove_sandbox", { slug: "web" });
    (await started(2)).exit(0);
    expect((await removal).text).toBe('Removed sandbox "web".');
  });

  it("lets listing, logs and other slugs through, but not another hash", async () => {
    const { call, started } = memoryFleet();
    void call("swap_sandbox", { op: "rebuild", slug: "web", hash: HASH });
    await started();
    const others = [
      await call("list_sandboxes"),
      await call("sandbox_logs", { slug: "web" }),
      await call("manage_sandbox", { op: "stop", slug: "db" }),
    ];
    expect(others.filter(({ isError }) => isError)).toEqual([]);
    expect((await call("swap_sandbox", { op: "rebuild", slug: "WEB", hash: "0".repeat(64) })).text).toMatch(
      /busy.*another hash/,
    );
  });

  it("guards the tunnel, and explains the missing log, while the container is gone", async () => {
    const host = memoryFleet();
    void host.call("swap_sandbox", { op: "update", slug: "web" });
    await host.started();
    host.docker.containers.delete(WEB);
    expect((await host.call("remove_sandbox", { slug: "tunnel-web" })).text).toContain(
      'is the tunnel of a sandbox that is busy: the update of sandbox "web"',
    );
    expect((await host.call("sandbox_logs", { slug: "web" })).text).toContain(
      'while the update of sandbox "web" is running',
    );
    expect(host.ic.runs).toHaveLength(1);
  });

  it("joins a repeat from any process and replays the lines, even while the container is gone", async () => {
    const host = memoryFleet();
    const first = host.flow(UPDATE);
    const ic = await host.started();
    ic.print("one\n");
    host.docker.containers.delete(WEB);
    const other = host.beside();
    const repeats = [host.flow({ op: "update", slug: "Web" }), collect(other.session.runFlow(UPDATE))];
    await host.clock.advance(0);
    ic.print("two\n");
    ic.exit(0);
    expect(linesOf(await first)).toEqual(["one", "two"]);
    expect(await Promise.all(repeats)).toEqual([await first, await first]);
    expect(host.ic.runs).toHaveLength(1);
    expect(
      [...outcomesOf(host.audit), ...outcomesOf(other.audit)].filter(({ detail }) => !detail.startsWith("Joined call")),
    ).toHaveLength(1);
  });

  it("keeps the link usable however many repeats wait", async () => {
    const { flow, call, started } = memoryFleet();
    const repeats = Array.from({ length: 60 }, () => flow(UPDATE));
    const ic = await started();
    expect((await call("list_sandboxes")).isError).toBeUndefined();
    ic.exit(0);
    const kinds = (await Promise.all(repeats)).map((frames) => frames.at(-1).kind);
    expect([kinds[0], kinds[1], kinds.at(-1)]).toEqual(["result", "error", "result"]);
  });
});
