import type { WebSocket } from "ws";
import { messageOf } from "../../ports/failure.js";
import type { Session } from "../../ports/session.js";
import type { Socket, SocketEvents, TransportPort } from "../../ports/transport.js";
import type { Dialer } from "../network/dialer.js";
import { explainNetworkError } from "../network/explain.js";
import { VERSION } from "../system/program.js";
import { withBulk } from "../protocol/bulk.js";
import { CONNECT_PATH, ENROLL_PATH, MAX_FRAME_BYTES, PAIR_HEADER } from "../protocol/contract.js";
import { hostHandler, type SocketPeer } from "./router.js";

const MAX_UNSENT_BYTES = 128 * 1024 * 1024;
/** Few frames of this size fit the system's buffers, so one that has left was taken by the other end. */
const LARGE_FRAME_BYTES = 256 * 1024;
const CLOSE_GRACE_MS = 1000;
/** Without a limit, a peer that sends only bad frames would fill the disk through the audit log. */
const MAX_BAD_FRAMES_AUDITED = 20;
const GOING_AWAY = 1001;
const NO_CLOSE_FRAME = 1006;

/** One WebSocket, from dialling to its end, serving hostContract. */
class HostSocket implements Socket {
  readonly #events: SocketEvents;
  readonly #peer: SocketPeer;
  /** oRPC only sends through this. Frames are fed to it by hand, so that a bad one can be caught. */
  readonly #sender = {
    send: (data: unknown) => (this.#lastSend = this.#send(data as string | Uint8Array)),
    addEventListener: () => undefined,
  };
  readonly #dialling = new AbortController();
  #ws: WebSocket | undefined;
  #lastSend = Promise.resolve();
  #closed = false;
  #accepted = false;
  #badFrames = 0;

  constructor(
    open: (signal: AbortSignal) => Promise<WebSocket>,
    token: string,
    session: Session,
    events: SocketEvents,
  ) {
    this.#events = events;
    this.#peer = {
      session,
      door: "mcp",
      isClosed: () => this.#closed,
      onCall: () => this.#accept(),
      sent: () => this.#lastSend,
    };
    open(this.#dialling.signal)
      .then((ws) => this.#attach(ws, token))
      .catch((error: unknown) => this.#fail(undefined, explainNetworkError(error)));
  }

  ping(): void {
    this.#ws?.ping();
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#dialling.abort();
    hostHandler.close(this.#sender);
    const ws = this.#ws;
    ws?.close(GOING_AWAY);
    setTimeout(() => ws?.terminate(), CLOSE_GRACE_MS).unref();
  }

  #attach(ws: WebSocket, token: string): void {
    this.#ws = ws;
    ws.on("error", (error) => this.#fail(undefined, explainNetworkError(error)));
    if (this.#closed) return ws.terminate();
    const heard = (): void => {
      if (!this.#closed) this.#events.heard();
    };
    ws.on("close", (code, reason) =>
      code === NO_CLOSE_FRAME
        ? this.#fail(undefined, "The connection was cut without a close frame.")
        : this.#fail(code, String(reason)),
    );
    // A large frame on a slow line holds up the pong behind it, so any bytes count as a sign of life.
    ws.on("upgrade", ({ socket }) => ws.once("open", () => socket.on("data", heard)));
    ws.on("pong", heard);
    ws.on("message", (data: Buffer, isBinary) => {
      heard();
      this.#receive(isBinary ? new Uint8Array(data).buffer : data.toString());
    });
    ws.on("open", () => {
      ws.send(JSON.stringify({ type: "hello", token, version: VERSION }));
      this.#events.opened();
    });
  }

  #accept(): void {
    if (this.#accepted || this.#closed) return;
    this.#accepted = true;
    this.#events.accepted();
  }

  #receive(frame: string | ArrayBuffer): void {
    if (this.#closed) return;
    hostHandler.message(this.#sender, frame, { context: { peer: this.#peer } }).catch((error: unknown) => {
      if (this.#closed || ++this.#badFrames > MAX_BAD_FRAMES_AUDITED) return;
      const last =
        this.#badFrames === MAX_BAD_FRAMES_AUDITED ? " Further ones on this connection are not recorded." : "";
      // Only the error's name is recorded: a parser's message would quote the frame, which may hold a secret.
      this.#peer.session.reportMalformed(
        "link",
        `A frame could not be handled (${error instanceof Error ? error.name : messageOf(error)}).${last}`,
      );
    });
  }

  /** Resolves once the data has left, which is what slows a stream down to its watcher's pace. */
  #send(data: string | Uint8Array): Promise<void> {
    return new Promise((resolve) => {
      if ((this.#ws?.bufferedAmount ?? 0) > MAX_UNSENT_BYTES)
        this.#fail(undefined, "The sandbox stopped reading its answers.");
      const binary = typeof data !== "string";
      const frame = binary ? data : withBulk(data);
      if (this.#closed) return resolve();
      const isLarge = frame.length >= LARGE_FRAME_BYTES;
      this.#ws?.send(frame, { binary }, (error) => {
        // On a slow line our ping waits behind such frames.
        if (isLarge && !error && !this.#closed) this.#events.heard();
        resolve();
      });
    });
  }

  #fail(code: number | undefined, reason: string): void {
    if (this.#closed) return;
    this.close();
    this.#events.closed(code, reason);
  }
}

export function createTransport(dialer: Dialer): TransportPort {
  return {
    enrol: (sandboxUrl, pairingToken, signal) =>
      dialer.post(new URL(sandboxUrl + ENROLL_PATH), { [PAIR_HEADER]: pairingToken }, signal),
    dial(sandboxUrl, token, session, events) {
      const open = async (signal: AbortSignal): Promise<WebSocket> =>
        dialer.openSocket(new URL(sandboxUrl.replace(/^http/, "ws") + CONNECT_PATH), MAX_FRAME_BYTES, signal);
      return new HostSocket(open, token, session, events);
    },
  };
}
