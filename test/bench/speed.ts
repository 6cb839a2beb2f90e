import { strict as assert } from "node:assert";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { rgPath } from "@vscode/ripgrep";
import { median, percentile, rig, timed, withAgent } from "./rig.js";

const ONE_KB = `${"x".repeat(63)}\n`.repeat(16);

/** Medians of two kinds of work, taken in turns so that both see the same machine. */
async function inTurns(ours, baseline, { warmUp, rounds }) {
  const samples = [[], []];
  for (let round = -warmUp; round < rounds; round++) {
    for (const [index, work] of [ours, baseline].entries()) {
      const ms = await timed(work);
      if (round >= 0) samples[index].push(ms);
    }
  }
  return { ours: median(samples[0]), baseline: median(samples[1]) };
}

function write(file, content) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
}

/** The baseline runs afterwards, so that it adds nothing to the gap between calls. */
function commandRow(program, shell, profile, content, coldArgs) {
  const prepare = ({ home }) => write(join(home, profile), content);
  return withAgent(program, { scopes: { shell: "on" }, env: { SHELL: shell }, prepare }, async ({ call, start }) => {
    const [ours, baseline] = [[], []];
    for (let round = 0; round < 22; round++) {
      ours.push(await timed(async () => assert.match(await call("run_command", { command: "echo hi" }), /hi/)));
      await sleep(500);
    }
    for (let round = 0; round < 10; round++)
      baseline.push(
        await timed(async () => assert.deepEqual(await start([shell, ...coldArgs, "echo hi"]).done, [0, null])),
      );
    return { ours: median(ours.slice(2)), baseline: median(baseline) };
  });
}

export const bashCommand = (program) => commandRow(program, "/bin/bash", ".bash_profile", "sleep 0.2\n", ["-lc"]);
export const powerShellCommand = (program, pwsh) =>
  commandRow(program, pwsh, ".config/powershell/profile.ps1", "Start-Sleep -Milliseconds 200\n", ["-Command"]);

export function linkRead(program) {
  return withAgent(
    program,
    { prepare: ({ folders }) => write(join(folders[0], "a.txt"), ONE_KB) },
    ({ call, sandbox, folders }) => {
      const path = join(folders[0], "a.txt");
      return inTurns(
        async () => assert.equal(await call("read_file", { path }), ONE_KB),
        () => sandbox.client.ping(),
        { warmUp: 500, rounds: 3000 },
      );
    },
  );
}

async function stdioClient(child) {
  const lines = createInterface({ input: child.stdout });
  let id = 0;
  const request = async (method, params) => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++id, method, params })}\n`);
    return JSON.parse((await once(lines, "line"))[0]).result;
  };
  await request("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  });
  return async (name, path) =>
    assert.equal((await request("tools/call", { name, arguments: { path } })).content[0].text, ONE_KB);
}

export async function stdioRead(program) {
  const setup = await rig();
  try {
    const path = join(setup.folders[0], "a.txt");
    write(path, ONE_KB);
    const reference = [
      process.execPath,
      resolve("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"),
      setup.folders[0],
    ];
    const [ours, theirs] = await Promise.all(
      [[...program, "mcp"], reference].map((command) => stdioClient(setup.start(command, ["pipe", "pipe", "ignore"]))),
    );
    return await inTurns(
      () => ours("read_file", path),
      () => theirs("read_text_file", path),
      { warmUp: 500, rounds: 3000 },
    );
  } finally {
    await setup.close();
  }
}

/** 10,000 files of 4 KB, 20 of which hold the word. */
function sourceTree({ folders }) {
  for (let index = 0; index < 10_000; index++)
    write(
      join(folders[0], `pkg${index % 100}`, `file${index}.js`),
      ONE_KB.repeat(4) + (index % 500 === 0 ? "needle\n" : ""),
    );
}

export function search(program) {
  return withAgent(program, { prepare: sourceTree }, ({ call, start }) => {
    const ours = async () =>
      assert.equal((await call("search_files", { path: ".", pattern: "needle" })).match(/:needle/g).length, 20);
    const alone = () => {
      const child = start([rgPath, "--line-number", "needle", "."], ["ignore", "pipe", "ignore"]);
      child.stdout.resume();
      return once(child, "close");
    };
    return inTurns(ours, alone, { warmUp: 3, rounds: 30 });
  });
}

export function pingUnderLoad(program) {
  return withAgent(program, { scopes: { shell: "on" }, prepare: sourceTree }, async ({ call, sandbox }) => {
    await Promise.all([
      call("run_command", { command: "true" }),
      call("search_files", { path: ".", pattern: "needle" }),
    ]);
    let busy = true;
    const keep = async (work) => {
      do await work();
      while (busy);
    };
    const load = [
      call("run_command", { command: "yes", timeoutMs: 8000 }).finally(() => (busy = false)),
      keep(() => call("search_files", { path: ".", pattern: "needle" })),
      keep(() =>
        Promise.all(
          Array.from({ length: 200 }, (_, index) => call("read_file", { path: `pkg${index % 100}/file${index}.js` })),
        ).then(() => sleep(200)),
      ),
    ];
    const pings = [];
    await keep(async () => {
      pings.push(await timed(() => sandbox.client.ping()));
      await sleep(5);
    });
    await Promise.all(load);
    return { ours: percentile(pings, 0.99) };
  });
}
