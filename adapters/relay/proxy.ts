import { once } from "node:events";
import { Agent, createServer, type IncomingMessage, request, type Server, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { type Duplex, pipeline } from "node:stream";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";
import type { Destination, NetworkAccess } from "../../ports/permit.js";
import { authority } from "../network/endpoint.js";
import { MAX_CONNECTIONS, splice } from "./bridges.js";
import { Blocked, type Passage, type WayOut } from "./way-out.js";

const HOP_HEADER = /^(host|connection|keep-alive|proxy-.*|te|upgrade|expect)$/i;
const UNUSED_CONNECTION_MS = 4000;
const NOT_A_PROXY_REQUEST = "This is the proxy of a confined network. It takes CONNECT, or a whole http(s) URL.";

const endToEnd = (raw: readonly string[]): string[] =>
  raw.filter((_, index) => !HOP_HEADER.test(raw[index - (index % 2)] ?? ""));

/** A URL allows `$`, `;` and more in a name, and the name goes into a command for the owner to paste. */
function webUrl(text: string): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isPlain = url && /^https?:$/.test(url.protocol) && /^([\w.-]{1,254}|\[[\da-f:]+\])$/.test(url.hostname);
  return isPlain ? url : undefined;
}

/** Keeps connections for plain requests. Each request says how a new one is opened. */
class Pool extends Agent {
  override createConnection(options: object, done: (error: Error | null, socket: Duplex) => void): undefined {
    (options as { open(): Promise<Socket> }).open().then(
      (socket) => done(null, socket),
      (error: Error) => done(error, undefined as never),
    );
  }
}

export interface ProxyDeps {
  readonly wayOut: WayOut;
  access(): NetworkAccess;
  readonly tell: (note: string) => void;
}

/** The HTTP proxy through which a link's commands reach named hosts. */
export class HttpProxy {
  readonly #deps: ProxyDeps;
  readonly #server: Server;
  readonly #pool = new Pool({ keepAlive: true, timeout: UNUSED_CONNECTION_MS });
  readonly #outgoing = new Map<Socket, readonly Destination[]>();

  constructor(deps: ProxyDeps) {
    this.#deps = deps;
    // An upload may take any time, and it is the client that gives up on a connection.
    this.#server = createServer({ requestTimeout: 0, keepAliveTimeout: 0, maxHeaderSize: 256 * 1024 })
      .on("request", (asked, answer) => void this.#forward(asked, answer))
      .on("connect", (asked, client, head) => void this.#tunnel(asked, client, head));
    this.#server.maxConnections = MAX_CONNECTIONS;
  }

  async listen(path: string): Promise<void> {
    await once(this.#server.listen(path).unref(), "listening");
    this.#server.on("error", () => undefined);
  }

  /** Closes the connections that are no longer allowed. */
  review(): void {
    const access = this.#deps.access();
    for (const [socket, destinations] of this.#outgoing) {
      if (destinations.every((one) => access.allows(one))) continue;
      // One that was only kept for a later request is no command's loss.
      const isUnused = Object.values(this.#pool.freeSockets).some((kept) => kept?.includes(socket));
      socket.destroy();
      if (!isUnused)
        this.#deps.tell(`A connection to ${destinations[0]?.host} was closed: the owner no longer allows that host.`);
    }
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#outgoing.keys()) socket.destroy();
  }

  #track(socket: Socket, { destinations }: Passage): Socket {
    this.#outgoing.set(socket, destinations);
    return socket.once("close", () => this.#outgoing.delete(socket));
  }

  /** Most programs show only the status, so the reason goes into the command's answer too. */
  #failure(url: URL | undefined, error: unknown): { status: number; text: string } {
    if (!url) return { status: 400, text: NOT_A_PROXY_REQUEST };
    const cause = codeOf(error) ?? messageOf(error).replace(/( Check .*|\.)$/, "");
    const text =
      error instanceof Blocked ? error.message : `${url.host} is allowed, but could not be reached: ${cause}.`;
    this.#deps.tell(text);
    return { status: error instanceof Blocked ? 403 : 502, text };
  }

  async #tunnel({ url: asked = "" }: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    client.on("error", () => undefined);
    // The scheme chooses between the company's two proxies.
    const url = webUrl(`${asked.endsWith(":80") ? "http" : "https"}://${asked}`);
    try {
      if (!url) throw new Failure(NOT_A_PROXY_REQUEST);
      const passage = await this.#deps.wayOut.to(url, this.#deps.access(), this.#deps.tell);
      const far = this.#track(await passage.open({ ...passage.target, secure: false }, passage.proxy), passage);
      far.allowHalfOpen = true;
      client.write("HTTP/1.1 200 Connection established\r\n\r\n");
      if (head.length > 0) far.write(head);
      splice(client, far);
    } catch (error) {
      const { status, text } = this.#failure(url, error);
      const headers = `Connection: close\r\nContent-Type: text/plain\r\nContent-Length: ${Buffer.byteLength(text) + 1}`;
      client.resume().end(`HTTP/1.1 ${status} Not connected by intentic-host\r\n${headers}\r\n\r\n${text}\n`);
    }
  }

  async #forward(asked: IncomingMessage, answer: ServerResponse): Promise<void> {
    const url = webUrl(asked.url ?? "");
    try {
      if (!url) throw new Failure(NOT_A_PROXY_REQUEST);
      const passage = await this.#deps.wayOut.to(url, this.#deps.access(), this.#deps.tell);
      if (asked.socket.destroyed) return;
      const reply = await this.#send(asked, answer, url, passage);
      answer.sendDate = false;
      answer.writeHead(reply.statusCode ?? 502, reply.statusMessage, endToEnd(reply.rawHeaders));
      if (reply.headers["content-length"] === undefined) answer.flushHeaders();
      pipeline(reply, answer, () => undefined);
    } catch (error) {
      // A kept connection that the server had closed: the client tries again, as it would without a proxy.
      if (asked.socket.destroyed || answer.headersSent || codeOf(error) === "ECONNRESET") return void answer.destroy();
      const { status, text } = this.#failure(url, error);
      answer.writeHead(status, { "content-type": "text/plain", connection: "close" }).end(`${text}\n`);
    }
  }

  #send(asked: IncomingMessage, answer: ServerResponse, url: URL, passage: Passage): Promise<IncomingMessage> {
    const { target, proxy } = passage;
    // Many company proxies give tunnels only for TLS.
    const forwarder = target.secure ? undefined : proxy;
    const path = (asked.url ?? "").replace(/^[^/]*\/\/[^/?#\\]*\/?/, "/");
    const signIn = forwarder?.authorization ? ["Proxy-Authorization", forwarder.authorization] : [];
    const options = {
      agent: this.#pool,
      // Only names the pool's connections.
      host: `${url.protocol}${authority(target)}`,
      method: asked.method,
      path: forwarder ? url.origin + path : path,
      headers: ["Host", url.host, ...signIn, ...endToEnd(asked.rawHeaders)],
      maxHeaderSize: 256 * 1024,
      open: async () => this.#track(await (forwarder ? passage.open(forwarder) : passage.open(target, proxy)), passage),
    };
    return new Promise((resolve, reject) => {
      const sending = request(options, resolve).on("error", reject);
      answer.once("close", () => answer.writableFinished || sending.destroy());
      asked.pipe(sending);
    });
  }
}
