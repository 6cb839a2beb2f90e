import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as current from "@modelcontextprotocol/client";
import * as currentStdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { computer, PROGRAM } from "../support/agent.js";
import { longCommand } from "../support/long-command.js";
import { isAlive, put } from "../support/machine.js";

const info = { name: "test", version: "1" };
const generations = {
  "@modelcontextprotocol/sdk": () => [new Client(info), StdioClientTransport],
  "@modelcontextprotocol/client": () => [
    new current.Client(info, { versionNegotiation: { mode: "auto" } }),
    currentStdio.StdioClientTransport,
  ],
};

async function local(flags, generation = "@modelcontextprotocol/sdk") {
  const machine = computer();
  const [client, Transport] = generations[generation]();
  onTestFinished(() => client.close());
  await client.connect(
    new Transport({
      command: PROGRAM[0],
      args: [...PROGRAM.slice(1), "mcp", ...flags],
      env: machine.env,
      cwd: machine.folder,
    }),
  );
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;
  return { ...machine, client, call };
}

test.each(Object.keys(generations))("with no flags, %s may only read the current folder", async (generation) => {
  const { client, call, folder, home, audit } = await local([], generation);
  put(join(folder, "a.txt"), "inside");
  put(join(home, "b.txt"), "outside");
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("run_command");
  expect(client.getInstructions()).toMatch(/move_file[^]*undo_change/);
  expect(await call("read_file", { path: "a.txt" })).toBe("inside");
  expect(await call("read_file", { path: "../b.txt" })).toContain("--folder");
  expect(await call("write_file", { path: "a.txt", content: "" })).toContain("--allow write");
  expect(await call("run_command", { command: "true" })).toContain("--allow shell");
  expect(audit().at(-1)).toMatchObject({ tool: "run_command", sandbox: "stdio", door: "stdio", outcome: "refused" });
});

test("the owner's pause, limits and undo reach it", async () => {
  const machine = await local(["--allow", "shell,write", "--folder", "~/work"]);
  const { call, cli, folder } = machine;
  put(join(folder, "a.txt"), "before");
  await call("write_file", { path: "a.txt", content: "after" });
  expect((await cli("undo")).code).toBe(0);
  expect(readFileSync(join(folder, "a.txt"), "utf8")).toBe("before");

  const { pid } = await longCommand(machine);
  await cli("pause");
  expect(isAlive(pid)).toBe(false);
  await cli("resume");
  await cli("limit", "--sandbox", "stdio", "--deny", "write");
  expect(await call("write_file", { path: "a.txt", content: "" })).toContain("intentic-host limit");
});

test("a long call sends progress when asked, and ends when the client leaves", async () => {
  const machine = await local(["--allow", "shell"]);
  const onprogress = () => put(join(machine.folder, "seen"), "");
  const command = "until [ -e seen ]; do sleep 0.1; done";
  expect(
    (await machine.client.callTool({ name: "run_command", arguments: { command } }, undefined, { onprogress }))
      .content[0].text,
  ).toContain("Exit code 0");
  const { pid } = await longCommand(machine);
  await machine.client.close();
  await expect.poll(() => isAlive(pid)).toBe(false);
});

test("broken lines are answered and audited, and the next request still works", async () => {
  const { start, audit } = computer();
  const { child, done } = start(["mcp"]);
  child.stdin.end(`not json\n${"x".repeat(33 * 1024 * 1024)}\n{"id":7}\r\n\n{"jsonrpc":"2.0","id":8,"method":"ping"}`);
  const { stdout, code } = await done;
  const answers = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(answers.map(({ id, error }) => [id, error?.code])).toEqual([
    [null, -32700],
    [null, -32700],
    [7, -32600],
    [8, undefined],
  ]);
  expect([code, audit().filter(({ outcome }) => outcome === "malformed").length]).toEqual([0, 3]);
});

test("ps and stop reach an mcp process, and a pause ends what it left after it has exited", async () => {
  const machine = await local(["--allow", "shell"]);
  await machine.call("run_command", { command: "nohup sleep 99 >/dev/null 2>&1 &" });
  const { answer } = await longCommand(machine);
  const [left, command] = JSON.parse((await machine.cli("ps", "--json")).stdout);
  expect([left.kind, command.kind, command.sandbox]).toEqual(["leftover", "command", "stdio"]);
  await machine.cli("stop", command.id);
  expect(await answer).toContain("The owner stopped it");
  await machine.client.close();
  expect(left.pids.map(isAlive)).toEqual([true]);
  await machine.cli("pause", "--sandbox", "stdio");
  expect(left.pids.map(isAlive)).toEqual([false]);
});
