import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { computer, connectedAgent, startSandbox } from "../support/agent.js";
import { put } from "../support/machine.js";

const line = (grade, check, detail = "") => new RegExp(`^  ${grade} +${check} +.*${detail}`, "m");

test("a healthy link passes each hop undisturbed, and a fault counts only once a grant needs that part", async () => {
  const { cli, grant, sandbox, stateDir } = await connectedAgent({ scopes: { shell: "on" } });
  const healthy = await cli("doctor");
  for (const check of [
    "config",
    "proxy",
    "name lookup",
    "connection",
    "WebSocket",
    "token",
    "shell",
    "terminal",
    "file modes",
  ])
    expect(healthy.stdout).toMatch(line("ok", check));
  for (const check of ["autostart", "screen", "docker", "ic"]) expect(healthy.stdout).toMatch(line("note", check));
  expect([healthy.code, sandbox.hellos.length, healthy.stdout.includes(sandbox.token)]).toEqual([0, 1, false]);

  await grant({ screen: "on", sandboxes: "on" });
  await expect.poll(async () => (await cli("status")).stdout).toMatch(/on +See the screen/);
  chmodSync(stateDir, 0o755);
  const broken = await cli("doctor");
  for (const check of ["screen", "docker", "ic"]) expect(broken.stdout).toMatch(line("FAIL", check));
  expect(broken.stdout).toMatch(line("FAIL", "file modes", "chmod 700"));
  expect(broken.code).toBe(1);
});

test("a sandbox that is down, and one that revoked the token, are told apart", async () => {
  const machine = computer();
  const [down, revoked] = [await startSandbox(), await startSandbox()];
  machine.link(down, revoked);
  await down.close();
  revoked.token = "changed";
  machine.start(["run", "--foreground"]);
  await expect.poll(async () => (await machine.status()).links[1].state).toBe("revoked");
  const { code, stdout } = await machine.cli("doctor");
  const [, first, second] = stdout.split("\n\n");
  expect(first).toMatch(line("FAIL", "connection", "[Cc]onnection refused"));
  expect(second).toMatch(line("ok", "WebSocket"));
  expect(second).toMatch(line("FAIL", "token", "fresh setup command"));
  expect(code).toBe(1);
});

test("a damaged config and a profile that exits are named", async () => {
  const { cli, stateDir, home } = await connectedAgent({ scopes: { shell: "on" } });
  put(join(home, ".bash_profile"), "exit 0\n");
  put(join(stateDir, "config.json"), "{");
  const { code, stdout } = await cli("doctor");
  expect(stdout).toMatch(line("FAIL", "state", "config.json"));
  expect(stdout).toMatch(line("FAIL", "shell", "profile"));
  expect(code).toBe(1);
});
