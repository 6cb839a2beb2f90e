import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startHub } from "../../adapters/hub/server/hub.js";
import { computer, startSandbox } from "../support/agent.js";
import { put, scratch } from "../support/machine.js";
import { installReleaseState } from "../support/release.js";

// What users stored with a release must open in every later one.
// Add a new format's files beside these; never change them.

const sha256 = (text) => createHash("sha256").update(text).digest("hex");

test("the agent's state in format 1 opens whole", async () => {
  const { cli, status, stateDir, folder } = computer();
  const store = (name, value) => put(join(stateDir, name), typeof value === "string" ? value : JSON.stringify(value));
  const link = "https://a.test";
  const [edited, trashed] = [`${Date.now().toString(36).padStart(9, "0")}abc`, "0my2rymjqp97"];
  store("config.json", {
    links: [
      {
        sandboxUrl: link,
        id: "laptop",
        token: "t",
        scopes: { shell: "on", write: "on", roots: "/srv" },
        revokedAt: "2026-12-25T09:00:00.000Z",
      },
    ],
  });
  store("limits.json", {
    version: 1,
    all: { deny: ["shell"], folders: ["/srv/app"], hide: [".env*"], confine: true },
    links: { [link]: { pause: { until: "2999-01-01T00:00:00.000Z" } } },
  });
  store(
    "audit.jsonl",
    `{"at":"2026-12-25T09:00:00.000Z","tool":"read_file","sandbox":"${link}","door":"mcp","call":"a-1","args":{"path":"a"},"paths":["/srv/a"],"durationMs":1,"ok":true,"outcome":"ok","detail":"a"}\n`,
  );
  const file = put(join(folder, "a.txt"), "new");
  store(`changes/${edited}.json`, {
    version: 1,
    id: edited,
    at: new Date().toISOString(),
    link,
    kind: "overwrite",
    path: file,
    before: `sha256:${sha256("old")}`,
    after: `sha256:${sha256("new")}`,
  });
  store(`changes/${edited}.before`, "old");
  store(`trash/${trashed}.json`, {
    version: 1,
    id: trashed,
    at: "2026-12-25T09:15:07.051Z",
    link,
    kind: "trash",
    path: join(folder, "b.txt"),
  });
  store(`trash/${trashed}/b.txt`, "kept");

  expect((await status()).links).toMatchObject([
    {
      id: "laptop",
      state: "revoked",
      switches: { shell: "off", write: "on" },
      folders: ["/srv/app"],
      paused: true,
      limits: { hide: [".env*"], confine: true },
    },
  ]);
  expect((await cli("audit")).stdout).toContain("read_file path=a → /srv/a");
  for (const id of [edited, trashed]) expect((await cli("undo", id)).stderr).toBe("");
  expect([file, join(folder, "b.txt")].map((path) => readFileSync(path, "utf8"))).toEqual(["old", "kept"]);
});

test("a hub's state in format 1 opens whole", async () => {
  const stateDir = scratch();
  const tools = [{ name: "describe", inputSchema: { type: "object" } }];
  put(
    join(stateDir, "hub.json"),
    JSON.stringify({
      version: 1,
      tokenHashes: { owner: sha256("owner_a"), bridge: sha256("bridge_b") },
      computers: [
        {
          id: "laptop",
          tokenHash: sha256("computer_c"),
          switches: {
            shell: "on",
            write: "off",
            screen: "off",
            control: "off",
            sandboxes: "off",
            sandboxRemove: "off",
          },
          roots: "~/code",
          facts: { os: "Debian 12", arch: "x64", shell: "/bin/bash", home: "/home/ann", roots: ["/home/ann/code"] },
          agentVersion: "0.1.0",
          lastSeen: "2026-12-25T09:15:11.744Z",
          toolList: { tools },
        },
      ],
    }),
  );
  const hub = await startHub({ stateDir });
  onTestFinished(() => hub.close());
  const headers = { authorization: "Bearer bridge_b", "content-type": "application/json" };
  const answer = await fetch(hub.mcpUrl("laptop"), {
    method: "POST",
    headers,
    body: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}',
  });
  expect((await answer.json()).result.tools).toEqual(tools);
  expect((await computer().cli("hub", "list", "--state", stateDir)).stdout).toMatch(
    /Debian 12[^]*on +shell[^]*~\/code/,
  );
});

test("the link, limits and audit log that the release wrote open whole", async () => {
  const { cli, status, home, folder, audit } = computer();
  const { sandboxUrl } = installReleaseState(home);
  expect((await status()).links).toMatchObject([
    {
      sandboxUrl,
      id: "laptop",
      switches: { shell: "on", write: "on", control: "off" },
      folders: [folder],
      paused: true,
      limits: { deny: ["control"], folders: [folder], hide: [".env*"], confine: true },
    },
  ]);
  const shown = (await cli("audit", "--json")).stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(shown).toMatchObject(audit().filter(({ phase }) => phase !== "start"));
});

test("each kind of change that the release recorded can be undone", async () => {
  const { cli, home, folder } = computer();
  installReleaseState(home);
  const changes = JSON.parse((await cli("changes", "--json")).stdout);
  expect(changes.map(({ kind, undoneAt }) => (undoneAt ? `undone ${kind}` : kind)).toReversed()).toEqual([
    "create",
    "overwrite",
    "edit",
    "append",
    "move",
    "trash",
    "undone trash",
    "undone overwrite",
  ]);
  for (const { id } of changes.filter(({ undoneAt }) => !undoneAt)) expect((await cli("undo", id)).stderr).toBe("");
  const files = readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]);
  expect(Object.fromEntries(files)).toEqual({
    "back.txt": "back",
    "config.txt": "port=1",
    "junk.txt": "junk",
    "log.txt": "one",
    "notes.txt": "first",
    "old.txt": "moved",
  });
});

test("an agent starts on the release's state, with its token, and finds nothing damaged or unfinished", async () => {
  const { start, status, home, read, audit } = computer();
  const sandbox = await startSandbox();
  installReleaseState(home, { sandboxUrl: sandbox.url });
  sandbox.token = JSON.parse(read("config.json")).links[0].token;
  const flowLines = () => audit().filter(({ tool }) => tool === "swap_sandbox");
  const before = flowLines();
  start(["run", "--foreground"]);
  await sandbox.online();
  expect(await status()).toMatchObject({ warnings: [], links: [{ state: "online", paused: true }] });
  expect(read("host.log")).not.toMatch(/damaged|skipped|passed over/);
  expect(flowLines()).toEqual(before);
});

test("the hub's state that the release wrote opens whole", async () => {
  const { cli, home, folder } = computer();
  const { hubTokens } = installReleaseState(home);
  const hub = await startHub({ stateDir: join(home, ".intentic", "hub") });
  onTestFinished(() => hub.close());
  const answer = await fetch(hub.mcpUrl("laptop"), {
    method: "POST",
    headers: { authorization: `Bearer ${hubTokens.bridge}`, "content-type": "application/json" },
    body: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}',
  });
  expect((await answer.json()).result.tools.map(({ name }) => name)).toContain("run_command");
  expect(JSON.parse((await cli("hub", "list", "--json")).stdout).computers).toMatchObject([
    { id: "laptop", state: "offline", switches: { shell: "on", screen: "off" }, folders: [folder], facts: { home } },
  ]);
});
