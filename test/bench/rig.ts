import { spawn, spawnSync } from "node:child_process";
import { on, once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { createSandbox } from "../support/sandbox.js";

export const PROGRAMS = {
  node: [process.execPath, resolve("dist/intentic-host.js")],
  binary: [resolve("release/intentic-host-linux-amd64")],
};
const MIB = 1024 * 1024;

export const onPath = (program) =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, program))
    .find((path) => existsSync(path));
export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
export const median = (values) => percentile(values, 0.5);

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function proc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

export const memoryOf = (pid, field = "VmRSS") =>
  (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(proc(pid, "status"))?.[1] ?? 0) * 1024) / MIB;
export const descriptorsOf = (pid) => readdirSync(`/proc/${pid}/fd`).length;
export const commandLineOf = (pid) => proc(pid, "cmdline").replaceAll("\0", " ");

/** A throw-away home with linked sandboxes. Link `n` is allowed the folder `work<n>`. With `diskMib`, on a disk of its own. */
export async function rig({ links = 1, scopes = {}, env: extra = {}, diskMib } = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "ih-rig-")));
  const isOnSmallDisk =
    diskMib !== undefined &&
    spawnSync("mount", ["-t", "tmpfs", "-o", `size=${diskMib}m,mode=700`, "tmpfs", home]).status === 0;
  const stateDir = join(home, ".intentic", "host");
  const folders = Array.from({ length: links }, (_, index) => join(home, `work${index}`));
  for (const folder of [stateDir, ...folders]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const sandboxes = await Promise.all(folders.map((roots) => createSandbox({ scopes: { roots, ...scopes } })));
  writeFileSync(
    join(stateDir, "config.json"),
    JSON.stringify({ links: sandboxes.map(({ url, token }) => ({ sandboxUrl: url, id: "rig", token })) }),
  );
  const env = { PATH: process.env.PATH, HOME: home, SHELL: "/bin/bash", LANG: "C.UTF-8", ...extra };
  const children = [];
  return {
    home,
    isOnSmallDisk,
    stateDir,
    folders,
    sandboxes,
    env,
    start([file, ...args], stdio = "ignore") {
      const child = spawn(file, args, { env, cwd: folders[0], stdio });
      children.push(Object.assign(child, { done: once(child, "exit") }));
      return child;
    },
    /** Every live process that runs in this home, however it was detached. */
    processes: () =>
      readdirSync("/proc")
        .filter(
          (pid) =>
            /^\d+$/.test(pid) &&
            (proc(pid, "environ").includes(`HOME=${home}\0`) || proc(pid, "cmdline").includes(home)),
        )
        .map(Number),
    async close() {
      for (const child of children) child.kill("SIGTERM");
      await Promise.all(children.map(({ done }) => done));
      await Promise.all(sandboxes.map((sandbox) => sandbox.close()));
      if (isOnSmallDisk) spawnSync("umount", ["--lazy", home]);
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** Runs `use` with an agent that is online on every link. */
export async function withAgent(program, options, use) {
  const setup = await rig(options);
  try {
    await options.prepare?.(setup);
    const agent = setup.start([...program, "run", "--foreground"]);
    await Promise.race([
      Promise.all(setup.sandboxes.map((sandbox) => sandbox.online())),
      agent.done.then(() => Promise.reject(new Error("The agent exited."))),
    ]);
    const [sandbox] = setup.sandboxes;
    const call = async (name, args) => {
      const result = await sandbox.call(name, args);
      if (result.isError) throw new Error(result.text);
      return result.text;
    };
    return await use({ ...setup, agent, sandbox, call });
  } finally {
    await setup.close();
  }
}

/** Speaks MCP to a child, one request at a time. */
export async function stdioClient(child) {
  const lines = on(createInterface({ input: child.stdout }), "line");
  let id = 0;
  async function send(request) {
    child.stdin.write(`${JSON.stringify({ ...request, jsonrpc: "2.0", id: ++id })}\n`);
    for (;;) {
      const message = JSON.parse((await lines.next()).value[0]);
      if (message.id === id) return message;
    }
  }
  const clientInfo = { name: "bench", version: "1" };
  await send({ method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } });
  const call = async (name, args) =>
    (await send({ method: "tools/call", params: { name, arguments: args } })).result.content[0].text;
  return { send, call };
}
