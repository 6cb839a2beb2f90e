import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectedAgent, PROGRAM } from "../support/agent.js";
import { lacks, put } from "../support/machine.js";

const scopes = { shell: "on", write: "on" };
const changesOf = async ({ cli }) => JSON.parse((await cli("changes", "--json")).stdout);

test("what a command deleted before its agent was killed can still be undone", async () => {
  const machine = await connectedAgent({ scopes });
  const file = put(join(machine.folder, "draft.txt"), "only copy");
  void machine.call("run_command", { command: "rm draft.txt; sleep 60" }).catch(() => undefined);
  await expect.poll(() => existsSync(file), { timeout: 20_000 }).toBe(false);
  machine.agent.child.kill("SIGKILL");
  await machine.agent.done;
  await machine.run();
  await expect.poll(async () => (await changesOf(machine)).length, { timeout: 20_000 }).toBe(1);
  const [{ id }] = await changesOf(machine);
  expect((await machine.cli("undo", id)).code).toBe(0);
  expect(readFileSync(file, "utf8")).toBe("only copy");
});

test("a pause records what the command had changed", async () => {
  const machine = await connectedAgent({ scopes });
  const answer = machine.call("run_command", { command: "echo 1 > half; sleep 60" });
  await expect.poll(() => existsSync(join(machine.folder, "half")), { timeout: 20_000 }).toBe(true);
  await machine.cli("pause");
  expect((await answer).text).toMatch(/was ended[^]*Changed half \(new\): change/);
  expect((await machine.cli("undo")).code).toBe(0);
  expect(existsSync(join(machine.folder, "half"))).toBe(false);
});

test("the owner switches checkpoints off and on", async () => {
  const { cli, call } = await connectedAgent({ scopes });
  expect((await cli("limit", "--checkpoints", "Off ")).stdout).toContain("checkpoints are off");
  expect((await call("run_command", { command: ": > a" })).text).not.toContain("Changed");
  await cli("limit", "--checkpoints", "on");
  expect((await call("run_command", { command: ": > b" })).text).toContain("Changed b (new):");
  expect(await cli("limit", "--checkpoints", "never")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("takes on or off"),
  });
});

test.skipIf(lacks("bwrap"))("a confined command is not blamed for the owner's edit of a hidden file", async () => {
  const machine = await connectedAgent({ scopes });
  const [env, go] = [put(join(machine.folder, ".env"), "one"), join(machine.folder, "node_modules", ".cache")];
  mkdirSync(join(machine.folder, "node_modules"));
  await machine.cli("limit", "--confine", "--hide", ".env");
  const command = `: > made; until [ -e ${go} ]; do sleep 0.05; done`;
  const answer = machine.call("run_command", { command });
  await expect.poll(() => existsSync(join(machine.folder, "made")), { timeout: 20_000 }).toBe(true);
  execFileSync("sh", ["-c", 'printf two > "$0"; : > "$1"', env, go]);
  expect((await answer).text).toContain("Changed made (new):");
  expect((await machine.cli("undo")).code).toBe(0);
  expect([existsSync(join(machine.folder, "made")), readFileSync(env, "utf8")]).toEqual([false, "two"]);
});

test.skipIf(lacks("setpriv"))("an ordinary user can undo a chmod that shut a folder", async () => {
  const { call, folder, env } = await connectedAgent({ scopes });
  put(join(folder, "d", "f"), "one");
  const { mode } = statSync(join(folder, "d"));
  await call("run_command", { command: "chmod 644 *" });
  const ordinary = process.getuid() === 0 ? ["--bounding-set", "-dac_override,-dac_read_search"] : [];
  execFileSync("setpriv", [...ordinary, ...PROGRAM, "undo"], { env });
  expect(statSync(join(folder, "d")).mode).toBe(mode);
});
