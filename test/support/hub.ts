import { once } from "node:events";
import { request } from "node:http";
import { implement, os as unchecked } from "@orpc/server";
import { RPCHandler } from "@orpc/server/ws";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { startHub } from "../../adapters/hub/server/hub.js";
import { hostContract } from "../../adapters/protocol/contract.js";

export const FACTS = { os: "Ubuntu 24.04.1 LTS", arch: "x64", shell: "/bin/bash", home: "/home/ada", roots: [] };
export const TOOLS = [{ name: "run_command", inputSchema: { type: "object" } }];

/** A link works once, so each read of `pageUrl` gives a new one, and `ownerToken` is left unspent for `asOwner`. */
export async function testHub(options = {}) {
  const hub = await startHub(options);
  onTestFinished(() => hub.close());
  return {
    ...hub,
    firstPageUrl: hub.pageUrl,
    get pageUrl() {
      return hub.pageUrl && hub.newPageUrl();
    },
  };
}

/** Unlike fetch, this can set Host and Origin. */
export async function send(url, { method = "POST", token, headers = {}, body, signal } = {}) {
  const outgoing = request(url, {
    method,
    signal,
    agent: false,
    headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
  });
  outgoing.end(typeof body === "object" ? JSON.stringify(body) : body);
  const [response] = await once(outgoing, "response");
  const text = Buffer.concat(await response.toArray()).toString();
  return {
    status: response.statusCode,
    headers: response.headers,
    text,
    json: response.headers["content-type"] === "application/json" ? JSON.parse(text) : undefined,
  };
}

export const ownerToken = (hub) => new URL(hub.firstPageUrl ?? hub.pageUrl).hash.slice(1);
export const asOwner = (hub, body, token = ownerToken(hub)) => send(`${hub.localUrl}/owner`, { token, body });
export const enroll = (hub, pairing) =>
  send(`${hub.localUrl}/system/hosts/enroll`, { headers: { "x-intentic-pair": pairing } });
export const rpc = (hub, message, options = {}) =>
  send(`${hub.localUrl}/mcp/hosts/laptop`, {
    token: hub.bridgeToken,
    body: { jsonrpc: "2.0", ...message },
    ...options,
  });
export const textResult = (text, isError = false) => ({ content: [{ type: "text", text }], isError });

export async function dial(hub, options) {
  const socket = new WebSocket(`${hub.localUrl.replace("http", "ws")}/system/hosts/connect`, options);
  onTestFinished(() => socket.terminate());
  socket.on("error", () => {});
  const closed = new Promise((resolve) =>
    socket.on("close", (code, reason) => resolve({ code, reason: reason.toString() })),
  );
  await once(socket, "open");
  return { socket, closed };
}

/** A computer on a real socket whose answers the test writes. `script` may replace facts, ping, setScopes, call, flow and access. */
export async function scriptedComputer(hub, token, script = {}) {
  const seen = { procedures: [], grants: [], messages: [], flows: [] };
  const os = implement(hostContract);
  const router = {
    describe: os.describe.handler(() => (seen.procedures.push("describe"), script.facts ?? FACTS)),
    ping: os.ping.handler(async () => (seen.procedures.push("ping"), await script.ping?.(), { ok: true })),
    setScopes: os.setScopes.handler(async ({ input }) => {
      seen.procedures.push("setScopes");
      await script.setScopes?.(input);
      seen.grants.push(input);
      return { ok: true };
    }),
    mcp: os.mcp.handler(async ({ input, signal }) => {
      seen.messages.push(input);
      if (input.id === undefined) return undefined;
      const result =
        input.method === "tools/list"
          ? { tools: TOOLS }
          : await (script.call?.(input.params, signal) ?? textResult("done"));
      return { jsonrpc: "2.0", id: input.id, result };
    }),
    ...(script.access && { watchAccess: unchecked.handler(script.access) }),
    runSandboxFlow: os.runSandboxFlow.handler(
      ({ input, signal }) => (seen.flows.push(input), script.flow(input, signal)),
    ),
  };
  const { socket, closed } = await dial(hub);
  void new RPCHandler(router).upgrade(socket);
  socket.send(JSON.stringify({ type: "hello", token, version: "0.1.0" }));
  return { ...seen, token, socket, closed };
}

export async function onlineComputer(hub, script = {}, name = "laptop") {
  const { json } = await enroll(hub, hub.pair(name));
  const computer = await scriptedComputer(hub, json.hostToken, script);
  await hub.waitOnline(name, 30_000);
  return computer;
}
