import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Scopes } from "../../protocol/contract.js";
import { localUrl, mcpUrl, parsePublicUrl, signInUrl } from "./addresses.js";
import { Clients } from "./clients.js";
import { Computers, switchesOf } from "./computers.js";
import { listenForOwner } from "./control.js";
import { Credentials } from "./credentials.js";
import { codeOf, messageOf } from "./errors.js";
import { Fleets } from "./fleet.js";
import { DEADLINES, LIMITS, type Deadlines } from "./limits.js";
import { Links } from "./links.js";
import { answerOwner, type HubParts } from "./owner.js";
import { serveRoutes } from "./routes.js";
import { createSockets } from "./sockets.js";
import { Store } from "./state.js";

export interface HubOptions {
  host?: string;
  port?: number;
  publicUrl?: string;
  /** Without one, state is kept in memory. */
  stateDir?: string;
  /** Lines can hold text that a computer sent, but never a token. */
  log?: (line: string) => void;
  deadlines?: Partial<Deadlines>;
}

export interface Hub {
  /** The public URL if there is one, else `localUrl`. */
  readonly url: string;
  readonly localUrl: string;
  readonly bridgeToken: string;
  /** Opens the Computers page and signs one browser in. */
  readonly pageUrl: string;
  /** A link that signs one more browser in. */
  newPageUrl(): string;
  /** Returns a single-use pairing token. The computer's id is the name in lower case. */
  pair(name: string): string;
  /** Replaces the whole grant of a name given to `pair`: a missing switch is off. */
  grant(id: string, scopes: Scopes): Promise<void>;
  mcpUrl(id: string): string;
  waitOnline(id: string, timeoutMs: number): Promise<void>;
  close(): Promise<void>;
}

/** Tokens are stored hashed, so a hub that found them in its state folder cannot show them. */
export type StoredHub = Omit<Hub, "bridgeToken" | "pageUrl"> & Partial<Pick<Hub, "bridgeToken" | "pageUrl">>;

export function startHub(options?: HubOptions & { stateDir?: undefined }): Promise<Hub>;
export function startHub(options: HubOptions): Promise<StoredHub>;
export async function startHub({
  host = "127.0.0.1",
  port = 0,
  stateDir,
  log = () => {},
  ...options
}: HubOptions = {}): Promise<StoredHub> {
  const publicUrl = options.publicUrl === undefined ? undefined : parsePublicUrl(options.publicUrl);
  const deadlines = { ...DEADLINES, ...options.deadlines };
  const server = createServer({ requestTimeout: deadlines.requestMs, headersTimeout: deadlines.answerMs });
  server.maxConnections = LIMITS.connections;

  let parts: HubParts | undefined;
  const answer = (request: unknown): Promise<unknown> =>
    parts ? answerOwner(parts, request) : Promise.reject(new Error("The hub is still starting. Try again."));
  const control = stateDir === undefined ? undefined : await listenForOwner(stateDir, answer);
  try {
    const store = new Store(stateDir);
    // Listening comes before making tokens: a first start that fails must not use up their one showing.
    const local = localUrl(host, await listen(server, host, port));
    const computers = new Computers(store, deadlines.pairingMs);
    const links = new Links(computers, deadlines, log);
    const credentials = new Credentials(store, deadlines.pairingMs);
    const clients = new Clients(store, computers);
    const sockets = createSockets(computers, links, deadlines.helloMs);
    const url = publicUrl ?? local;
    const fleets = new Fleets(computers, links, deadlines);
    parts = { url, computers, credentials, clients, links, fleets, deadlines, log };
    serveRoutes(server, parts, sockets);
    const ownerToken = credentials.firstToken;
    return {
      url,
      localUrl: local,
      bridgeToken: clients.bridgeToken,
      pageUrl: ownerToken && signInUrl(url, ownerToken),
      newPageUrl: () => signInUrl(url, credentials.newLink()),
      pair: (name) => computers.pair(name),
      grant: async (id, scopes) => {
        await links.grant(id, {
          switches: switchesOf(scopes),
          roots: typeof scopes.roots === "string" ? scopes.roots : "",
        });
      },
      mcpUrl: (id) => mcpUrl(url, id),
      waitOnline: async (id, timeoutMs) => links.waitOnline(computers.get(id).id, timeoutMs),
      close: async () => {
        server.close();
        sockets.close();
        await links.close();
        // One turn of the loop, so that waiting clients are told that their computer went offline.
        await new Promise(setImmediate);
        server.closeAllConnections();
        clients.saveUse();
        control?.close();
      },
    };
  } catch (error) {
    server.close();
    control?.close();
    throw error;
  }
}

async function listen(server: Server, host: string, port: number): Promise<number> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    const causes: Record<string, string> = {
      EADDRINUSE: "the port is in use. Choose another with --port",
      EACCES: "this user may not open that port. Choose another with --port",
      EADDRNOTAVAIL: "this machine has no such address. Check --host",
      ENOTFOUND: "there is no such host. Check --host",
    };
    throw new Error(`Cannot listen on ${host} port ${port}: ${causes[codeOf(error) ?? ""] ?? messageOf(error)}.`);
  }
  return (server.address() as AddressInfo).port;
}
