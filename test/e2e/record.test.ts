import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectedAgent } from "../support/agent.js";
import { put, scratch } from "../support/machine.js";

test("a full disk: the reserve, then refusals, and the gap is in the log after a kill", async ({ skip }) => {
  const disk = scratch();
  const mounted = spawnSync("mount", ["-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]).status === 0;
  skip(!mounted && !process.env.CI, "needs the right to mount");
  expect(mounted).toBe(true);
  onTestFinished(() => void spawnSync("umount", ["-l", disk]));
  mkdirSync(join(disk, "state"), { mode: 0o700 });
  const host = await connectedAgent({ scopes: { shell: "on" }, env: { INTENTIC_HOST_HOME: join(disk, "state") } });
  put(join(host.folder, "notes"), "still readable");
  expect(() => writeFileSync(join(disk, "filler"), Buffer.alloc(2 ** 21))).toThrow("ENOSPC");

  const touch = (at) => host.call("run_command", { command: `touch made-${at} # ${"x".repeat(20_000)}` });
  let ran = 0;
  let answer;
  while (!(answer = await touch(ran)).isError && ran < 50) ran++;
  expect(ran).toBeGreaterThan(0);
  expect(answer.text).toContain("audit log can't be written");
  expect(existsSync(join(host.folder, `made-${ran}`))).toBe(false);
  expect(host.audit().filter(({ phase }) => phase === "start")).toHaveLength(ran);

  expect((await host.call("read_file", { path: "notes" })).text).toBe("still readable");
  for (let read = 0; read < 40; read++) await host.call("read_file", { path: "y".repeat(4000) });
  host.agent.child.kill("SIGKILL");
  await host.agent.done;
  expect((await host.status()).warnings.join()).toContain("Records lost");

  rmSync(join(disk, "filler"));
  await host.run();
  expect((await touch("again")).isError).toBeFalsy();
  expect((await host.cli("audit", "--tool", "gap")).stdout).toMatch(/^.*Records lost: \d+, from .*\n$/);
});

test("the owner's words: a misspelt tool, a day, and the name that status shows", async () => {
  const host = await connectedAgent({ scopes: { shell: "on" } });
  await host.call("run_command", { command: "true", toolCallId: "c1", cwd: "" });
  expect((await host.cli("audit", "--tool", "run_comand")).stderr).toContain('Did you mean "run_command"?');
  expect((await host.cli("audit", "--since", "yesterday", "--sandbox", "Laptop")).stdout).toContain("command=true");
  for (const command of [["pause"], ["resume"], ["limit", "--deny", "screen"], ["uninstall"]])
    expect(await host.cli(...command, "--sandbox", "laptop")).toMatchObject({ code: 0 });
});
