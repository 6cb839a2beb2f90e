import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { LIMITS } from "../../adapters/hub/server/limits.js";
import { MAX_FRAME_BYTES } from "../../adapters/protocol/contract.js";
import {
  asOwner,
  dial,
  enroll,
  onlineComputer,
  ownerToken,
  rpc,
  scriptedComputer,
  send,
  testHub,
  textResult,
} from "../support/hub.js";

const ALL_OFF = { shell: "off", write: "off", screen: "off", control: "off", sandboxes: "off", sandboxRemove: "off" };
const CALL = { id: 1, method: "tools/call" };
const never = () => new Promise(() => {});
const listed = async (hub) => (await asOwner(hub, { action: "list" })).json.computers;

test("a pairing works once, and a newer one for the name replaces it", async () => {
  const hub = await testHub();
  const [older, newer] = [hub.pair("laptop"), hub.pair(" Laptop ")];
  expect((await enroll(hub, older)).status).toBe(401);
  expect(await enroll(hub, newer)).toMatchObject({
    status: 200,
    json: { id: "laptop", hostToken: expect.any(String) },
  });
  expect((await enroll(hub, newer)).status).toBe(401);
});

test("a pairing expires", async () => {
  const hub = await testHub({ deadlines: { pairingMs: 1 } });
  const pairing = hub.pair("laptop");
  await sleep(20);
  expect((await enroll(hub, pairing)).status).toBe(401);
});

test.each(["", "my laptop", "../x", "-x", "x".repeat(64)])("%j is not a name", async (name) => {
  const hub = await testHub();
  expect(() => hub.pair(name)).toThrow(/cannot be a computer's name/);
});

test("the number of computers is bounded", async () => {
  const hub = await testHub();
  for (let index = 0; index < LIMITS.computers; index += 1) hub.pair(`pc${index}`);
  expect(() => hub.pair("another")).toThrow(/Revoke one first/);
});

test("a new computer gets a grant with every switch off, then describe, then pings", async () => {
  const hub = await testHub({ deadlines: { heartbeatMs: 10 } });
  const computer = await onlineComputer(hub);
  expect(computer.grants).toEqual([{ ...ALL_OFF, roots: "" }]);
  await expect.poll(() => computer.procedures.slice(0, 4)).toEqual(["setScopes", "describe", "ping", "ping"]);
});

test("a grant is pushed at once, and again on the next connect", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub);
  await hub.grant("laptop", { shell: "on", roots: "~/code" });
  const expected = { ...ALL_OFF, shell: "on", roots: "~/code" };
  expect(computer.grants.at(-1)).toEqual(expected);
  const second = await scriptedComputer(hub, computer.token);
  expect(await computer.closed).toEqual({ code: 1000, reason: "replaced" });
  expect((await rpc(hub, CALL)).json.result).toEqual(textResult("done"));
  expect(second.grants).toEqual([expected]);
});

test("a computer that does not take a new grant is disconnected", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub, {
    setScopes: ({ write }) => write === "on" && Promise.reject(new Error("no")),
  });
  expect((await asOwner(hub, { action: "grant", id: "laptop", switches: { write: "on" } })).json).toMatchObject({
    pushed: false,
    computer: { state: "offline" },
  });
  expect((await computer.closed).code).toBe(1011);
});

test("a computer that stops answering pings goes offline", async () => {
  const hub = await testHub({ deadlines: { heartbeatMs: 10, answerMs: 2000 } });
  const computer = await onlineComputer(hub, { ping: never });
  expect(await computer.closed).toEqual({ code: 1011, reason: "no answer" });
  expect(await listed(hub)).toMatchObject([{ state: "offline", lastSeen: expect.any(String) }]);
});

test("revoking empties the grant, closes the socket and kills the token and any pairing", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub);
  await hub.grant("laptop", { shell: "on" });
  const pairing = hub.pair("laptop");
  await asOwner(hub, { action: "revoke", id: "laptop" });
  expect(computer.grants.at(-1)).toEqual(ALL_OFF);
  expect((await computer.closed).code).toBe(1008);
  expect((await (await scriptedComputer(hub, computer.token)).closed).code).toBe(1008);
  expect((await enroll(hub, pairing)).status).toBe(401);
  expect((await rpc(hub, CALL)).status).toBe(404);
});

test("pairing a name again keeps its grant and retires the old token", async () => {
  const hub = await testHub();
  const old = await onlineComputer(hub);
  await hub.grant("laptop", { shell: "on" });
  const fresh = await onlineComputer(hub);
  expect((await old.closed).code).toBe(1008);
  expect(fresh.grants.at(-1).shell).toBe("on");
  expect((await (await scriptedComputer(hub, old.token)).closed).code).toBe(1008);
});

test("only a computer's token opens the socket, and only the owner's changes a grant", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub);
  for (const token of [hub.bridgeToken, ownerToken(hub), hub.pair("desktop"), ""]) {
    expect((await (await scriptedComputer(hub, token)).closed).code).toBe(1008);
  }
  for (const token of [hub.bridgeToken, computer.token, ""]) {
    expect((await asOwner(hub, { action: "grant", id: "laptop", switches: { shell: "on" } }, token)).status).toBe(401);
    const start = { op: "stop", slug: "web" };
    expect((await asOwner(hub, { action: "fleet", id: "laptop", start }, token)).status).toBe(401);
    expect((await send(`${hub.url}/owner/flow`, { token, body: { id: "laptop", flow: start } })).status).toBe(401);
  }
  expect(computer.grants).toHaveLength(1);
});

test("a hello that is late, or is not a hello, gets 1008", async () => {
  expect((await (await dial(await testHub({ deadlines: { helloMs: 10 } }))).closed).code).toBe(1008);
  const { socket, closed } = await dial(await testHub());
  socket.send("{");
  expect(await closed).toEqual({ code: 1008, reason: "token refused" });
});

test("an anonymous socket may send little, and only a few may wait", async () => {
  const hub = await testHub({ deadlines: { helloMs: 600_000 } });
  const talkative = await dial(hub);
  talkative.socket.send("x".repeat(2 * LIMITS.helloBytes), { fin: false });
  await talkative.closed;
  const waiting = [];
  for (let count = 0; count < LIMITS.anonymousSockets; count += 1) waiting.push(await dial(hub));
  await onlineComputer(hub);
  await waiting[0].closed;
  expect(waiting.filter(({ socket }) => socket.readyState === socket.OPEN)).toHaveLength(LIMITS.anonymousSockets - 1);
});

test("garbage frames are ignored, and a frame over the limit closes the socket", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub);
  for (const garbage of ["", "{", "null", '{"i":1,"t":9}', Buffer.from([255, 0, 255])]) computer.socket.send(garbage);
  expect((await rpc(hub, CALL)).json.result).toEqual(textResult("done"));
  computer.socket.send(Buffer.alloc(MAX_FRAME_BYTES + 1));
  expect((await computer.closed).code).toBe(1009);
});

test("Host and Origin must be the hub's own", async () => {
  const hub = await testHub({ publicUrl: " https://Hub.example.com/ " });
  hub.pair("laptop");
  const status = async (headers) => (await rpc(hub, { id: 1, method: "ping" }, { headers })).status;
  expect(await status({ host: "hub.example.com", origin: "https://hub.example.com" })).toBe(200);
  expect(await status({ host: "localhost:9000", origin: "http://localhost:9000" })).toBe(200);
  expect(await status({ host: "other.example.com" })).toBe(403);
  expect(await status({ host: "localhost.example.com" })).toBe(403);
  for (const origin of ["https://other.example.com", "http://127.0.0.1:1", "null"])
    expect(await status({ origin })).toBe(403);
  await expect(dial(hub, { origin: "https://other.example.com" })).rejects.toThrow("403");
});

test("repeated wrong tokens get 429, and the right one still works", async () => {
  const hub = await testHub();
  hub.pair("laptop");
  const statuses = [];
  for (let count = 0; count <= LIMITS.failuresPerMinute; count += 1)
    statuses.push((await rpc(hub, CALL, { token: "stale" })).status);
  expect(statuses).toEqual([...Array(LIMITS.failuresPerMinute).fill(401), 429]);
  expect((await rpc(hub, CALL)).status).toBe(200);
});

test("a flow that loses its computer, or ends early, has an unknown outcome", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub, {
    async *flow({ op }) {
      yield { kind: "line", text: "x".repeat(LIMITS.flowLineChars + 1) };
      if (op === "logs") return;
      computer.socket.close();
      await never();
    },
  });
  const ask = async (start) => (await asOwner(hub, { action: "fleet", id: "laptop", start })).json.flows.at(-1);
  await ask({ op: "logs", slug: "web" });
  await expect.poll(ask).toMatchObject({
    lines: [expect.stringMatching(/x \[cut\]$/)],
    state: "unknown",
    message: expect.stringContaining("without a result"),
  });
  await ask({ op: "update", slug: "web" });
  await expect.poll(ask).toMatchObject({ state: "unknown", message: expect.stringContaining("may still be running") });
});

test("a relayed flow that loses its computer, or ends early, ends in an error frame", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub, {
    async *flow({ op }) {
      yield { kind: "line", text: "x".repeat(LIMITS.flowLineChars + 1) };
      if (op === "logs") return;
      computer.socket.close();
      await never();
    },
  });
  const frames = async (op) => {
    const { text } = await send(`${hub.url}/owner/flow`, {
      token: ownerToken(hub),
      body: { id: "laptop", flow: { op, slug: "web" } },
    });
    return text
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  };
  expect(await frames("logs")).toEqual([
    { kind: "line", text: expect.stringMatching(/x \[cut\]$/) },
    { kind: "error", message: expect.stringContaining("without a result") },
  ]);
  expect((await frames("update")).at(-1)).toEqual({
    kind: "error",
    message: expect.stringContaining("may still be running"),
  });
});
