import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pairedHub, user } from "../support/hub-cli.js";
import { enroll, FACTS, rpc, scriptedComputer } from "../support/hub.js";
import { isAlive, lacks } from "../support/machine.js";

const command = (hub, text, options) =>
  rpc(hub, { id: 1, method: "tools/call", params: { name: "run_command", arguments: { command: text } } }, options);
const textOf = ({ json }) => json.result.content[0].text;

async function startSleeper(hub, laptop, options) {
  const file = join(laptop.home, "pid");
  const answer = command(hub, `echo $$ > '${file}'; exec sleep 600`, options).catch(() => {});
  await expect.poll(() => existsSync(file) && readFileSync(file, "utf8")).toMatch(/^\d+\n$/);
  return { answer, pid: Number(readFileSync(file, "utf8")) };
}

test("a grant made with the CLI reaches the real agent, and outlives a hub that was killed", async () => {
  const { owner, laptop, hub, reaches } = await pairedHub();
  expect(textOf(await command(hub, "echo hello"))).toContain("Run commands");
  expect(await owner.succeed("hub", "grant", "Laptop", "--allow", " Shell, WRITE ")).toContain(
    "The computer has the new grant.",
  );
  expect(textOf(await command(hub, "echo hello"))).toMatch(/Exit code 0[^]*hello/);

  hub.child.kill("SIGKILL");
  expect((await hub.finished).stdout).not.toMatch(/(owner|bridge|pair|computer)_[\w-]{43}/);
  const restarted = await owner.startHub(new URL(hub.localUrl).port);
  await reaches("online");
  expect(textOf(await command(hub, "echo again"))).toMatch(/Exit code 0[^]*again/);

  expect(await owner.succeed("hub", "grant", "laptop", "--folder", "Documents")).toContain("In effect now: no folders");
  expect(await owner.succeed("hub", "grant", "laptop", "--folder", "~")).toContain(`In effect now: ${laptop.home}\n`);

  await owner.succeed("hub", "grant", "laptop", "--deny", "shell");
  expect((await command(hub, "echo hello")).json.result.isError).toBe(true);
  restarted.child.kill("SIGTERM");
  if (process.platform !== "win32") expect((await restarted.finished).code).toBe(143);
});

test.skipIf(lacks("prlimit"))("with no room to save, the hub says what still stops a client, and it does", async () => {
  const { owner, hub } = await pairedHub();
  await owner.succeed("hub", "grant", "laptop", "--allow", "shell");
  execFileSync("prlimit", [`--pid=${hub.child.pid}`, "--fsize=1"]);
  expect((await owner.run("hub", "client", "revoke", "bridge")).stderr).toMatch(/Nothing was changed.*revoking a comp/);
  expect(readdirSync(join(owner.home, ".intentic", "hub"))).not.toContain("hub.json.tmp");
  expect(textOf(await command(hub, "echo hello"))).toContain("Exit code 0");
  await owner.succeed("hub", "revoke", "laptop");
  expect((await command(hub, "echo hello")).status).toBe(404);
});

test.skipIf(process.platform === "win32")("hanging up ends the command on the computer", async () => {
  const { owner, laptop, hub } = await pairedHub();
  await owner.succeed("hub", "grant", "laptop", "--allow", "shell");
  const hangUp = new AbortController();
  const { pid } = await startSleeper(hub, laptop, { signal: hangUp.signal });
  hangUp.abort();
  await expect.poll(() => isAlive(pid)).toBe(false);
});

test.skipIf(process.platform === "win32")("revoking ends running commands, and the agent learns of it", async () => {
  const { owner, laptop, hub } = await pairedHub();
  await owner.succeed("hub", "grant", "laptop", "--allow", "shell");
  const { pid } = await startSleeper(hub, laptop);
  await owner.succeed("hub", "revoke", "laptop");
  await expect.poll(() => isAlive(pid)).toBe(false);
  await expect
    .poll(async () => JSON.parse((await laptop.run("status", "--json")).stdout).links[0].state)
    .toBe("revoked");
  expect(await owner.succeed("hub", "list", "--json")).toBe('{"computers":[]}');
});

test("list shows a computer's control characters as text, and grant changes only what it names", async () => {
  const owner = user();
  const hub = await owner.startHub();
  const { json } = await enroll(hub, (await owner.succeed("hub", "pair", "laptop")).split(" ").at(-1));
  const facts = { ...FACTS, os: "Linux\u001b[2J\u009b\u202e\nsecond line" };
  await scriptedComputer(hub, json.hostToken, { facts });
  await expect.poll(() => hub.output.stdout).toContain("laptop is online");
  await owner.succeed(
    "hub",
    "grant",
    "laptop",
    "--allow",
    "sandbox-remove",
    "--folder",
    "~/a b",
    "--folder",
    "C:\\code",
  );
  await owner.succeed("hub", "grant", "laptop", "--allow", "screen");

  expect(await owner.succeed("hub", "list")).toContain("Linux\\u001b[2J\\u009b\\u202e\\nsecond line");
  const line = await owner.succeed("hub", "list", "--json");
  expect(line).toMatch(/^[ -~]+$/);
  expect(JSON.parse(line).computers).toEqual([
    {
      id: "laptop",
      state: "online",
      lastSeen: expect.any(String),
      agentVersion: "0.1.0",
      facts,
      switches: { shell: "off", write: "off", screen: "on", control: "off", sandboxes: "off", sandboxRemove: "on" },
      folders: ["~/a b", "C:\\code"],
      mcpUrl: `${hub.localUrl}/mcp/hosts/laptop`,
      pending: [],
      setupExpiresAt: null,
      folderProblems: [{ line: "C:\\code", reason: "relative" }],
      paused: null,
      pausedUntil: null,
      limits: null,
      effectiveSwitches: null,
      held: null,
      approvals: null,
    },
  ]);
  await owner.succeed("hub", "grant", "laptop", "--folder", "");
  expect(JSON.parse(await owner.succeed("hub", "list", "--json")).computers[0].folders).toEqual([]);
});

test("each mistake gets one line that names it", async () => {
  const owner = user();
  const fails = async (args, cause) => {
    const { code, stderr } = await owner.run("hub", ...args);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/^error: .*\n$/) });
    expect(stderr).toContain(cause);
  };
  await fails(["list"], `No hub is running for ${join(owner.home, ".intentic", "hub")}`);
  await fails(["--port", "http"], "--port must be a number");
  await fails(["--host", " "], "--host needs an address");
  await fails(["--public-url", "hub.example.com"], "plain http or https address");
  const { localUrl } = await owner.startHub();
  await fails(["--port", "0"], "already running");
  await fails(["--port", new URL(localUrl).port, "--state", "~/other"], "port is in use");
  await fails(["pair", "my laptop"], "cannot be a computer's name");
  await owner.succeed("hub", "pair", "laptop");
  await fails(["grant", "laptop"], "Say what to change");
  await fails(["grant", "laptop", "--allow", "shel"], "The switches are: shell, write");
  await fails(["grant", "laptop", "--allow", "shell", "--deny", "shell"], "both --allow and --deny");
  await fails(["revoke", "desktop"], "The hub has: laptop.");
  await fails(["token", "computer"], '"owner" or "bridge"');
});
