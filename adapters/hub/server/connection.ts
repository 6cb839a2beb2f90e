import { createORPCClient } from "@orpc/client";
import { StandardRPCLink } from "@orpc/client/standard";
import type { ContractRouterClient } from "@orpc/contract";
import { ClientPeer } from "@orpc/standard-server-peer";
import type { WebSocket } from "ws";
import { withBulk } from "../../protocol/bulk.js";
import type { accessContract, hostContract } from "../../protocol/contract.js";
import type { fleetContract } from "../../protocol/fleet.js";

const CLOSE_GRACE_MS = 2000;

/** One computer's authenticated socket, as a hostContract client. */
export class Connection {
  readonly host: ContractRouterClient<typeof hostContract & typeof accessContract & typeof fleetContract>;
  /** Resolves with the cause, once no call can be answered any more. */
  readonly ended: Promise<string>;
  readonly #socket: WebSocket;
  #end: (cause: string) => void = () => {};
  #open = true;

  constructor(socket: WebSocket) {
    this.#socket = socket;
    // oRPC's own WebSocket link leaves an unhandled rejection on a garbage frame, which would end the hub.
    const peer = new ClientPeer((message) => {
      const binary = typeof message !== "string";
      if (this.#open) socket.send(binary ? message : withBulk(message), { binary });
    });
    const link = new StandardRPCLink(
      {
        call: async (request) => {
          if (!this.#open) throw new Error("the connection closed");
          const response = await peer.request(request);
          return { ...response, body: () => Promise.resolve(response.body) };
        },
      },
      { url: "http://orpc" },
    );
    this.host = createORPCClient(link);
    this.ended = new Promise((resolve) => {
      this.#end = (cause) => {
        this.#open = false;
        peer.close({ reason: new Error(`the connection closed (${cause})`) });
        resolve(cause);
      };
    });
    socket.on("message", (data: Buffer, isBinary) => {
      peer.message(isBinary ? new Uint8Array(data) : data.toString()).catch(() => {});
    });
    socket.on("error", (error) => this.#end(error.message));
    socket.on("close", (code) => this.#end(`code ${code}`));
  }

  get open(): boolean {
    return this.#open;
  }

  close(code: number, reason: string): void {
    this.#end(reason);
    closeSocket(this.#socket, code, reason);
  }
}

/** A silent peer never finishes the closing handshake, so it gets only a moment. */
export function closeSocket(socket: WebSocket, code: number, reason: string): void {
  socket.close(code, reason);
  setTimeout(() => socket.terminate(), CLOSE_GRACE_MS).unref();
}
