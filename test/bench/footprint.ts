import { strict as assert } from "node:assert";
import { once } from "node:events";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median, memoryOf, rig, timed, withAgent } from "./rig.js";

const IDLE_MS = 25_000;

/** The least that any agent on Node could be: `ws`, a hello, and an echo. */
function bareNode({ url, token }) {
  const ws = createRequire(resolve("package.json")).resolve("ws");
  const script = `const socket = new (require(${JSON.stringify(ws)}))(${JSON.stringify(`${url}/system/hosts/connect`)});
    socket.on("open", () => socket.send(JSON.stringify({ token: "${token}" }))).on("message", (data) => socket.send(data));`;
  return [process.execPath, "-e", script];
}

function firstEcho(sandbox) {
  return new Promise((resolve) => {
    sandbox.onHello = (socket) => (socket.send("ping"), resolve(once(socket, "message")), true);
  });
}

async function withRig(use) {
  const setup = await rig();
  return use(setup, setup.sandboxes[0]).finally(() => setup.close());
}

/** The agent's first frame after its hello answers `setScopes`. */
function firstAnswer(sandbox) {
  return new Promise((resolve) => {
    sandbox.onHello = (socket) => resolve(once(socket, "message"));
  });
}

export async function startUp(program) {
  const [ours, baseline] = [[], []];
  for (let round = 0; round < 21; round++) {
    ours.push(
      await withRig(({ start }, sandbox) =>
        timed(() => (start([...program, "run", "--foreground"]), firstAnswer(sandbox))),
      ),
    );
    baseline.push(await withRig(({ start }, sandbox) => timed(() => (start(bareNode(sandbox)), firstEcho(sandbox)))));
  }
  return { ours: median(ours), baseline: median(baseline) };
}

/** RSS counts the program file's cached pages, which come and go with the kernel's page cache. `RssAnon` is what only this process holds. */
export async function idleMemory(program, field = "VmRSS") {
  const [ours, baseline] = await Promise.all([
    withAgent(program, { scopes: { shell: "on" } }, async ({ call, processes }) => {
      await call("run_command", { command: "echo hi" });
      await sleep(IDLE_MS);
      return processes().reduce((total, pid) => total + memoryOf(pid, field), 0);
    }),
    withRig(async ({ start }, sandbox) => {
      const { pid } = start(bareNode(sandbox));
      await firstEcho(sandbox);
      await sleep(IDLE_MS);
      return memoryOf(pid, field);
    }),
  ]);
  return { ours, baseline };
}

export function floodGrowth(program, bytes) {
  return withAgent(program, { scopes: { shell: "on" } }, async ({ call, agent }) => {
    await call("run_command", { command: "true" });
    const before = memoryOf(agent.pid);
    assert.match(await call("run_command", { command: `yes | head -c ${bytes}`, timeoutMs: 600_000 }), /^Exit code 0/);
    return { ours: memoryOf(agent.pid, "VmHWM") - before };
  });
}

export async function memoryPerLink(program) {
  const [one, fifty] = await Promise.all(
    [1, 50].map((links) =>
      withAgent(program, { links }, ({ agent }) => sleep(IDLE_MS).then(() => memoryOf(agent.pid))),
    ),
  );
  return { ours: (fifty - one) / 49 };
}
