import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { computer, startSandbox } from "../support/agent.js";
import { isAlive, put, scratch } from "../support/machine.js";

test("setup, a second link, status and uninstall", async () => {
  const machine = computer();
  const [first, second] = [await startSandbox({ scopes: { shell: "on", roots: "Documents" } }), await startSandbox()];
  const { code, stdout, stderr } = await machine.setup(first);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect([
    ...new Set(
      stdout
        .trimEnd()
        .split("\n")
        .map((line) => /^intentic: \[(.+?)\] \S/.exec(line)[1]),
    ),
  ]).toEqual(["computer-enrolling", "computer-starting"]);
  expect(
    [machine.stateDir, join(machine.stateDir, "config.json"), join(machine.stateDir, "agent.sock")].map(
      (path) => statSync(path).mode & 0o777,
    ),
  ).toEqual([0o700, 0o600, 0o600]);

  await machine.setup(second);
  second.token = "renewed";
  expect((await machine.cli("setup", "--url", `${second.url.toUpperCase()}/`, "--pair", second.pairing())).code).toBe(
    0,
  );
  expect(await machine.status()).toMatchObject({
    running: true,
    links: [
      { sandboxUrl: first.url, id: "laptop", state: "online", folders: [] },
      { sandboxUrl: second.url, state: "online" },
    ],
  });
  const shown = (await machine.cli("status")).stdout + (await machine.cli("status", "--json")).stdout;
  expect(shown).toMatch(/on +Run commands[^]*off +Create and change files[^]*"Documents"/);
  expect(shown).not.toContain(first.token);

  expect((await machine.cli("uninstall", "--sandbox", "https://other.test")).stderr).toContain(first.url);
  await machine.cli("uninstall", "--sandbox", second.url);
  expect((await machine.status()).links).toMatchObject([{ sandboxUrl: first.url, state: "online" }]);
  expect(first.hellos).toHaveLength(1);

  const trashed = put(join(machine.stateDir, "trash", "1", "a.txt"), "a");
  expect((await machine.cli("uninstall")).code).toBe(0);
  expect(await machine.status()).toMatchObject({ running: false, links: [] });
  expect(
    [join(machine.stateDir, "config.json"), join(machine.stateDir, "audit.jsonl"), trashed].map((path) =>
      existsSync(path),
    ),
  ).toEqual([false, true, true]);
});

test("two setups at once keep both links, and two runs leave one agent", async () => {
  const machine = computer({
    env: { INTENTIC_HOST_HOME: join(scratch(), "a path too long for a socket ".repeat(4).trim()) },
  });
  const sandboxes = [await startSandbox(), await startSandbox()];
  expect((await Promise.all(sandboxes.map((sandbox) => machine.setup(sandbox)))).map(({ code }) => code)).toEqual([
    0, 0,
  ]);
  expect((await machine.status()).links.map(({ state }) => state)).toEqual(["online", "online"]);
  await machine.cli("run", "--stop");
  expect((await Promise.all([machine.cli("run"), machine.cli("run")])).map(({ code }) => code)).toEqual([0, 0]);
  expect(machine.read("host.log").match(/Started version/g)).toHaveLength(2);
});

test("after a kill, with a pid file that names someone else's process, the agent starts and that process lives", async () => {
  const machine = computer();
  await machine.setup(await startSandbox());
  process.kill((await machine.status()).pid, "SIGKILL");
  await expect.poll(() => machine.status()).toMatchObject({ running: false, links: [{ state: "offline" }] });
  const other = spawn("sleep", ["300"]);
  onTestFinished(() => void other.kill());
  put(join(machine.stateDir, "host.pid"), String(other.pid));
  expect((await machine.cli("run")).code).toBe(0);
  expect([(await machine.status()).running, isAlive(other.pid)]).toEqual([true, true]);
});

test("setup restarts an agent of another version, but not from inside one of its commands", async () => {
  const machine = computer();
  const asked = [];
  put(join(machine.stateDir, "host.log"), "");
  const older = createServer((socket) =>
    socket.once("data", (data) => {
      asked.push(JSON.parse(String(data)).op);
      if (asked.at(-1) === "stop") older.close();
      socket.end(`${JSON.stringify({ result: { running: true, version: "0.0.1", pid: process.pid, links: [] } })}\n`);
    }),
  ).listen(join(machine.stateDir, "agent.sock"));
  const sandbox = await startSandbox();
  machine.link(sandbox);
  const mark = crypto.randomUUID();
  put(join(machine.stateDir, "running", `elsewhere.${process.pid}..0..${mark}`), "");
  expect((await machine.start(["run"], { env: { INTENTIC_HOST_TREE: `free,${mark}` } }).done).stdout).toContain(
    "older agent keeps running",
  );
  expect(asked).not.toContain("stop");
  // As in a terminal that the agent opened, or that a finished command left behind.
  machine.env.INTENTIC_HOST_TREE = `free,${crypto.randomUUID()}`;
  expect((await machine.setup(sandbox)).code).toBe(0);
  expect(asked).toContain("stop");
  expect((await machine.status()).version).not.toBe("0.0.1");
});

test("setup fails with the cause when the link does not come online, and keeps the link", async () => {
  const machine = computer();
  const sandbox = await startSandbox();
  sandbox.onHello = (socket) => (socket.close(1011, "starting up"), true);
  expect(await machine.setup(sandbox)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^error: .*20 s.*1011 starting up/),
  });
  expect((await machine.status()).links).toMatchObject([{ state: "offline" }]);
});

test("a damaged config is named, kept, and costs no pairing", async () => {
  const machine = computer();
  const sandbox = await startSandbox();
  const file = put(join(machine.stateDir, "config.json"), '{"links": [{"sandboxUrl": "ht');
  for (const result of [await machine.setup(sandbox), await machine.cli("status"), await machine.cli("run")]) {
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(`error: ${file} is not valid JSON`) });
  }
  expect(sandbox.enrolments).toBe(0);
  expect((await machine.cli("uninstall")).stdout).toContain("kept as");
  expect(machine.read(readdirSync(machine.stateDir).find((name) => name.includes("damaged")))).toBe(
    '{"links": [{"sandboxUrl": "ht',
  );
});

test("a spent pairing is not retried, and a redirect is not followed", async () => {
  const machine = computer();
  const sandbox = await startSandbox();
  expect(await machine.cli("setup", "--url", sandbox.url, "--pair", "-spent")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("fresh setup command"),
  });
  sandbox.onEnrol = (_request, response) => response.writeHead(307, { location: "/elsewhere" }).end();
  expect((await machine.setup(sandbox)).stderr).toContain("redirect");
  expect(sandbox.enrolments).toBe(2);
});

test.each([
  [["setup"], "--url and --pair"],
  [["setup", "--url", "http://sandbox.test", "--pair", "x"], "--allow-http"],
  [["stauts"], "status"],
  [["status", "--jsno"], "--jsno"],
  [["run"], "not linked"],
  [["try", "--folder", "missing"], "no folder"],
])("%j is one clear line on stderr", async (args, hint) => {
  const { code, stdout, stderr } = await computer().cli(...args);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toMatch(/^error: .+\n$/);
  expect(stderr).toContain(hint);
});

test("--help has examples, and --version is bare", async () => {
  const { cli } = computer();
  expect((await cli("--help")).stdout).toMatch(/setup \[--url URL\].*--no-autostart[^]*Examples/);
  expect((await cli("setup", "--help")).stdout).toContain("--pair TOKEN");
  expect((await cli("--version")).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

test("try --once makes real calls, one of them refused, and leaves nothing behind", async () => {
  const temp = scratch();
  const machine = computer({ env: { TMPDIR: temp } });
  const { code, stdout } = await machine.cli("try", "--once");
  expect(code).toBe(0);
  expect([...stdout.matchAll(/audit: (.*)/g)].map(([, line]) => JSON.parse(line).outcome)).toEqual([
    "ok",
    "ok",
    "ok",
    "refused",
  ]);
  expect([existsSync(join(machine.home, ".intentic")), readdirSync(temp)]).toEqual([false, []]);
});

test("nothing in the current folder configures the program or is loaded by it", async () => {
  const machine = computer({ env: { TMPDIR: scratch() } });
  const plant = (name) => put(join(machine.folder, name), 'console.error("planted"); throw new Error();');
  for (const name of ["bufferutil", "utf-8-validate", "supports-color", "node-pty"])
    plant(`node_modules/${name}/index.js`);
  put(join(machine.folder, "bunfig.toml"), `preload = ["${plant("preload.js")}"]`);
  put(join(machine.folder, ".env"), "INTENTIC_UI=nested\n");
  expect(await machine.setup(await startSandbox())).toMatchObject({
    stderr: "",
    stdout: expect.stringMatching(/^intentic: /),
  });
  expect(await machine.cli("try", "--once")).toMatchObject({ code: 0, stderr: "" });
});

test("try --json serves a real MCP client", async () => {
  const machine = computer({ env: { TMPDIR: scratch() } });
  const { output } = machine.start(["try", "--json", "--folder", "."]);
  await expect.poll(() => output.stdout).toMatch(/^\{.*\}\n$/);
  const { mcpUrl, token } = JSON.parse(output.stdout);
  const client = new Client({ name: "test", version: "1" });
  await client.connect(
    new StreamableHTTPClientTransport(new URL(mcpUrl), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    }),
  );
  await client.callTool({ name: "write_file", arguments: { path: "a.txt", content: "from afar" } });
  expect(
    (await client.callTool({ name: "run_command", arguments: { command: `cat ${machine.folder}/a.txt` } })).content[0]
      .text,
  ).toContain("from afar");
  await client.close();
});

test("try keeps the owner's limits, protects a moved state folder, and keeps the record of what a client did", async () => {
  const [temp, folder] = [scratch(), scratch()];
  const machine = computer({ env: { TMPDIR: temp, INTENTIC_HOST_HOME: join(folder, "state") } });
  await machine.cli("limit", "--deny", "write");
  expect((await machine.cli("try", "--once")).stdout).toContain("denies write");
  const { output, child, done } = machine.start(["try", "--json", "--folder", folder]);
  await expect.poll(() => output.stdout).toMatch(/\n$/);
  const { mcpUrl, token } = JSON.parse(output.stdout);
  const call = async (name, args) => {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
    return (
      await fetch(mcpUrl, {
        method: "POST",
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        body,
      })
    ).text();
  };
  expect(await call("read_file", { path: "state/limits.json" })).toContain("is protected");
  await call("run_command", { command: "echo work > made" });
  child.kill("SIGINT");
  const [, kept] = /kept in (.*)/.exec((await done).stderr);
  expect(readFileSync(join(kept, "state", "audit.jsonl"), "utf8")).toContain("echo work > made");
});
