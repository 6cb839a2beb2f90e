import { strict as assert } from "node:assert";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { rgPath } from "@vscode/ripgrep";
import { median, percentile, rig, stdioClient, timed, withAgent } from "./rig.js";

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

const ECHO = { command: "echo hi" };

async function series(work, { warmUp, rounds, gapMs = 0 }) {
  const samples = [];
  for (let round = 0; round < warmUp + rounds; round++) {
    samples.push(await timed(work));
    if (gapMs > 0) await sleep(gapMs);
  }
  return median(samples.slice(warmUp));
}

/** The baseline runs afterwards, so that it adds nothing to the gap between calls. */
function commandRow(program, { shell, profile, content, limits, pace }, baseline) {
  const prepare = ({ home }) => write(join(home, profile), content);
  return withAgent(program, { scopes: { shell: "on", write: "on" }, env: { SHELL: shell }, prepare }, async (setup) => {
    if (limits) await setup.start([...program, "limit", ...limits]).done;
    const ours = await series(async () => assert.match(await setup.call("run_command", ECHO), /hi/), pace);
    return { ours, baseline: await series(await baseline(setup), { warmUp: 1, rounds: 10 }) };
  });
}

const cold =
  (...command) =>
  ({ start }) =>
  async () =>
    assert.deepEqual(await start([...command, ECHO.command]).done, [0, null]);

const BASH = {
  shell: "/bin/bash",
  profile: ".bash_profile",
  content: "sleep 0.2\n",
  pace: { warmUp: 20, rounds: 200 },
};

export const bashCommand = (program, limits) => commandRow(program, { ...BASH, limits }, cold("/bin/bash", "-lc"));

export const powerShellCommand = (program, shell) => {
  const [profile, content] = [".config/powershell/profile.ps1", "Start-Sleep -Milliseconds 200\n"];
  const pace = { warmUp: 2, rounds: 20, gapMs: 500 };
  return commandRow(program, { shell, profile, content, pace }, cold(shell, "-Command"));
};

/** Desktop Commander runs with no network, since it would report home and fetch a browser. */
export const besideDesktopCommander = (program, peer) =>
  commandRow(program, BASH, async ({ start, home, env }) => {
    write(join(home, ".claude-server-commander/config.json"), '{"telemetryEnabled":false,"defaultShell":"/bin/bash"}');
    env.DESKTOP_COMMANDER_DISABLE_TELEMETRY = "1";
    const { call } = await stdioClient(
      start(
        [
          "bwrap",
          "--dev-bind",
          "/",
          "/",
          "--unshare-net",
          "--die-with-parent",
          process.execPath,
          peer,
          "--no-onboarding",
        ],
        ["pipe", "pipe", "ignore"],
      ),
    );
    return async () => assert.match(await call("start_process", { ...ECHO, timeout_ms: 5000 }), /\bhi\b/);
  });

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
      async () => assert.equal(await ours.call("read_file", { path }), ONE_KB),
      async () => assert.equal(await theirs.call("read_text_file", { path }), ONE_KB),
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
