import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { MAX_OUTPUT_BYTES } from "../../adapters/fleet/flow-files.js";
import { MemoryDocker } from "../../adapters/memory/fleet.js";
import { MINT } from "../../ports/mint.js";
import { Permit } from "../../ports/permit.js";
import { collect, FLEET_ON, linesOf, outcomesOf, scriptIc, WEB } from "../support/fleet.js";
import { isAlive, put } from "../support/machine.js";
import { realHost } from "../support/real-host.js";

const UPDATE = { op: "update", slug: "web" };
const TICKET = {
  ...UPDATE,
  startedAt: 0,
  caller: { tool: "swap_sandbox", sandbox: "link", door: "mcp", call: "old-1", args: UPDATE },
};

function setUp(body = "") {
  const docker = new MemoryDocker();
  docker.add(WEB);
  const host = realHost({ scopes: FLEET_ON, ports: { docker: async () => docker } });
  const flows = join(host.stateDir, "flows");
  const pidOf = async (name) => {
    const read = () => Number(readFileSync(join(flows, readdirSync(flows)[0], name), "utf8"));
    await expect.poll(read).toBeGreaterThan(0);
    return read();
  };
  const plant = (at, files) =>
    Object.entries(files).map(([name, content]) =>
      put(join(flows, `${at}-00000000`, name), typeof content === "string" ? content : JSON.stringify(content)),
    );
  return {
    ...host,
    flows,
    pidOf,
    plant,
    ic: scriptIc(host.home, body),
    update: () => collect(host.session.runFlow(UPDATE)),
  };
}

describe("a scripted ic", () => {
  it("runs with stdin closed and no prompts, and both streams arrive as whole plain lines in order", async () => {
    const { update, home } = setUp(
      String.raw`cat; echo "$INTENTIC_NO_PROMPT $BUN_BE_BUN$PWD"; printf '\033[32mhal'; sleep 0.2; printf 'f\033[0m\r\n10%%\r99%%\n'; echo cause >&2; printf end; exit 2`,
    );
    const frames = await update();
    expect(linesOf(frames)).toEqual([`1 ${home}`, "half", "99%", "cause", "end"]);
    expect(frames.at(-1)).toEqual({
      kind: "error",
      message: expect.stringMatching(/exited with code 2[^]*cause\nend$/),
    });
  });

  it("is reported when it can't be started, or is killed", async () => {
    const { update, home } = setUp("kill -9 $$");
    expect((await update()).at(-1).message).toContain("exited with code 137");
    put(join(home, ".intentic/ic/bin/ic"), "#!/absent/interpreter\n");
    expect((await update()).at(-1).message).toMatch(/bin\/ic could not be started/);
  });

  it("is not waited for past its exit, and what it leaves running lives on", async () => {
    const { update } = setUp("pause & echo $!");
    expect(isAlive(Number(linesOf(await update())[0]))).toBe(true);
  });

  it("is ended with its children at the deadline, even if it ignores the request", async () => {
    const { ports, pidOf } = setUp("trap '' TERM; pause & echo $!; pause");
    const permit = new Permit(MINT, "link");
    const { opened } = await (await ports.flowBook()).open(permit, TICKET);
    await (await ports.ic()).start(permit, opened, [], 2000);
    expect((await opened.follow(() => undefined, new AbortController().signal)).ending).toEqual({ kind: "deadline" });
    const pids = [await pidOf("ic.pid"), Number(readFileSync(opened.outputFile, "utf8"))];
    await expect.poll(() => pids.filter(isAlive)).toEqual([]);
  });

  it("can't fill the disk", async () => {
    const { update, flows } = setUp(`head -c ${MAX_OUTPUT_BYTES + 1000} /dev/zero`);
    expect((await update()).slice(-2)).toMatchObject([
      { text: expect.stringContaining("is not kept") },
      { kind: "result" },
    ]);
    expect(statSync(join(flows, readdirSync(flows)[0], "output.log")).size).toBe(MAX_OUTPUT_BYTES);
  });

  it("outlives a killed keeper, keeps its slug busy, and has no known result", async () => {
    const { update, call, pidOf, ic } = setUp("pause; echo finished");
    const frames = update();
    await pidOf("ic.pid");
    const keeper = await pidOf("keeper.pid");
    process.kill(keeper, "SIGKILL");
    await expect.poll(() => isAlive(keeper)).toBe(false);
    expect((await call("remove_sandbox", { slug: "web" })).text).toContain("busy");
    ic.proceed();
    expect(await frames).toEqual([
      { kind: "line", text: "finished" },
      { kind: "error", message: expect.stringContaining("no known result") },
    ]);
  });
});

describe("stored flows", () => {
  it("does not take a stranger with a flow's pid for the flow", async () => {
    const { plant, recover, audit, update } = setUp();
    const [ticket] = plant(Date.now(), {
      "flow.json": { version: 1, ...TICKET },
      "keeper.pid": process.pid,
      "ic.pid": process.pid,
      "ending.json": '{"end',
    });
    await utimes(ticket, 0, 0);
    await recover();
    await expect
      .poll(() => outcomesOf(audit))
      .toMatchObject([{ call: "old-1", outcome: "failed", detail: expect.stringContaining("no known result") }]);
    expect((await update()).at(-1).kind).toBe("result");
  });

  it("keeps 50 for 30 days, passes over damaged ones, and never drops an outcome that is owed", async () => {
    const { plant, recover, audit, flows } = setUp();
    const [now, day] = [Date.now(), 86_400_000];
    const [expired] = plant(now - 31 * day, { audited: "" });
    plant(now - 40 * day, {
      "flow.json": { version: 1, ...TICKET },
      "ending.json": { at: 7, ending: { kind: "exit", code: 0 } },
    });
    await recover();
    await expect.poll(() => outcomesOf(audit)).toMatchObject([{ call: "old-1", outcome: "ok", durationMs: 7 }]);
    expect(existsSync(dirname(expired))).toBe(false);
    for (let age = 1; age <= 55; age++) plant(now - age, age % 2 ? { audited: "" } : { "flow.json": "{" });
    await recover();
    expect([readdirSync(flows).length, readdirSync(flows).sort()[0]]).toEqual([50, `${now - 50}-00000000`]);
  });
});
