import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { put, scratch } from "./machine.js";
import { createSandbox } from "./sandbox.js";

/** The built CLI. `E2E_BINARY` runs the same suite against the single binary. */
export const PROGRAM = process.env.E2E_BINARY
  ? [resolve(process.env.E2E_BINARY)]
  : [process.execPath, resolve("dist/intentic-host.js")];

export async function startSandbox(options = {}) {
  const sandbox = await createSandbox(options);
  onTestFinished(() => sandbox.close());
  return sandbox;
}

/** A throw-away computer: a home with a `work` folder, and the CLI run inside it. Its agent is stopped when the test ends. */
export function computer({ env: extra = {}, home = scratch() } = {}) {
  const folder = join(home, "work");
  const stateDir = extra.INTENTIC_HOST_HOME ?? join(home, ".intentic", "host");
  const env = { ...process.env, HOME: home, USERPROFILE: home, SHELL: "/bin/bash", ...extra };
  const children = [];
  mkdirSync(folder, { recursive: true });

  function start(args, options = {}) {
    const child = spawn(PROGRAM[0], [...PROGRAM.slice(1), ...args], {
      cwd: folder,
      ...options,
      env: { ...env, ...options.env },
    });
    const output = { stdout: "", stderr: "" };
    child.stdout?.on("data", (chunk) => (output.stdout += chunk));
    child.stderr?.on("data", (chunk) => (output.stderr += chunk));
    const done = once(child, "close").then(([code, signal]) => ({ ...output, code, signal }));
    children.push({ child, done });
    return { child, output, done };
  }
  const cli = (...args) => start(args).done;

  onTestFinished(async () => {
    for (const { child } of children) child.kill("SIGTERM");
    await Promise.all(children.map(({ done }) => done));
    if (existsSync(join(stateDir, "host.log"))) await cli("run", "--stop");
  });

  const read = (name) => (existsSync(join(stateDir, name)) ? readFileSync(join(stateDir, name), "utf8") : "");
  return {
    home,
    folder,
    stateDir,
    env,
    start,
    cli,
    read,
    status: async () => JSON.parse((await cli("status", "--json")).stdout),
    audit: () =>
      read("audit.jsonl")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    setup: (sandbox, ...more) => cli("setup", "--url", sandbox.url, "--pair", sandbox.pairing(), ...more),
    /** Saves links as `setup` would, without starting anything. */
    link: (...sandboxes) =>
      put(
        join(stateDir, "config.json"),
        JSON.stringify({ links: sandboxes.map(({ url, token }) => ({ sandboxUrl: url, id: "laptop", token })) }),
        { mode: 0o600 },
      ),
  };
}

/** The built agent in the foreground, online with one sandbox that allows the `work` folder. */
export async function connectedAgent({ scopes = {}, env = {}, home = scratch() } = {}) {
  const machine = computer({ env, home });
  const sandbox = await startSandbox({ scopes: { roots: machine.folder, ...scopes } });
  machine.link(sandbox);
  const run = async () => {
    const agent = machine.start(["run", "--foreground"]);
    sandbox.socket = undefined;
    const early = await Promise.race([sandbox.online(), agent.done]);
    if (early) throw new Error(`The agent exited: ${JSON.stringify(early)}`);
    // The agent saves the grant in the background, which a test that damages the state must not race.
    await expect
      .poll(
        () => machine.read("config.json").includes("scopes") && !existsSync(join(machine.stateDir, "config.json.lock")),
      )
      .toBe(true);
    return agent;
  };
  return {
    ...machine,
    sandbox,
    agent: await run(),
    /** Starts the agent again after a stop or a kill. */
    run,
    call: (name, args = {}, options = {}) => sandbox.call(name, args, options),
    grant: (next) => sandbox.grant({ roots: machine.folder, ...next }),
  };
}
