import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createORPCClient } from "orpc-client-sandbox";
import { RPCLink } from "orpc-client-sandbox/websocket";
import { WebSocketServer } from "ws";

const textOf = (result) => result.content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");

/** Every switch of a newer sandbox's card. It has no `sandboxRemove`. */
const NEWER_SWITCHES_OFF = Object.fromEntries(
  "shell write screen control sandboxes destructive programs remoteView remoteControl remoteTerminal admin"
    .split(" ")
    .map((name) => [name, "off"]),
);

async function framesOf(stream) {
  const frames = [];
  for await (const frame of await stream) frames.push(frame);
  return frames;
}

/**
 * The sandbox side as deployed, on the oRPC client version that sandboxes run. It shares no code with the product.
 * Tests change its behaviour through `scopes` (null: never push), `onEnrol` and `onHello` (return true to take over).
 * `generation: "newer"` plays the sandboxes of `intentic-machine`, as they were read: `scopes` then names only the
 * switches that are on, and the others are sent as off.
 */
export async function createSandbox({
  scopes = {},
  generation = "deployed",
  server = createServer(),
  origin = "http://127.0.0.1",
  port = 0,
  ...socketOptions
} = {}) {
  const newer = generation === "newer";
  const wholeGrant = (given) => (newer ? { ...NEWER_SWITCHES_OFF, ...given } : given);
  const pairings = new Set();
  const sockets = new WebSocketServer({ server, path: "/system/hosts/connect", ...socketOptions });
  const waiting = new Set();
  const sandbox = {
    scopes,
    token: `host-${randomBytes(12).toString("hex")}`,
    url: "",
    hellos: [],
    enrolments: 0,
    onEnrol: undefined,
    onHello: undefined,
    /** The oRPC client and the socket of the current connection. */
    client: undefined,
    socket: undefined,
    /** What the current connection answered to `describe`, and to a newer sandbox's opening `tools/list`. */
    described: undefined,
    tools: undefined,
    pairing() {
      const token = `pair-${randomBytes(8).toString("hex")}`;
      pairings.add(token);
      return token;
    },
    /** Resolves once a connection is up and has had its grant. */
    async online() {
      while (sandbox.socket?.readyState !== 1) await new Promise((resolve) => waiting.add(resolve));
    },
    grant(next) {
      sandbox.scopes = next;
      return sandbox.client.setScopes(wholeGrant(next));
    },
    /** Every conversation numbers its requests from 1. */
    async call(name, args = {}, { signal, id = 1 } = {}) {
      const response = await sandbox.client.mcp(
        { jsonrpc: "2.0", id, method: "tools/call", params: { name, arguments: args } },
        { signal },
      );
      if (!response.result || response.id !== id)
        throw new Error(`Not a result for request ${id}: ${JSON.stringify(response)}`);
      return { ...response.result, text: textOf(response.result) };
    },
    flow: (input) => framesOf(sandbox.client.runSandboxFlow(input)),
    agentFlow: (input) => framesOf(sandbox.client.runAgentFlow(input)),
    report: () => sandbox.client.report(undefined, { signal: AbortSignal.timeout(8_000) }),
    /** Ends the current connection. A newer sandbox does so routinely with 1013, 1002 and 1001. */
    async hangUp(code) {
      const closed = once(sandbox.socket, "close");
      sandbox.socket.close(code);
      await closed;
    },
    close() {
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };

  server.on("request", (request, response) => {
    sandbox.enrolments++;
    if (sandbox.onEnrol?.(request, response)) return;
    const known =
      request.method === "POST" &&
      request.url === "/system/hosts/enroll" &&
      pairings.delete(request.headers["x-intentic-pair"]);
    const enrolled = { id: "laptop", [newer ? "token" : "hostToken"]: sandbox.token };
    response.writeHead(known ? 200 : 401).end(known ? JSON.stringify(enrolled) : "");
  });

  sockets.on("connection", (socket, request) => {
    socket.on("error", () => undefined);
    socket.once("message", async (data) => {
      const hello = JSON.parse((data as Buffer).toString());
      sandbox.hellos.push({ ...hello, at: performance.now(), url: request.url, headers: request.headers });
      if (sandbox.onHello?.(socket, hello)) return;
      if (hello.token !== sandbox.token) return socket.close(1008, "unauthorized");
      const client = createORPCClient(new RPCLink({ websocket: socket }));
      try {
        if (newer) {
          const list = { jsonrpc: "2.0", id: 1, method: "tools/list" };
          sandbox.tools = (await client.mcp(list, { signal: AbortSignal.timeout(10_000) })).result.tools;
        }
        if (sandbox.scopes) await client.setScopes({ platform: "linux", ...wholeGrant(sandbox.scopes) });
        sandbox.described = await client.describe();
      } catch {
        return;
      }
      Object.assign(sandbox, { client, socket });
      for (const wake of waiting) wake();
      waiting.clear();
    });
  });

  await once(server.listen(port, "127.0.0.1"), "listening");
  sandbox.url = `${origin}:${server.address().port}`;
  return sandbox;
}
