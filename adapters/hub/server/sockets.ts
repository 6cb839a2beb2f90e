import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer, type WebSocket } from "ws";
import { helloFrame, MAX_FRAME_BYTES } from "../../protocol/contract.js";
import type { Computers } from "./computers.js";
import { closeSocket, Connection } from "./connection.js";
import { LIMITS } from "./limits.js";
import type { Links } from "./links.js";

export interface Sockets {
  accept(request: IncomingMessage, stream: Duplex, head: Buffer): void;
  close(): void;
}

/** Holds each new socket until its hello frame says which computer it is. */
export function createSockets(computers: Computers, links: Links, helloMs: number): Sockets {
  const server = new WebSocketServer({ noServer: true, maxPayload: MAX_FRAME_BYTES });
  const anonymous = new Set<WebSocket>();

  function awaitHello(socket: WebSocket, stream: Duplex): void {
    // The oldest makes room, so idle sockets cannot keep a real computer out.
    const [oldest] = anonymous;
    if (oldest && anonymous.size >= LIMITS.anonymousSockets) {
      anonymous.delete(oldest);
      oldest.terminate();
    }
    anonymous.add(socket);

    // Counted on the raw stream, as ws would buffer a whole frame first.
    // Bun hides that stream, leaving the frame limit.
    let received = 0;
    const countBytes = (chunk: Buffer): void => {
      received += chunk.length;
      if (received > LIMITS.helloBytes && anonymous.has(socket)) socket.terminate();
    };
    stream.on("data", countBytes);

    const late = setTimeout(() => closeSocket(socket, 1008, "no hello"), helloMs);
    socket.on("error", () => {});
    socket.once("close", () => {
      clearTimeout(late);
      anonymous.delete(socket);
    });
    socket.once("message", (data: Buffer) => {
      clearTimeout(late);
      const hello = data.length <= LIMITS.helloBytes ? parseHello(data) : undefined;
      const computer = hello && computers.withToken(hello.token);
      if (!hello || !computer || socket.readyState !== socket.OPEN) return closeSocket(socket, 1008, "token refused");
      anonymous.delete(socket);
      stream.off("data", countBytes);
      void links.attach(computer.id, new Connection(socket), hello.version);
    });
  }

  return {
    accept: (request, stream, head) =>
      server.handleUpgrade(request, stream, head, (socket) => awaitHello(socket, stream)),
    close: () => {
      for (const socket of anonymous) socket.terminate();
      server.close();
    },
  };
}

function parseHello(data: Buffer): { token: string; version: string } | undefined {
  try {
    return helloFrame.parse(JSON.parse(data.toString()));
  } catch {
    return undefined;
  }
}
