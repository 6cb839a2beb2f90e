import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { PROGRAM } from "./agent.js";

export function start(program, args, options = {}) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const finished = once(child, "close").then(([code]) => ({ code, ...output }));
  return { child, output, finished };
}

/** A user with a throw-away home folder, who runs the built CLI. Their hub and agent are stopped when the test ends. */
export function user() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "ih-")));
  const env = { ...process.env, HOME: home, USERPROFILE: home };
  const started = [];
  const launch = (...args) => {
    started.push(start(PROGRAM[0], [...PROGRAM.slice(1), ...args], { cwd: home, env }));
    return started.at(-1);
  };
  const run = (...args) => launch(...args).finished;
  const succeed = async (...args) => {
    const result = await run(...args);
    expect(result, result.stderr).toMatchObject({ code: 0 });
    return result.stdout.trim();
  };
  let hasAgent = false;
  onTestFinished(async () => {
    if (hasAgent) await run("run", "--stop");
    for (const { child } of started) child.kill("SIGKILL");
    await Promise.all(started.map(({ finished }) => finished));
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });
  return {
    home,
    run,
    succeed,
    async startHub(port = "0") {
      const running = launch("hub", "--port", port);
      await expect.poll(() => running.output.stdout + running.output.stderr).toContain("listening on");
      return { ...running, localUrl: /listening on (\S+)/.exec(running.output.stdout)[1] };
    },
    paste(setupCommand) {
      hasAgent = true;
      return succeed(...setupCommand.split(" ").slice(1));
    },
  };
}

/** The built hub, with the built agent paired to it as "laptop". */
export async function pairedHub() {
  const [owner, laptop] = [user(), user()];
  const hub = await owner.startHub();
  const bridgeToken = await owner.succeed("hub", "token", "bridge");
  await laptop.paste(await owner.succeed("hub", "pair", "laptop"));
  const reaches = (state) =>
    expect.poll(async () => JSON.parse(await owner.succeed("hub", "list", "--json")).computers[0].state).toBe(state);
  await reaches("online");
  return { owner, laptop, reaches, hub: { ...hub, bridgeToken, mcpUrl: `${hub.localUrl}/mcp/hosts/laptop` } };
}
