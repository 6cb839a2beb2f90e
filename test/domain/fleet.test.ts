import { describe, expect, it } from "vitest";
import { Failure } from "../../ports/failure.js";
import { HASH, linesOf, memoryFleet, outcomesOf, WEB, WEB_TUNNEL } from "../support/fleet.js";
import { readFleet } from "../support/sandbox-readers.js";

const OPS = ["start", "stop", "restart", "prepare", "update", "rebuild", "rollback", "remove", "logs"];

describe("listing", () => {
  it("tells sidecars from sandboxes whose slug begins with tunnel-", async () => {
    const { docker, call } = memoryFleet();
    docker.add(WEB_TUNNEL, { running: false });
    for (const name of [
      "intentic-sandbox-tunnel-x",
      "intentic-sandbox-tunnel-tunnel-x",
      "intentic-sandbox-tunnel-tunnel-web",
      "postgres",
    ])
      docker.add(name);
    const row = (slug, more = {}) => ({
      slug,
      container: `intentic-sandbox-${slug}`,
      running: true,
      image: "sandbox:1",
      ...more,
    });
    expect(JSON.parse((await call("list_sandboxes")).text)).toStrictEqual([
      row("db"),
      row("tunnel-tunnel-web"),
      row("tunnel-x", { tunnelRunning: true }),
      row("web", { tunnelRunning: false }),
    ]);
  });

  it("is whole for a sandbox however long, and over stdio an error rather than cut JSON", async () => {
    const { docker, call, session } = memoryFleet();
    for (let count = 0; count < 600; count++) docker.add(`intentic-sandbox-s${count}`);
    expect(await readFleet(call)).toHaveLength(602);
    expect(await session.callTool("list_sandboxes", {}, { door: "stdio" })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("602 sandboxes are too many") }],
    });
  });

  it("keeps the five tools' listing small", async () => {
    const tools = (await memoryFleet().session.listTools()).filter(({ name }) => name.includes("sandbox"));
    expect(tools).toHaveLength(5);
    expect(JSON.stringify(tools).length).toBeLessThanOrEqual(2700);
  });
});

describe("the gate", () => {
  it.each([
    [{}, []],
    [{ shell: "on" }, ["logs"]],
    [{ sandboxRemove: "on" }, ["remove"]],
    [{ sandboxes: "on" }, OPS.filter((op) => op !== "remove")],
  ])("under %j allows %j", async (scopes, allowed) => {
    for (const op of OPS) {
      const { flow, ic, docker, audit } = memoryFleet({ scopes });
      ic.onStart = (run) => run.exit(0);
      const frames = await flow({ op, slug: "web", hash: HASH });
      if (allowed.includes(op)) expect([frames.at(-1).kind, audit.at(-1).outcome]).toEqual(["result", "ok"]);
      else
        expect([frames, audit.at(-1).outcome, ic.runs, docker.actions]).toEqual([
          [{ kind: "error", message: expect.stringContaining("switched off") }],
          "refused",
          [],
          [],
        ]);
    }
  });
});

describe("input", () => {
  it.each([
    [{ op: "prepare", slug: "web" }, "prepare web"],
    [{ op: "update", slug: " Web\n", hash: "", to: null }, "update web"],
    [{ op: "rollback", slug: WEB, hash: HASH }, "rollback web"],
    [{ op: "rebuild", slug: "web", hash: ` SHA256:${HASH.toUpperCase()} ` }, `rebuild web ${HASH}`],
    [{ op: "remove", slug: "web", hash: null }, "remove web -y"],
  ])("%j runs ic sandbox %s", async (input, words) => {
    const { flow, ic } = memoryFleet();
    ic.onStart = (run) => run.exit(0);
    expect((await flow(input)).at(-1).kind).toBe("result");
    expect(ic.runs.map(({ args }) => args)).toEqual([["sandbox", ...words.split(" ")]]);
  });

  it.each([
    [{ op: "remove", slug: "-a" }, "can't be used as a slug"],
    [{ op: "remove", slug: " -a" }, "can't be used as a slug"],
    [{ op: "remove", slug: "intentic-sandbox--a" }, "can't be used as a slug"],
    [{ op: "remove", slug: "web -a" }, "can't be used as a slug"],
    [{ op: "remove", slug: "" }, "can't be used as a slug"],
    [{ op: "rebuild", slug: "web", hash: "--help" }, "not a valid hash"],
    [{ op: "update", slug: "web", hash: "--help" }, "not a valid hash"],
    [{ op: "rebuild", slug: "web", hash: "ab12" }, "64 hex digits"],
    [{ op: "rebuild", slug: "web" }, "needs a hash"],
    [{ op: "update", slug: "wbe" }, "Its sandboxes are: -a, DB, db, web."],
    [{ op: "remove", slug: "Db" }, "There is no sandbox"],
    [{ op: "stop", slug: "tunnel-web" }, "There is no sandbox"],
    [{ op: "logs", slug: "wbe" }, "There is no sandbox"],
    [{ op: "rollback", slug: "web", to: "1.2.0" }, 'does not know "to"'],
    [{ op: "remove", slug: "web", keepData: false }, 'does not know "keepData"'],
    [{ op: "update" }, "slug is missing"],
    [{ op: "migrate", slug: "web" }, 'no flow "migrate"'],
    [{ op: "constructor", slug: "web" }, "no flow"],
    [null, "must be {op, slug, hash?}"],
  ])("%j is one audited error frame, before anything runs", async (input, words) => {
    const { flow, ic, docker, audit } = memoryFleet();
    docker.add("intentic-sandbox--a");
    docker.add("intentic-sandbox-DB");
    expect(await flow(input)).toEqual([{ kind: "error", message: expect.stringContaining(words) }]);
    expect([ic.runs, docker.actions]).toEqual([[], []]);
    expect(audit.filter(({ ok }) => ok === false)).toMatchObject([
      { door: "flow", detail: expect.stringContaining(words) },
    ]);
  });
});

describe("start, stop and restart", () => {
  it.each([
    ["start", "web", [`start ${WEB}`, `start ${WEB_TUNNEL}`]],
    ["stop", "web", [`stop ${WEB_TUNNEL}`, `stop ${WEB}`]],
    ["restart", "web", [`stop ${WEB_TUNNEL}`, `restart ${WEB}`, `start ${WEB_TUNNEL}`]],
    ["restart", "db", ["restart intentic-sandbox-db"]],
  ])("%s %s stops the tunnel first and starts it last", async (op, slug, actions) => {
    const { call, docker } = memoryFleet();
    expect((await call("manage_sandbox", { op, slug })).isError).toBeUndefined();
    expect(docker.actions).toEqual(actions);
  });

  it("brings the tunnel back when the sandbox can't be restarted", async () => {
    const { call, docker } = memoryFleet();
    docker.beforeAction = (action) =>
      action.startsWith("restart") ? Promise.reject(new Failure("no space left")) : undefined;
    expect(await call("manage_sandbox", { op: "restart", slug: "web" })).toMatchObject({
      isError: true,
      text: expect.stringContaining("no space left"),
    });
    expect(docker.containers.get(WEB_TUNNEL).running).toBe(true);
  });

  async function restartHalfway(signal) {
    const host = memoryFleet();
    let proceed;
    host.docker.beforeAction = (action) =>
      action.startsWith("restart") && new Promise((resolve) => (proceed = resolve));
    const answer = host.call("manage_sandbox", { op: "restart", slug: "web" }, signal);
    await expect.poll(() => proceed).toBeDefined();
    return { ...host, answer, proceed };
  }

  it("finishes a restart whose caller cancels, and keeps the slug busy meanwhile", async () => {
    const cancel = new AbortController();
    const { answer, proceed, docker, audit, call } = await restartHalfway(cancel.signal);
    cancel.abort();
    expect((await answer).text).toContain("goes on");
    expect((await call("remove_sandbox", { slug: "web" })).text).toContain("busy");
    proceed();
    await expect.poll(() => outcomesOf(audit, "manage_sandbox").map(({ outcome }) => outcome)).toEqual(["ended", "ok"]);
    expect(docker.actions.at(-1)).toBe(`start ${WEB_TUNNEL}`);
  });

  it("ends a restart that the grant no longer covers, and says how far it got", async () => {
    const { answer, grant, docker, audit } = await restartHalfway();
    grant({});
    expect((await answer).text).toMatch(/was ended: .*switched off.*asked to restart intentic-sandbox-web/);
    expect([docker.actions, outcomesOf(audit, "manage_sandbox").map(({ outcome }) => outcome)]).toEqual([
      [`stop ${WEB_TUNNEL}`],
      ["ended"],
    ]);
  });
});

describe("logs", () => {
  it("shows plain lines, says that nothing changed, and keeps them out of the audit log", async () => {
    const { flow, call, docker, audit } = memoryFleet();
    docker.add(WEB, { log: Array.from({ length: 300 }, (_, index) => `\x1b[32mprivate ${index}\x1b[0m`) });
    const frames = await flow({ op: "logs", slug: "web" });
    expect([linesOf(frames).length, frames[0].text, frames.at(-1).message]).toEqual([
      200,
      "private 100",
      expect.stringContaining("Nothing was changed"),
    ]);
    expect((await call("sandbox_logs", { slug: "web", lines: 2 })).content[1].text).toBe("private 298\nprivate 299");
    expect(JSON.stringify(audit)).not.toContain("private");
  });

  it("keeps the end of a log that is too long for an answer, and states the cut", async () => {
    const { call, docker } = memoryFleet();
    docker.add(WEB, { log: Array.from({ length: 2000 }, (_, index) => `${"x".repeat(100)} ${index}`) });
    const { text } = await call("sandbox_logs", { slug: "web", lines: 2000 });
    expect(text).toMatch(/\n\[The first \d+ lines do not fit here[^]* 1999$/);
    expect(text.length).toBeLessThan(40_000);
  });
});

it("a tool refuses a field that it does not know", async () => {
  const { call, ic } = memoryFleet();
  const { text } = await call("swap_sandbox", { op: "rollback", slug: "web", to: "1.2.0" });
  expect([text, ic.runs]).toEqual([expect.stringContaining('unknown argument "to"'), []]);
});

describe("the newer generation", () => {
  const BOTH = { sandboxes: "on", destructive: "on" };
  const [MANAGE, DESTROY] = ['"Manage sandboxes on this device"', '"Run destructive commands"'];

  it.each([
    [BOTH, [], "Removed"],
    [{ ...BOTH, sandboxes: "off" }, [], `${MANAGE} is switched off`],
    [{ ...BOTH, destructive: "off" }, [], `: ${DESTROY} is switched off`],
    [{ destructive: "off" }, [], `${MANAGE} and ${DESTROY} are switched off`],
    [BOTH, ["sandboxRemove"], 'denies "Remove sandboxes'],
    [BOTH, ["sandboxes"], `denies ${MANAGE}`],
    [{ ...BOTH, sandboxRemove: "off" }, [], '"Remove sandboxes from this computer" is switched off'],
  ])("answers a removal under %j, with %j denied: %s", async (scopes, deny, words) => {
    const { call, ic, setLimits } = memoryFleet({ scopes });
    ic.onStart = (run) => run.exit(0);
    await setLimits({ all: { deny } });
    expect((await call("remove_sandbox", { slug: "web" })).text).toContain(words);
    expect(ic.runs).toHaveLength(words === "Removed" ? 1 : 0);
  });

  it.each(["sandboxes", "sandboxRemove"])("asks about a removal under --ask %s", async (name) => {
    const { call, ic, setLimits, approvals, answer } = memoryFleet({ scopes: BOTH });
    await setLimits({ all: { ask: [name] } });
    const removal = call("remove_sandbox", { slug: "web" });
    await expect.poll(() => approvals().waiting).toHaveLength(1);
    answer({ id: approvals().waiting[0].id, allow: false });
    expect([(await removal).text, ic.runs]).toEqual([expect.stringContaining("denied"), []]);
  });

  it("reaches a sandbox only by its exact slug", async () => {
    const { call, docker } = memoryFleet({ scopes: BOTH });
    const exact = { op: "restart", slug: "db" };
    const spellings = ["DB", " db", "db\n", "d", "intentic-sandbox-db"].map((slug) => ({ ...exact, slug }));
    for (const args of [...spellings, { ...exact, op: "Restart" }, { arguments: exact }, JSON.stringify(exact)])
      expect((await call("manage_sandbox", args)).isError).toBe(true);
    expect(docker.actions).toEqual([]);
    await call("manage_sandbox", exact);
    expect(docker.actions).toEqual(["restart intentic-sandbox-db"]);
  });
});

describe("an update's fallback", () => {
  function leaveFallback({ docker }, keepsContainer = false) {
    if (!keepsContainer) docker.containers.delete(WEB);
    docker.add(`${WEB}.previous`, { running: false });
  }
  const rows = async ({ call }) => JSON.parse((await call("list_sandboxes")).text).slice(1);
  const row = { slug: "web", container: WEB, image: "sandbox:1", tunnelRunning: true };

  it.each([
    [false, ["update"]],
    [true, ["start", "stop", "restart", "prepare", "update", "logs"]],
  ])("is no sandbox, and beside a container (%s) leaves %j possible", async (keepsContainer, possible) => {
    const host = memoryFleet();
    host.ic.onStart = (run) => run.exit(0);
    leaveFallback(host, keepsContainer);
    expect(await rows(host)).toStrictEqual([
      { ...row, running: keepsContainer, interrupted: expect.stringMatching(/was interrupted.*"update" restores/) },
    ]);
    for (const op of OPS) {
      const last = async (slug) => (await host.flow({ op, slug, hash: HASH })).at(-1);
      for (const slug of ["web.previous", `${WEB}.PREVIOUS`, "tunnel-web"])
        expect((await last(slug)).kind).toBe("error");
      expect(await last("web")).toMatchObject(
        possible.includes(op) ? { kind: "result" } : { kind: "error", message: expect.stringContaining("interrupted") },
      );
    }
    expect(JSON.stringify([host.docker.actions, host.ic.runs])).not.toContain("previous");
  });

  it("is no interruption while the swap runs, in any process", async () => {
    const host = memoryFleet();
    const update = host.flow({ op: "update", slug: "web" });
    const run = await host.started();
    leaveFallback(host);
    for (const each of [host, host.beside()]) expect(await rows(each)).toStrictEqual([{ ...row, running: false }]);
    expect((await host.call("sandbox_logs", { slug: "web" })).text).toContain("is running");
    run.exit(1);
    await update;
    expect((await rows(host))[0].interrupted).toBeDefined();
  });
});

describe("with no newer image", () => {
  const NONE = 'There is no newer image for sandbox "web", so it stays on the one it had.';

  it.each(["update", "prepare"])("%s reports no update", async (op) => {
    const { flow, ic, audit } = memoryFleet();
    ic.onStart = (run) => (run.print("\x1b[1mNo newer\x1b[0m sandbox image.\nDone\n"), run.exit(0));
    expect((await flow({ op, slug: "web" })).at(-1)).toEqual({ kind: "result", message: NONE });
    expect(audit.at(-1)).toMatchObject({ ok: true, detail: NONE });
  });

  it("nor does the agent that takes the flow up", async () => {
    const host = memoryFleet();
    void host.flow({ op: "update", slug: "web" });
    const run = await host.started();
    await host.close();
    run.print("no newer sandbox image\n");
    run.exit(0);
    const next = host.beside();
    await next.recover();
    await expect.poll(() => outcomesOf(next.audit).at(-1)?.detail).toBe(NONE);
  });
});
