import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { computer, connectedAgent } from "../support/agent.js";
import { pairedHub } from "../support/hub-cli.js";
import { put } from "../support/machine.js";

const TOKEN = "bridge-s3cret";
const LARGE = randomBytes(3_000_000);

/** A bridge as plain as a stock sandbox's. `pass` may watch, hold up or alter each call. */
async function bridge(pass) {
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return void response.writeHead(401).end();
    try {
      response.end(JSON.stringify(await pass(JSON.parse(Buffer.concat(await request.toArray()).toString()))));
    } catch {
      response.destroy();
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const box = computer({ env: { INTENTIC_BRIDGE_TOKEN: TOKEN } });
  const url = `http://127.0.0.1:${server.address().port}/mcp/hosts/laptop`;
  const begin = (from, to, options?) => box.start(["cp", "--url", url, from, to], options);
  return { box, url, begin, cp: (from, to, options?) => begin(from, to, options).done };
}

async function ends(scopes = { write: "on" }) {
  const host = await connectedAgent({ scopes });
  const hooks = { before: async (_request, _args) => {} };
  const sides = await bridge(async (message) => {
    const args = message.params.arguments;
    await hooks.before(JSON.parse(args.request ?? "{}"), args);
    return host.sandbox.client.mcp(message);
  });
  return { host, hooks, ...sides };
}

function tree(top) {
  put(join(top, "a.txt"), "first");
  put(join(top, "bin", "run é\n.sh"), "#!/bin/sh\n", { mode: 0o750 });
  put(join(top, "empty"), "");
  put(join(top, "shut", "key"), "k", { mode: 0o400 });
  put(join(top, "z.bin"), LARGE);
  fs.mkdirSync(join(top, "hollow"), 0o700);
  fs.symlinkSync("../a.txt", join(top, "bin", "link"));
  fs.chmodSync(join(top, "shut"), 0o555);
  return top;
}

const state = (top) =>
  execFileSync("sh", ["-c", "{ find . -printf '%p %y %m %l\\n'; find . -type f -exec sha256sum {} +; } | sort"], {
    cwd: top,
  }).toString();
const names = (top) => fs.readdirSync(top).sort();
const isLate = ({ parts }) => parts?.some(({ offset }) => offset > 1_500_000);

test("a folder goes both ways with its modes and links, a repeat skips it, and one undo takes it back", async () => {
  const { host, box, cp } = await ends();
  const [source, there] = [tree(join(box.folder, "src")), join(host.folder, "up")];
  put(join(there, "a.txt"), "the owner's");
  put(join(there, "z.bin"), randomBytes(400_000));
  const before = state(there);
  expect(await cp("src", "computer:up")).toMatchObject({ code: 0, stderr: "" });
  expect(state(there)).toBe(state(source));
  expect((await cp("src", "computer:up")).stdout).toMatch(/Copied 0 files.*Skipped 5 files/);

  await host.grant({});
  expect(await cp("computer:up", "deep/er/")).toMatchObject({ code: 0, stderr: "" });
  expect(state(join(box.folder, "deep/er/up"))).toBe(state(source));
  expect((await cp("computer:up", "deep/er/")).stdout).toMatch(/Copied 0 files.*Skipped 5 files/);
  expect(await cp("src", "computer:other")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Create and change files"),
  });

  expect(JSON.parse((await host.cli("changes", "--json")).stdout)).toHaveLength(1);
  expect((await host.cli("diff")).stdout).toContain("+first");
  expect(await host.cli("undo")).toMatchObject({ code: 0 });
  expect(state(there)).toBe(before);
});

test("through the hub, one file goes into a folder or to a new name", async () => {
  const { owner, laptop, hub } = await pairedHub();
  const box = computer({ env: { INTENTIC_BRIDGE_TOKEN: hub.bridgeToken } });
  put(join(laptop.home, "z.bin"), LARGE);
  await owner.succeed("hub", "grant", "laptop", "--allow", "write");
  expect(await box.cli("cp", "--url", hub.mcpUrl, "computer:~/z.bin", ".")).toMatchObject({ code: 0, stderr: "" });
  expect(await box.cli("cp", "--url", hub.mcpUrl, "z.bin", "computer:~/new/y.bin")).toMatchObject({ code: 0 });
  expect(fs.readFileSync(join(laptop.home, "new/y.bin")).equals(LARGE)).toBe(true);
  await laptop.succeed("undo");
  expect(fs.existsSync(join(laptop.home, "new"))).toBe(false);
});

test("many files cost few audit lines, which name each of them, and the owner is asked once", async () => {
  const { host, box, cp } = await ends();
  for (let index = 0; index < 1200; index++) put(join(box.folder, "many", `f${index}`), "x".repeat(2000));
  await host.cli("limit", "--ask", "write");
  const copying = cp("many", "computer:many");
  const waiting = async () => JSON.parse((await host.cli("approvals", "--json")).stdout);
  await expect.poll(waiting).toHaveLength(1);
  expect(names(host.folder)).toEqual([]);
  await host.cli("approve", (await waiting())[0].id);
  expect(await copying).toMatchObject({ code: 0 });
  expect(await cp("computer:many", "back")).toMatchObject({ code: 0 });
  for (const name of ["cp_upload", "cp_download"]) {
    const lines = host.audit().filter(({ tool }) => tool === name);
    expect(lines.length).toBeLessThan(12);
    expect(new Set(lines.flatMap(({ paths = [] }) => paths)).size).toBe(1201);
  }
});

test("what the gate refuses is listed, hidden files are only counted, and the rest is copied", async () => {
  const { host, box, cp } = await ends();
  for (const name of ["ok", ".env", ".git/config", "bare/HEAD", "bare/objects/x", "bare/refs/x", "out/x"])
    put(join(box.folder, "src", name), "new");
  put(join(host.folder, "up", ".env"), "secret");
  fs.mkdirSync(join(host.folder, "elsewhere"));
  fs.symlinkSync("../elsewhere", join(host.folder, "up", "out"));
  fs.symlinkSync(".env", join(host.folder, "up", "alias"));
  await host.cli("limit", "--hide", ".env");
  const sent = await cp("src", "computer:up");
  expect(sent.code).toBe(1);
  expect(sent.stderr.match(/(?<=Not copied: )[^:]+/g).sort()).toEqual([
    ".env",
    ".git",
    "bare/HEAD",
    "bare/objects",
    "bare/refs",
    "out",
  ]);
  expect([names(join(host.folder, "up/bare")), names(join(host.folder, "elsewhere"))]).toEqual([[], []]);
  expect(fs.readFileSync(join(host.folder, "up/.env"), "utf8")).toBe("secret");

  const got = await cp("computer:up", "back");
  expect(got).toMatchObject({ code: 1, stderr: expect.stringContaining("2 entries that the owner hides") });
  expect(got.stderr + got.stdout).not.toContain(".env");
  expect(names(join(box.folder, "back"))).toEqual(["bare", "ok"]);
  const request = JSON.stringify({
    step: "sums",
    files: [".env", "../up/ok", "alias"].map((name) => ({ name, size: 6 })),
  });
  expect((await host.call("cp_download", { path: "up", request })).text).toBe('{"sums":[null,null,null]}');
});

test.each([
  ["SIGINT", "up"],
  ["SIGKILL", "up"],
  ["SIGINT", "down"],
  ["SIGKILL", "down"],
])("after %s on the way %s there is no half file, and a repeat copies only the rest", async (signal, way) => {
  const { host, box, hooks, begin, cp } = await ends();
  const [near, far] = way === "up" ? [box, host] : [host, box];
  const [source, copy] = [tree(join(near.folder, "src")), join(far.folder, "dst")];
  const [from, to] = way === "up" ? ["src", "computer:dst"] : ["computer:src", "dst"];
  hooks.before = (request) => (isLate(request) ? new Promise(() => {}) : undefined);
  const { child, done } = begin(from, to);
  const drafts = () => names(copy).filter((name) => name.startsWith("."));
  await expect.poll(() => fs.existsSync(join(copy, "shut/key")) && drafts().length).toBe(1);
  child.kill(signal);
  await done;
  expect(names(copy)).not.toContain("z.bin");
  if (signal === "SIGINT") expect(drafts()).toEqual([]);
  hooks.before = async () => {};
  expect((await cp(from, to)).stdout).toMatch(/Copied 1 file .*Skipped 4 files/);
  if (signal === "SIGKILL" && way === "down") fs.chmodSync(join(copy, "shut"), 0o555);
  expect(state(copy)).toBe(state(source));
});

test.each([
  [["pause"], /paused/],
  [["limit", "--hide", "z.bin"], /hid/],
])("%j stops an upload, and clears what it had staged", async (command, why) => {
  const { host, box, hooks, cp } = await ends();
  put(join(box.folder, "src/z.bin"), LARGE);
  let stopping;
  hooks.before = async (request) => {
    if (isLate(request)) await (stopping ??= host.cli(...command));
  };
  expect(await cp("src", "computer:dst")).toMatchObject({ code: 1, stderr: expect.stringMatching(why) });
  expect(names(join(host.folder, "dst"))).toEqual([]);
  expect(host.audit().filter(({ outcome }) => outcome === "ended")).not.toEqual([]);
});

test("a piece that is damaged on the way replaces nothing", async () => {
  const { host, box, hooks, cp } = await ends();
  put(join(box.folder, "z.bin"), LARGE);
  put(join(host.folder, "z.bin"), "old");
  hooks.before = async (request, args) => {
    if (isLate(request)) args.data = `AAAA${args.data.slice(4)}`;
  };
  expect(await cp("z.bin", "computer:")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("checksum"),
    stdout: expect.stringMatching(/ 1 refused or failed[^]*0 files \(0 B\)/),
  });
  expect([names(host.folder), fs.readFileSync(join(host.folder, "z.bin"), "utf8")]).toEqual([["z.bin"], "old"]);
  expect((await host.cli("changes", "--json")).stdout.trim()).toBe("[]");
});

test("an upload can't go on without its first call, or beyond what that announced", async () => {
  const host = await connectedAgent({ scopes: { write: "on" } });
  const entries = [{ kind: "file", name: "", mode: 0o644, size: 2 }];
  const plan = (id, path) => host.call("cp_upload", { path, id, request: JSON.stringify({ step: "plan", entries }) });
  const { id } = JSON.parse((await host.call("cp_upload", { path: "a", entries: 1, bytes: 1 })).text);
  expect((await plan("other", "a")).text).toContain("not under way");
  expect((await plan(id, "b")).text).toContain("not under way");
  expect((await plan(id, "a")).text).toContain("more than the upload announced");
});

test("names and links from the far end stay inside DST", async () => {
  const file = (name) => ({ kind: "file", name, mode: 0o644, size: 0, stamp: "" });
  const link = (name, target) => ({ kind: "link", name, target });
  const entries = [
    { kind: "folder", name: "", mode: 0o755 },
    link("self", "."),
    link("up", ".."),
    link("via", "self/.."),
    link("root", "/tmp"),
    link("self/deep", ".."),
    ...["../escaped", "/absolute", "up/escaped", "mine/escaped", "ok"].map(file),
  ];
  const hash = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
  const { box, cp } = await bridge(({ params }) => {
    const { parts = [] } = JSON.parse(params.arguments.request);
    const all = { path: "/x", kind: "folder", entries, problems: [], withheld: 0, sums: [] };
    const text = JSON.stringify({ ...all, parts: parts.map((part) => ({ ...part, hash })) });
    return { result: { content: [{ type: "text", text }] } };
  });
  fs.mkdirSync(join(box.folder, "dst"));
  fs.symlinkSync("..", join(box.folder, "dst/mine"));
  expect(await cp("computer:/x", "dst")).toMatchObject({ code: 1 });
  expect([names(box.folder), names(join(box.folder, "dst"))]).toEqual([["dst"], ["mine", "ok", "self"]]);
});

test("errors name their cause, and never the token", async () => {
  let text = 'There is no tool "cp_download". The tools are: describe.';
  const { cp } = await bridge(() => ({ result: { isError: true, content: [{ type: "text", text }] } }));
  const withToken = (token) => cp("computer:a", "a", { env: { INTENTIC_BRIDGE_TOKEN: token } });
  expect((await cp("computer:a", "a")).stderr).toContain("install a newer intentic-host");
  text = `Bad ${TOKEN}`;
  expect((await withToken(` ${TOKEN}\r\n`)).stderr).toBe("error: Bad [token]\n");
  expect((await withToken("wrong")).stderr).toContain("refused the token");
  expect((await withToken("")).stderr).toContain("Set INTENTIC_BRIDGE_TOKEN");
  expect((await cp("a", "b")).stderr).toContain("computer:PATH");
  expect((await cp("gone", "computer:a")).stderr).toContain("does not exist");
});
