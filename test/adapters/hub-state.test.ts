import { mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { askHub } from "../../adapters/hub/server/control.js";
import { startHub } from "../../adapters/hub/server/hub.js";
import { asOwner, FACTS, onlineComputer, ownerToken, rpc, scriptedComputer, testHub, TOOLS } from "../support/hub.js";
import { put, scratch } from "../support/machine.js";

const LAPTOP = "computers/computer-laptop.json";

const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter((name) => statSync(join(folder, name)).isFile())
      .map((name) => [name, readFileSync(join(folder, name), "utf8")]),
  );
const namesIn = async (stateDir) => (await askHub(stateDir, { action: "list" })).computers.map(({ id }) => id);

async function stateWith(...names) {
  const stateDir = scratch();
  const hub = await testHub({ stateDir });
  for (const name of names) await onlineComputer(hub, {}, name);
  await expect.poll(() => readdirSync(join(stateDir, "tools"))).toHaveLength(names.length);
  await hub.close();
  return stateDir;
}

test("tokens, grants and the tool list survive a restart, and no token is on disk or in the log", async () => {
  const stateDir = join(scratch(), "hub");
  const logged = [];
  const first = await testHub({ stateDir, log: (line) => logged.push(line) });
  const { token } = await onlineComputer(first);
  await first.grant("laptop", { write: "on", roots: "~/code" });
  await first.close();

  expect(Object.keys(filesIn(stateDir)).sort()).toEqual([LAPTOP, "hub.json", "tools/computer-laptop.json"]);
  const stored = Object.values(filesIn(stateDir)).join();
  expect(logged).toContain("laptop is online");
  for (const secret of [token, first.bridgeToken, ownerToken(first)])
    expect(stored + logged.join()).not.toContain(secret);

  const second = await testHub({ stateDir });
  expect([second.bridgeToken, second.pageUrl]).toEqual([undefined, undefined]);
  expect((await rpc(second, { id: 1, method: "tools/list" }, { token: first.bridgeToken })).json.result.tools).toEqual(
    TOOLS,
  );
  expect((await asOwner(second, { action: "list" }, ownerToken(first))).json.computers).toMatchObject([
    { id: "laptop", state: "offline", facts: { arch: "x64" } },
  ]);
  const computer = await scriptedComputer(second, token);
  await second.waitOnline("laptop", 30_000);
  expect(computer.grants).toMatchObject([{ write: "on", shell: "off", roots: "~/code" }]);
});

test.skipIf(process.platform === "win32")("only the user can open the state and the control socket", async () => {
  const stateDir = join(scratch(), "hub");
  await testHub({ stateDir });
  expect(["", "hub.json", "hub.sock"].map((name) => statSync(join(stateDir, name)).mode & 0o777)).toEqual([
    0o700, 0o600, 0o600,
  ]);
});

test.each([
  ["{", /not valid JSON/],
  ['{"version":1,"tokenHashes":{},"computers":[{"id":"a"}]}', /"computers\.0\.switches" is missing or wrong/],
  ['{"version":3}', /format 3, written by a newer/],
])("the state %s is named as the cause, and left as it is", async (content, cause) => {
  const stateDir = scratch();
  const file = put(join(stateDir, "hub.json"), content);
  await expect(startHub({ stateDir })).rejects.toThrow(cause);
  expect(readFileSync(file, "utf8")).toBe(content);
});

test("a state file saved with a BOM and CRLF is read", async () => {
  const stateDir = scratch();
  const first = await testHub({ stateDir });
  first.pair("laptop");
  await first.close();
  for (const [name, text] of Object.entries(filesIn(stateDir)))
    put(join(stateDir, name), `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  await testHub({ stateDir });
  expect((await askHub(stateDir, { action: "list" })).computers).toMatchObject([{ id: "laptop" }]);
});

test("a grant that cannot be saved is not pushed", async () => {
  const stateDir = scratch();
  const hub = await testHub({ stateDir });
  const computer = await onlineComputer(hub);
  mkdirSync(join(stateDir, `${LAPTOP}.tmp`));
  await expect(hub.grant("laptop", { shell: "on" })).rejects.toThrow(/Nothing was changed/);
  expect(computer.grants).toHaveLength(1);
  expect((await askHub(stateDir, { action: "list" })).computers).toMatchObject([
    { state: "online", switches: { shell: "off" } },
  ]);
});

test("what a computer reports and confirms is shown even when it cannot be saved", async () => {
  const stateDir = scratch();
  const logged = [];
  const hub = await testHub({ stateDir, log: (line) => logged.push(line) });
  const listed = async () => (await asOwner(hub, { action: "list" })).json.computers[0];
  const { token, socket } = await onlineComputer(hub);
  socket.close();
  await expect.poll(listed).toMatchObject({ state: "offline" });
  await hub.grant("laptop", { shell: "on" });
  mkdirSync(join(stateDir, `${LAPTOP}.tmp`));
  await scriptedComputer(hub, token, { facts: { ...FACTS, roots: ["/home/ada"] } });
  await hub.waitOnline("laptop", 30_000);
  expect(await listed()).toMatchObject({ pending: [], facts: { roots: ["/home/ada"] } });
  expect(logged.join()).toContain("kept only in memory");
});

test("a change writes only that computer's file, and computers keep their order", async () => {
  const stateDir = await stateWith("zed", "laptop", "aux");
  const hub = await testHub({ stateDir });
  const stamps = () => Object.keys(filesIn(stateDir)).map((name) => `${statSync(join(stateDir, name)).ino} ${name}`);
  const before = stamps();
  await hub.grant("laptop", { shell: "on" });
  expect(stamps().filter((stamp) => !before.includes(stamp))).toEqual([expect.stringContaining(LAPTOP)]);
  expect(await namesIn(stateDir)).toEqual(["zed", "laptop", "aux"]);
  await askHub(stateDir, { action: "revoke", id: "laptop" });
  expect(Object.keys(filesIn(stateDir)).join()).not.toContain("laptop");
});

test("a damaged computer is named, and a damaged tool list is only forgotten", async () => {
  const stateDir = await stateWith("laptop");
  const good = readFileSync(join(stateDir, LAPTOP));
  put(join(stateDir, LAPTOP), "{");
  await expect(startHub({ stateDir })).rejects.toThrow(
    /computer-laptop.json: it is not valid JSON.*pair "laptop" again/,
  );
  put(join(stateDir, LAPTOP), good);
  put(join(stateDir, "tools/computer-laptop.json"), "{");
  await testHub({ stateDir });
  expect(await namesIn(stateDir)).toEqual(["laptop"]);
});

test("without hub.json, no computer is paired, and their files are set aside", async () => {
  const stateDir = await stateWith("laptop");
  rmSync(join(stateDir, "hub.json"));
  await testHub({ stateDir });
  expect(await namesIn(stateDir)).toEqual([]);
  expect(Object.keys(filesIn(stateDir)).join()).toMatch(/computers\.before-\d+\/computer-laptop/);
});

test("the release's state is left whole by a migration that fails, and keeps every field in one that succeeds", async () => {
  const released = readFileSync("test/fixtures/release-a2ab18e/home/.intentic/hub/hub.json", "utf8");
  const stateDir = scratch();
  const file = put(join(stateDir, "hub.json"), released);
  mkdirSync(`${file}.tmp`);
  await expect(startHub({ stateDir })).rejects.toThrow(/could not be saved/);
  expect(readFileSync(file, "utf8")).toBe(released);
  rmSync(`${file}.tmp`, { recursive: true });

  await (await testHub({ stateDir })).close();
  const { tokenHashes, computers } = JSON.parse(released);
  const { toolList, ...laptop } = computers[0];
  const files = filesIn(stateDir);
  expect(JSON.parse(files["hub.json"])).toMatchObject({ version: 2, tokenHashes });
  expect(JSON.parse(files[LAPTOP])).toMatchObject(laptop);
  expect(JSON.parse(files["tools/computer-laptop.json"])).toEqual(toolList);
  await testHub({ stateDir });
  expect(await namesIn(stateDir)).toEqual(["laptop"]);
});

test("a second hub is kept out of a state folder, and leaves the first reachable", async () => {
  const stateDir = scratch();
  await testHub({ stateDir });
  await expect(startHub({ stateDir })).rejects.toThrow(/already running/);
  expect((await askHub(stateDir, { action: "list" })).computers).toEqual([]);
});

test("a first start that finds its port taken does not use up the tokens", async () => {
  const stateDir = scratch();
  const port = Number(new URL((await testHub()).url).port);
  await expect(startHub({ stateDir, port })).rejects.toThrow(/port is in use/);
  expect((await testHub({ stateDir })).bridgeToken).toMatch(/^bridge_/);
});

test.each([
  ["https://hub.example.com/team/", "--url https://hub.example.com/team --pair TOKEN"],
  ["http://hub.example.com:8765", "--url http://hub.example.com:8765 --pair TOKEN --allow-http"],
  ["http://[::1]:8765", '--url "http://[::1]:8765" --pair TOKEN'],
])("the setup command for %s", async (publicUrl, flags) => {
  const { command } = (await asOwner(await testHub({ publicUrl }), { action: "pair", id: "laptop" })).json;
  expect(command.replace(/pair_[\w-]+/, "TOKEN")).toBe(`intentic-host setup ${flags}`);
});

test.each([
  "hub.example.com",
  "ftp://hub.example.com",
  "https://me:pw@hub.example.com",
  "https://hub.example.com/?a",
  "https://hub.example.com/a;b",
  "",
])("%j is not a public URL", async (publicUrl) => {
  await expect(startHub({ publicUrl })).rejects.toThrow(/plain http or https address/);
});
