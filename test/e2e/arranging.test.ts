import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectedAgent } from "../support/agent.js";
import { put } from "../support/machine.js";

test("the owner lists, compares and undoes many moves, a copy and a new folder, one change each", async () => {
  const { call, cli, folder } = await connectedAgent({ scopes: { write: "on" } });
  const names = Array.from({ length: 20 }, (_, index) => `file-${index}.txt`);
  for (const name of names) put(join(folder, name), `${name}\n`);
  const moves = names.map((from, index) => ({ from, to: `${index % 2 ? "odd" : "even"}/${from}` }));
  expect((await call("move_file", { moves })).text).toMatch(/^Moved 20 items into 2 folders\. Change \w+\.$/);
  expect((await cli("diff")).stdout).toContain("rename to odd/file-19.txt");
  await call("copy_file", { from: "odd", to: "again" });
  expect((await cli("diff")).stdout).toContain("+file-19.txt");
  await call("make_dir", { path: "empty" });
  expect((await cli("changes")).stdout).toMatch(/^.*mkdir.*\n.*copy .*\(11 paths\)\n.*moves .*\(20 moves\)\n$/);
  expect((await cli("undo", "--since", "1h")).stdout).toContain("Undid 3 changes");
  expect([readdirSync(folder).sort(), existsSync(join(folder, "odd"))]).toEqual([names.sort(), false]);
});
