import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { codeOf } from "../../ports/failure.js";

export type Address = { readonly path: string } | { readonly host: string; readonly port: number };

/** Takes connections at each address of `from`, and joins them to the first of `to` that answers. */
export interface Bridge {
  readonly from: readonly Address[];
  readonly to: readonly Address[];
  /** With this, each connection is checked, and those still open end with the bridge. */
  readonly isAllowed?: () => boolean;
  readonly onUnanswered?: () => void;
}

/** For each listener, so that a command can't use up the agent's descriptors. */
export const MAX_CONNECTIONS = 1024;

export const loopback = (port: number): Address[] => ["127.0.0.1", "::1"].map((host) => ({ host, port }));

/** Either side may finish sending and go on receiving. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    const closed = (): unknown => (from.readableEnded ? to.end(() => to.destroy()) : to.destroy());
    from.on("error", () => undefined).once("close", closed);
    if (from.destroyed) closed();
    else from.pipe(to);
  }
}

async function cross(client: Socket, { to, isAllowed, onUnanswered }: Bridge): Promise<void> {
  if (isAllowed?.() === false) return void client.destroy();
  for (const address of to) {
    const far = connect({ ...address, allowHalfOpen: true, noDelay: true });
    try {
      await once(far, "connect");
      return splice(client, far);
    } catch {
      far.destroy();
    }
  }
  onUnanswered?.();
  client.destroy();
}

/** Resolves to what closes the bridge, or to nothing if an address is taken. */
async function open(bridge: Bridge): Promise<(() => void) | undefined> {
  const servers: Server[] = [];
  const clients = new Set<Socket>();
  const close = (): void => {
    for (const server of servers) server.close();
    if (bridge.isAllowed) for (const client of clients) client.destroy();
  };
  for (const address of bridge.from) {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
      clients.add(client.on("error", () => undefined).once("close", () => clients.delete(client)));
      void cross(client, bridge);
    });
    server.maxConnections = MAX_CONNECTIONS;
    try {
      await once(server.listen(address).unref(), "listening");
      servers.push(server.on("error", () => undefined));
    } catch (error) {
      // A computer may have no IPv6.
      if (servers.length > 0 && codeOf(error) !== "EADDRINUSE") continue;
      close();
      return undefined;
    }
  }
  return close;
}

/** The bridges on one side of a namespace. */
export class Bridges {
  readonly #open = new Map<string, () => void>();

  /** Keeps exactly these open, and gives the names of those that can't be. One call at a time. */
  async set(wanted: Readonly<Record<string, Bridge>>): Promise<string[]> {
    for (const [name, close] of this.#open) {
      if (name in wanted) continue;
      this.#open.delete(name);
      close();
    }
    for (const [name, bridge] of Object.entries(wanted)) {
      const close = this.#open.get(name) ?? (await open(bridge));
      if (close) this.#open.set(name, close);
    }
    return Object.keys(wanted).filter((name) => !this.#open.has(name));
  }
}
