import { Failure } from "../../ports/failure.js";
import type { Session } from "../../ports/session.js";
import type { EnrolmentReply, Socket, SocketEvents, TransportPort } from "../../ports/transport.js";

/** One dialled socket. The host uses `ping` and `close`; a test plays the sandbox with the rest. */
export class MemorySocket implements Socket {
  readonly url: string;
  readonly token: string;
  /** Set it to leave pings unanswered, as a dead line does. */
  silent = false;
  pings = 0;
  closed = false;
  readonly #session: Session;
  readonly #events: SocketEvents;
  #opened = false;
  #accepted = false;

  constructor(url: string, token: string, session: Session, events: SocketEvents) {
    this.url = url;
    this.token = token;
    this.#session = session;
    this.#events = events;
  }

  ping(): void {
    this.pings++;
    if (this.#opened && !this.closed && !this.silent) this.#events.heard();
  }

  close(): void {
    this.closed = true;
  }

  /** The sandbox completes the handshake. */
  open(): void {
    if (this.closed || this.#opened) return;
    this.#opened = true;
    this.#events.opened();
  }

  /** The sandbox makes a call. It gets no answer from a socket that is not open. */
  call<T>(request: (session: Session) => T): T | undefined {
    if (this.closed || !this.#opened) return undefined;
    this.#events.heard();
    if (!this.#accepted) this.#events.accepted();
    this.#accepted = true;
    return request(this.#session);
  }

  /** The sandbox closes the socket or, without a code, the network does. */
  hangUp(code: number | undefined, reason = ""): void {
    if (this.closed) return;
    this.closed = true;
    this.#events.closed(code, reason);
  }
}

export interface MemorySandbox {
  onEnrol?(pairingToken: string): EnrolmentReply | Promise<EnrolmentReply>;
  onDial?(socket: MemorySocket): void;
}

const REFUSED = "The connection was refused.";

/** A network on which one scripted sandbox answers at every URL. What it has no handler for is refused. */
export class MemoryTransport implements TransportPort {
  readonly sockets: MemorySocket[] = [];
  readonly #sandbox: MemorySandbox;

  constructor(sandbox: MemorySandbox = {}) {
    this.#sandbox = sandbox;
  }

  async enrol(_sandboxUrl: string, pairingToken: string, signal: AbortSignal): Promise<EnrolmentReply> {
    signal.throwIfAborted();
    const reply = this.#sandbox.onEnrol?.(pairingToken);
    if (!reply) throw new Failure(REFUSED);
    return new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(new Failure("No reply came in time.")), { once: true });
      Promise.resolve(reply).then(resolve, reject);
    });
  }

  dial(sandboxUrl: string, token: string, session: Session, events: SocketEvents): Socket {
    const socket = new MemorySocket(sandboxUrl, token, session, events);
    this.sockets.push(socket);
    // No event may fire before the caller holds the socket.
    queueMicrotask(() => (this.#sandbox.onDial ? this.#sandbox.onDial(socket) : socket.hangUp(undefined, REFUSED)));
    return socket;
  }
}
