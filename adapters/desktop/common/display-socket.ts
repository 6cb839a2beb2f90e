import { connect, type NetConnectOpts, type Socket } from "node:net";
import { Unavailable } from "../../../ports/desktop.js";
import { codeOf } from "../../../ports/failure.js";

const ANSWER_DEADLINE_MS = 10_000;
const MAX_UNREAD_BYTES = 8 * 1024 * 1024;

export const LOG_IN =
  "Its owner can log in to the desktop, and if that is not enough, restart the agent from a terminal there with " +
  "`intentic-host run --stop` and `intentic-host run`.";

/** A connection to a display server, read by exact lengths and never waited on for long. */
export class DisplaySocket {
  readonly #socket: Socket;
  readonly #name: string;
  #unread: Buffer = Buffer.alloc(0);
  #broken: Unavailable | undefined;
  #wake: (() => void) | undefined;

  constructor(name: string, address: NetConnectOpts) {
    this.#name = name;
    this.#socket = connect(address)
      .on("data", (chunk: Buffer) => {
        this.#unread = Buffer.concat([this.#unread, chunk]);
        if (this.#unread.length > MAX_UNREAD_BYTES) this.#break("sent more than can be handled");
        this.#wake?.();
      })
      .on("error", (error) => this.#break(`can't be reached (${codeOf(error) ?? error.message})`))
      .on("close", () => this.#break("closed the connection"));
  }

  write(bytes: Uint8Array): void {
    if (!this.#broken) this.#socket.write(bytes);
  }

  /** One read at a time. */
  async read(length: number): Promise<Buffer> {
    const timer = setTimeout(
      () => this.#break(`did not answer within ${ANSWER_DEADLINE_MS / 1000} s`),
      ANSWER_DEADLINE_MS,
    );
    while (this.#unread.length < length && !this.#broken) await new Promise<void>((resolve) => (this.#wake = resolve));
    clearTimeout(timer);
    if (this.#unread.length < length) throw this.#broken;
    const bytes = this.#unread.subarray(0, length);
    this.#unread = this.#unread.subarray(length);
    return bytes;
  }

  close(): void {
    this.#socket.destroy();
  }

  #break(why: string): void {
    this.#broken ??= new Unavailable(`${this.#name} ${why}.`, LOG_IN);
    this.#socket.destroy();
    this.#wake?.();
  }
}

/** Little-endian 32-bit words, of which both X11 and Wayland messages are made. */
export function words(...values: readonly number[]): Buffer {
  const bytes = Buffer.alloc(values.length * 4);
  values.forEach((value, index) => bytes.writeUInt32LE(value >>> 0, index * 4));
  return bytes;
}

export function padded(bytes: Uint8Array): Buffer {
  return Buffer.concat([bytes, Buffer.alloc(-bytes.length & 3)]);
}
