import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { computer } from "../support/agent.js";
import { put } from "../support/machine.js";
import { hubAndAgent } from "../support/surface.js";

test("a client's token is made, copies a file, is listed and is revoked alone", async () => {
  const { succeed, cli, url, folder, post, tokens, mcp } = await hubAndAgent();
  const token = await succeed("hub", "client", "add", " Cursor  at work", "--computer", "Laptop,");
  expect(token).toMatch(/^client_\S+$/);
  expect((await cli("hub", "client", "add", "cursor at work", "--computer=laptop")).stderr).toContain("already");
  put(join(folder, "a.txt"), "copied");
  const box = computer({ env: { INTENTIC_BRIDGE_TOKEN: token } });
  const copy = join(box.folder, "b.txt");
  const copied = await box.cli("cp", "--url", `${url}/mcp/hosts/laptop`, `computer:${join(folder, "a.txt")}`, copy);
  expect([copied.stderr, readFileSync(copy, "utf8")]).toEqual(["", "copied"]);
  const { clients } = JSON.parse(await succeed("hub", "client", "list", "--json"));
  expect(clients).toMatchObject([{ name: "bridge" }, { name: "Cursor at work", computers: ["laptop"] }]);
  await succeed("hub", "client", "revoke", "CURSOR AT WORK");
  expect((await post("/mcp/hosts/laptop", token, {})).status).toBe(401);
  expect(await mcp("ping")).toEqual({});
  const link = new URL(await succeed("hub", "token", "link")).hash.slice(1);
  expect((await post("/owner/session", "", { link })).status).toBe(200);
  expect((await post("/owner", tokens.owner, { action: "list" })).status).toBe(200);
});
