import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { computer, connectedAgent, PROGRAM, startSandbox } from "../support/agent.js";
import { isAlive, lacks, put } from "../support/machine.js";
import { pidsIn, succeeded } from "../support/shells.js";

const SHELL_ON = { scopes: { shell: "on", write: "on" } };

test("a long command runs, and its background child prints on after the agent has exited", async () => {
  const agent = await connectedAgent(SHELL_ON);
  expect(
    (await agent.call("run_command", { command: `x=${"x".repeat(900_000)}; echo \${#x} > /dev/stdout` })).text,
  ).toBe(succeeded(900_000));
  await agent.call("run_command", {
    command: "sh -ec 'while :; do echo x; echo >> beats; sleep 0.02; done' & echo $! > pids",
  });
  await pidsIn(agent.folder);
  await agent.cli("run", "--stop");
  await agent.agent.done;
  const beats = () => statSync(join(agent.folder, "beats")).size;
  const before = beats();
  await expect.poll(beats).toBeGreaterThan(before + 10);
});

test("the start after a kill ends commands and jobs, but not what a finished command left", async () => {
  const agent = await connectedAgent(SHELL_ON);
  await agent.call("run_command", { command: "sleep 99 & echo $! > kept" });
  const command = "trap '' HUP; setsid sleep 99 & echo $! >> pids; echo up; wait";
  for (const terminal of [false, true])
    await agent.call("start_job", { name: `job ${terminal}`, command, terminal, waitFor: "up" });
  agent.call("run_command", { command }).catch(() => undefined);
  const pids = await pidsIn(agent.folder, 3);
  const [kept] = await pidsIn(agent.folder, 1, "kept");
  agent.agent.child.kill("SIGKILL");
  await agent.agent.done;
  expect(pids.every(isAlive)).toBe(true);
  await agent.run();
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
  expect(isAlive(kept)).toBe(true);
});

test("an agent that a command started in the background survives that command being ended", async () => {
  const outer = await connectedAgent(SHELL_ON);
  const inner = computer();
  const sandbox = await startSandbox({ scopes: { shell: "on", roots: inner.folder } });
  inner.link(sandbox);
  await outer.call("start_job", {
    name: "j",
    command: `HOME=${inner.home} ${PROGRAM.join(" ")} run; echo over; sleep 99`,
    waitFor: "over",
  });
  await outer.call("stop_job", { name: "j" });
  expect((await inner.status()).running).toBe(true);
});

for (const confine of [false, true]) {
  test.skipIf(lacks("python3", "bwrap"))(
    `jobs take input, on pipes and on a terminal (confined: ${confine})`,
    async () => {
      const agent = await connectedAgent(SHELL_ON);
      put(join(agent.home, "private"), "x");
      if (confine) expect((await agent.cli("limit", "--confine")).code).toBe(0);
      await agent.call("start_job", { name: "py", command: "python3 -q", terminal: true, waitFor: ">>>" });
      await agent.call("write_job", { name: "py", text: "\u0003", waitFor: "KeyboardInterrupt" });
      const text = "import os; open('/dev/tty'); print('é', os.path.exists('../private'), 6*7)\n";
      expect((await agent.call("write_job", { name: "py", text, waitFor: "42" })).text).toContain(
        `é ${confine ? "False" : "True"} 42`,
      );
      expect((await agent.call("run_command", { command: "ls -l /proc/self/fd/" })).text).not.toMatch(/ptmx|pts/);
      await agent.call("write_job", { name: "py", text: "exit(3)\n" });
      expect((await agent.call("read_job", { name: "py", waitMs: 30_000 })).text).toContain("Exit code 3");

      await agent.call("start_job", { name: "sort", command: "echo up; sort", waitFor: "up" });
      await agent.call("write_job", { name: "sort", text: "b\na\n\u0004" });
      expect((await agent.call("read_job", { name: "sort", waitMs: 30_000, fromStart: true })).text).toMatch(
        /Exit code 0[^]*up\na\nb$/,
      );
    },
  );
}
