// Loaded into each Node program in a limited network. Before 22.21, Node's fetch can't be told to use a proxy.
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";

interface Target {
  readonly hostname: string;
  readonly protocol: string;
  readonly port: string;
}

const DISPATCHER = Symbol.for("undici.globalDispatcher.1");
const shared = globalThis as unknown as Record<symbol, object | undefined> & { fetch?: typeof fetch };

async function connect({ hostname, protocol, port: given }: Target): Promise<Socket> {
  const { once } = require("node:events");
  const [net, http, tls] = [require("node:net"), require("node:http"), require("node:tls")];
  const host = hostname.replace(/^\[|\]$/g, "");
  const port = Number(given) || (protocol === "https:" ? 443 : 80);
  const proxy = process.env["HTTPS_PROXY"];
  let socket: Socket;
  if (!proxy || /^((.*\.)?localhost|127\.0\.0\.1|0\.0\.0\.0|::1)$/.test(host)) {
    socket = net.connect({ host, port });
    await once(socket, "connect");
  } else {
    const path = `${host.includes(":") ? `[${host}]` : host}:${port}`;
    let reply: IncomingMessage;
    [reply, socket] = await once(http.request(proxy, { method: "CONNECT", path, agent: false }).end(), "connect");
    if (reply.statusCode !== 200) {
      socket.destroy();
      throw new Error(`The proxy answered ${reply.statusCode} for ${path}`);
    }
  }
  if (protocol !== "https:") return socket;
  const secured: Socket = tls.connect({ socket, host, servername: net.isIP(host) ? undefined : host });
  await once(secured, "secureConnect");
  return secured;
}

const original = shared.fetch;
if (original && !process.allowedNodeEnvironmentFlags.has("--use-env-proxy")) {
  let isPrepared = false;
  shared.fetch = function fetch(...args) {
    if (!isPrepared) {
      isPrepared = true;
      // This loads Node's HTTP client, which sets the dispatcher. One that the program chose is left alone.
      new Headers().has("host");
      const Agent = shared[DISPATCHER]?.constructor as (new (options: object) => object) | undefined;
      if (Agent?.name === "Agent") {
        shared[DISPATCHER] = new Agent({
          connect: (target: Target, done: (error: unknown, socket?: Socket) => void) =>
            void connect(target).then((socket) => done(null, socket), done),
        });
      }
    }
    return original(...args);
  };
}
