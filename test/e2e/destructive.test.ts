import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectedAgent } from "../support/agent.js";
import { put } from "../support/machine.js";

const LABEL = '"Run destructive commands"';

test("no destructive command reaches a real shell, whole or in pieces, until the owner allows it", async () => {
  const agent = await connectedAgent({ scopes: { shell: "on", destructive: "off" } });
  const kept = join(agent.folder, "kept");
  put(kept, "work");
  const said = async (tool, args) => (await agent.call(tool, args)).text;
  const remove = () => said("run_command", { command: "ls kept | xargs rm -f" });
  expect(await remove()).toContain(LABEL);
  for (const terminal of [false, true]) {
    const type = (text, waitFor) => said("write_job", { name: "j", text, waitFor, waitMs: waitFor ? 20_000 : 1 });
    await said("start_job", { name: "j", command: "bash --norc", terminal, waitMs: 1 });
    await type("rm -");
    expect(await type("f kept\n")).toContain(LABEL);
    expect(await type("f\necho $((6 * 7))th\n", "42th")).toContain("42th");
    await said("stop_job", { name: "j" });
  }
  const link = async () => JSON.parse((await agent.cli("status", "--json")).stdout).links[0];
  expect(await link()).toMatchObject({ switches: { destructive: "off" }, unenforced: [] });

  await agent.cli("limit", "--ask", "grant");
  await agent.grant({ shell: "on", destructive: "on" });
  expect(await remove()).toContain(LABEL);
  await agent.cli("run", "--stop");
  await agent.agent.done;
  expect((await agent.cli("status")).stdout).toContain("off  Run destructive commands (destructive)");
  await agent.run();
  expect(await remove()).toContain(LABEL);
  expect(existsSync(kept)).toBe(true);
});

test("a limit sets the guard on a link that has no such switch", async () => {
  const agent = await connectedAgent({ scopes: { shell: "on" } });
  const gone = join(agent.folder, "gone");
  put(gone, "work");
  const remove = async () => (await agent.call("run_command", { command: "rm gone" })).text;
  await agent.cli("limit", "--deny", "destructive");
  expect(await remove()).toContain(`A limit on this computer denies ${LABEL}`);
  await agent.cli("limit", "--lift", "deny=destructive");
  await remove();
  expect(existsSync(gone)).toBe(false);
});
