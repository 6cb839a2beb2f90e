import { describe, expect, it } from "vitest";
import { createHarness } from "../../adapters/memory/harness.js";
import { Failure } from "../../ports/failure.js";
import { MINT } from "../../ports/mint.js";
import { Permit } from "../../ports/permit.js";
import { startEngine } from "../support/engine.js";
import { scriptIc, WEB } from "../support/fleet.js";
import { lacks } from "../support/machine.js";
import { realHost } from "../support/real-host.js";

const permit = new Permit(MINT, "link");
const never = () => new AbortController().signal;
const ticket = (slug = "web") => ({
  op: "update",
  slug,
  startedAt: Date.now(),
  caller: { tool: "swap_sandbox", sandbox: "link", door: "mcp", call: "c-1", args: { slug } },
});

async function follow(flow, signal = never()) {
  let output = "";
  const end = await flow.follow((bytes) => (output += Buffer.from(bytes)), signal);
  return { output, ending: end?.ending };
}

/** `echoes` makes ic print its arguments and exit with 3; `hangs` makes it never exit. */
async function inMemory() {
  const { ports, memory, clock } = createHarness();
  const { docker, ic } = memory.fleet;
  const echo = (run) => {
    run.print(`${run.args.join("|")}|`);
    run.exit(3);
  };
  return {
    ports,
    engine: docker,
    echoes: () => (ic.onStart = echo),
    hangs: () => undefined,
    pass: (ms) => clock.advance(ms),
  };
}

async function real() {
  const engine = await startEngine();
  const { ports, home } = realHost({ env: engine.env });
  return {
    ports,
    engine,
    echoes: () => scriptIc(home, `printf '%s|' "$@"; exit 3`),
    hangs: () => scriptIc(home, "pause"),
    pass: async () => undefined,
  };
}

describe.each([
  ["in memory", inMemory],
  ["real", real],
])("%s", (name, start) => {
  describe.skipIf(name === "real" && lacks("docker"))("DockerPort", () => {
    async function setUp() {
      const { ports, engine } = await start();
      engine.add(WEB, {
        running: false,
        image: "registry.test/sandbox:2",
        log: ["one", "err two", "three €", "err four"],
      });
      engine.add("old-intentic-sandbox-web");
      return { engine, docker: await ports.docker() };
    }

    it("lists by prefix, stopped containers included, and shows what each action did", async () => {
      const { docker } = await setUp();
      expect(await docker.list(permit, "none-", never())).toEqual([]);
      for (const [verb, running] of [
        ["start", true],
        ["stop", false],
        ["restart", true],
      ]) {
        await docker.act(permit, verb, WEB, never());
        expect(await docker.list(permit, "intentic-sandbox-", never())).toEqual([
          { name: WEB, running, image: "registry.test/sandbox:2" },
        ]);
      }
    });

    it("reads the end of both streams in order", async () => {
      expect(await (await setUp()).docker.logs(permit, WEB, 3, never())).toBe("err two\nthree €\nerr four\n");
    });

    it("fails for a missing container", async () => {
      const { docker } = await setUp();
      await expect(docker.act(permit, "stop", "gone", never())).rejects.toThrow(Failure);
      await expect(docker.logs(permit, "gone", 1, never())).rejects.toThrow("No such container: gone");
    });

    it("stops waiting when the signal fires", async () => {
      const { docker, engine } = await setUp();
      const cancel = new AbortController();
      engine.beforeAction = () => new Promise(() => setImmediate(() => cancel.abort(new Error("enough"))));
      await expect(docker.act(permit, "stop", WEB, cancel.signal)).rejects.toThrow("enough");
    });
  });

  describe("FlowBook", () => {
    const setUp = async () => (await start()).ports.flowBook();

    it("opens one flow at a time for a slug", async () => {
      const book = await setUp();
      const entries = await Promise.all(["web", "web", "web", "db"].map((slug) => book.open(permit, ticket(slug))));
      const opened = entries.flatMap((entry) => entry.opened ?? []);
      expect(opened.map((flow) => flow.ticket.slug)).toEqual(["web", "db"]);
      expect(entries.flatMap((entry) => entry.busyWith?.id ?? [])).toEqual([opened[0].id, opened[0].id]);
      await opened[0].finish({ kind: "done" });
      expect(await book.open(permit, ticket())).toHaveProperty("opened");
    });

    it("gives any follower the whole output and the end", async () => {
      const book = await setUp();
      const { opened } = await book.open(permit, ticket());
      opened.print("before");
      const [other] = await book.unclaimed();
      expect([other.ticket, await other.isRunning()]).toEqual([opened.ticket, true]);
      expect((await follow(other, AbortSignal.timeout(1))).ending).toBeUndefined();
      const following = follow(other);
      opened.print("after");
      await opened.finish({ kind: "failed", reason: "why" });
      expect([await following, await other.isRunning()]).toEqual([
        { output: "before\nafter\n", ending: { kind: "failed", reason: "why" } },
        false,
      ]);
    });

    it.each([
      ["its opener while that is there", false],
      ["one other once the opener has left", true],
    ])("gives the outcome to %s", async (_who, leaves) => {
      const book = await setUp();
      const { opened } = await book.open(permit, ticket());
      await opened.finish({ kind: "done" });
      const others = [...(await book.unclaimed()), ...(await book.unclaimed())].map((flow) =>
        flow.claimOutcome(never()),
      );
      if (leaves) opened.leave();
      else expect(await opened.claimOutcome(never())).toBe(true);
      expect((await Promise.all(others)).filter(Boolean)).toHaveLength(leaves ? 1 : 0);
      expect(await book.unclaimed()).toEqual([]);
      expect(await book.since(0)).toMatchObject([{ ticket: { slug: "web" } }]);
      expect(await book.since(Date.now() + 60_000)).toEqual([]);
    });
  });

  describe("IcPort", () => {
    async function run(behaviour, args, deadlineMs) {
      const scene = await start();
      scene[behaviour]();
      const { opened } = await (await scene.ports.flowBook()).open(permit, ticket());
      await (await scene.ports.ic()).start(permit, opened, args, deadlineMs);
      await scene.pass(deadlineMs);
      return follow(opened);
    }

    it("passes arguments as text, and ends the flow with the exit code", async () => {
      expect(await run("echoes", ["a b", '"$HOME"', "€\\"], 60_000)).toEqual({
        output: 'a b|"$HOME"|€\\|',
        ending: { kind: "exit", code: 3 },
      });
    });

    it("ends the flow at its deadline", async () => {
      expect((await run("hangs", [], 200)).ending).toEqual({ kind: "deadline" });
    });
  });
});
