import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { LIMITS } from "../../adapters/hub/server/limits.js";
import { asOwner, onlineComputer, ownerToken, rpc, send, testHub, textResult, TOOLS } from "../support/hub.js";

const call = (id, name = "run_command") => ({ id, method: "tools/call", params: { name } });
const cancel = (requestId) => ({ method: "notifications/cancelled", params: { requestId } });
const inSession = (session) => ({ headers: { "mcp-session-id": session } });

/** A computer whose calls run until the test finishes them. */
async function busyComputer(hub) {
  const running = {};
  const computer = await onlineComputer(hub, {
    call: ({ name }, signal) =>
      new Promise((resolve) => (running[name] = { signal, finish: () => resolve(textResult(name)) })),
  });
  const started = (...names) => expect.poll(() => Object.keys(running).sort()).toEqual(names);
  return { ...computer, running, started };
}

test("a request is answered, and a notification is passed on with 202", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub);
  expect((await rpc(hub, call(0))).json).toEqual({ jsonrpc: "2.0", id: 0, result: textResult("done") });
  expect(await rpc(hub, { method: "notifications/initialized" })).toMatchObject({ status: 202, text: "" });
  await expect.poll(() => computer.messages).toContainEqual({ jsonrpc: "2.0", method: "notifications/initialized" });
});

test("the bridge gives the status codes that a sandbox gives", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub);
  const status = async (options, name = "laptop") =>
    (await send(hub.mcpUrl(name), { token: hub.bridgeToken, ...options })).status;
  expect(await status({ method: "GET" })).toBe(405);
  expect(await status({ method: "DELETE" })).toBe(204);
  expect(await status({ body: call(1) }, "desktop")).toBe(404);
  for (const token of [undefined, "wrong", computer.token, ownerToken(hub)]) {
    expect(await status({ token, body: call(1) })).toBe(401);
    expect(await status({ token, body: call(1) }, "desktop")).toBe(401);
  }
});

test.each([
  ["{", -32700],
  ["", -32700],
  ["[]", -32600],
  ["null", -32600],
  ['{"id":1}', -32600],
  ['{"id":{},"method":"ping"}', -32600],
])("the body %j gets 400 with code %i", async (body, code) => {
  const hub = await testHub();
  hub.pair("laptop");
  expect(await rpc(hub, {}, { body })).toMatchObject({ status: 400, json: { error: { code } } });
});

test("a body over the limit gets 413 and never reaches the computer", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub);
  const answer = await rpc(hub, call(1, "x".repeat(LIMITS.bridgeBodyBytes)));
  expect(answer).toMatchObject({
    status: 413,
    json: { error: expect.stringContaining(String(LIMITS.bridgeBodyBytes)) },
  });
  expect(computer.messages.map(({ method }) => method)).not.toContain("tools/call");
});

test("the hub answers for a sleeping computer, from the tool list it fetched by itself", async () => {
  const hub = await testHub();
  const computer = await onlineComputer(hub);
  await rpc(hub, call(1));
  computer.socket.close();
  await expect.poll(async () => (await asOwner(hub, { action: "list" })).json.computers[0].state).toBe("offline");
  expect((await rpc(hub, { id: 1, method: "initialize" })).json.result).toMatchObject({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
  });
  expect((await rpc(hub, { id: 2, method: "tools/list" })).json).toEqual({
    jsonrpc: "2.0",
    id: 2,
    result: { tools: TOOLS },
  });
  expect((await rpc(hub, { id: 3, method: "server/discover" })).json.error.code).toBe(-32601);
  expect((await rpc(hub, call(4))).json).toMatchObject({
    id: 4,
    error: { code: -32000, message: expect.stringMatching(/"laptop" is offline.*last seen/) },
  });
  expect((await rpc(hub, { method: "notifications/initialized" })).status).toBe(202);
});

test("a call that loses its computer says that it may have run", async () => {
  const hub = await testHub();
  const computer = await busyComputer(hub);
  const answer = rpc(hub, call(1, "a"));
  await computer.started("a");
  computer.socket.terminate();
  expect((await answer).json.error).toEqual({ code: -32000, message: expect.stringContaining("may have run") });
});

test("a cancellation stops only its own session's call", async () => {
  const hub = await testHub();
  hub.pair("laptop");
  const session = async () => inSession((await rpc(hub, { id: 0, method: "initialize" })).headers["mcp-session-id"]);
  const [first, second] = [await session(), await session()];
  const computer = await busyComputer(hub);
  const answers = [rpc(hub, call(1, "a"), first), rpc(hub, call(1, "b"), second)];
  await computer.started("a", "b");
  await rpc(hub, cancel(1), first);
  expect((await answers[0]).json.error.message).toContain("cancelled");
  await expect.poll(() => computer.running.a.signal.aborted).toBe(true);
  expect(computer.running.b.signal.aborted).toBe(false);
  computer.running.b.finish();
  expect((await answers[1]).json.result).toEqual(textResult("b"));
});

test("a cancellation that fits two calls stops neither", async () => {
  const hub = await testHub();
  const computer = await busyComputer(hub);
  const answers = [rpc(hub, call(1, "a")), rpc(hub, call(1, "b"))];
  await computer.started("a", "b");
  await rpc(hub, cancel(1));
  computer.running.b.finish();
  computer.running.a.finish();
  expect((await Promise.all(answers)).map(({ json }) => json.result)).toEqual([textResult("a"), textResult("b")]);
});

test("a client that hangs up cancels its call", async () => {
  const hub = await testHub();
  const computer = await busyComputer(hub);
  const hangUp = new AbortController();
  const answer = rpc(hub, call(1, "a"), { signal: hangUp.signal }).catch(() => {});
  await computer.started("a");
  hangUp.abort();
  await answer;
  await expect.poll(() => computer.running.a.signal.aborted).toBe(true);
});

test("a call past the deadline is stopped on the computer too", async () => {
  const hub = await testHub({ deadlines: { callMs: 300 } });
  const computer = await busyComputer(hub);
  expect((await rpc(hub, call(1, "a"))).json.error.message).toContain("took over 0.3 s");
  await expect.poll(() => computer.running.a?.signal.aborted).toBe(true);
});

test("a slow call keeps its response busy, and the answer is still JSON", async () => {
  const hub = await testHub({ deadlines: { keepAliveMs: 20 } });
  const computer = await busyComputer(hub);
  const outgoing = request(hub.mcpUrl("laptop"), {
    method: "POST",
    headers: { authorization: `Bearer ${hub.bridgeToken}` },
  }).end(JSON.stringify(call(1, "a")));
  const [response] = await once(outgoing, "response");
  await computer.started("a");
  computer.running.a.finish();
  const text = Buffer.concat(await response.toArray()).toString();
  expect(text[0]).toBe("\n");
  expect(JSON.parse(text).result).toEqual(textResult("a"));
});

test("a progress token gets events only from a client that accepts them", async () => {
  const hub = await testHub();
  await onlineComputer(hub);
  const withToken = { ...call(1), params: { name: "run_command", _meta: { progressToken: 0 } } };
  const both = { headers: { accept: "application/json, text/event-stream" } };
  const answer = { jsonrpc: "2.0", id: 1, result: textResult("done") };
  const streamed = await rpc(hub, withToken, both);
  expect(streamed.headers["content-type"]).toBe("text/event-stream");
  expect(JSON.parse(/data: (.*)\n\n$/.exec(streamed.text)[1])).toEqual(answer);
  expect((await rpc(hub, call(1), both)).json).toEqual(answer);
  expect((await rpc(hub, withToken, { headers: { accept: "*/*" } })).json).toEqual(answer);
});

test.each([
  ["tools/list", "2025-06-18", 200],
  ["tools/list", "2024-11-05", 200],
  ["tools/list", "1999-01-01", 400],
  ["tools/list", "2999-01-01", 400],
  ["notifications/initialized", "nonsense", 400],
  ["initialize", "nonsense", 400],
  ["initialize", "2999-01-01", 200],
  ["server/discover", "2999-01-01", 200],
])("%s with MCP-Protocol-Version %s gets %i", async (method, version, status) => {
  const hub = await testHub();
  const computer = await onlineComputer(hub);
  const id = method.startsWith("notifications") ? undefined : "mine";
  const answer = await rpc(hub, { id, method }, { headers: { "mcp-protocol-version": version } });
  expect(answer.status).toBe(status);
  expect(answer.json.error?.message.includes("2025-06-18")).toBe(status === 400 || undefined);
  expect(computer.messages.some((message) => message.id === "mine")).toBe(status === 200);
});

test("calls beyond the limit are turned down until others finish", async () => {
  const hub = await testHub();
  const { running } = await busyComputer(hub);
  const answers = Array.from({ length: LIMITS.bridgeCalls }, (_, id) => rpc(hub, call(id, `call${id}`)));
  await expect.poll(() => Object.keys(running).length).toBe(LIMITS.bridgeCalls);
  expect((await rpc(hub, { id: 1, method: "tools/list" })).json.error.message).toContain("already carrying");
  for (const { finish } of Object.values(running)) finish();
  await Promise.all(answers);
  expect((await rpc(hub, { id: 1, method: "tools/list" })).json.result.tools).toEqual(TOOLS);
});

test("the page's listing waits longer than a heartbeat, so that it hears why Docker is slow", async () => {
  const hub = await testHub({ deadlines: { answerMs: 3000 } });
  const cause = "`docker ps` did not answer within 25 s.";
  await onlineComputer(hub, {
    call: () => new Promise((resolve) => setTimeout(resolve, 3500, textResult(cause, true))),
  });
  expect(await asOwner(hub, { action: "sandboxes", id: "laptop" })).toMatchObject({
    status: 502,
    json: { error: cause },
  });
});
