import { resolve } from "node:path";
import { Failure } from "../../../ports/failure.js";
import type { Programs } from "../common/programs.js";
import { DisplaySocket, padded, words } from "../common/display-socket.js";

const DISPLAY = { id: 1, sync: 0, getRegistry: 1, error: 0 };
const REGISTRY = { bind: 0, global: 0 };

type Listener = (opcode: number, body: Buffer) => void;

const stringAt = (body: Buffer, at: number): string => body.toString("utf8", at + 4, at + 3 + body.readUInt32LE(at));

/** The little of the Wayland protocol that the pointer and the monitors' layout need. */
export class Wayland {
  readonly #socket: DisplaySocket;
  readonly #listeners = new Map<number, Listener | undefined>();
  readonly #globals: { name: number; kind: string }[] = [];
  readonly #registry: number;

  constructor(socket: DisplaySocket) {
    this.#socket = socket;
    this.create((opcode, body) => {
      if (opcode === DISPLAY.error) throw new Failure(`The compositor turned down a request: ${stringAt(body, 8)}.`);
    });
    this.#registry = this.create((opcode, body) => {
      if (opcode === REGISTRY.global) this.#globals.push({ name: body.readUInt32LE(0), kind: stringAt(body, 4) });
    });
    this.send(DISPLAY.id, DISPLAY.getRegistry, words(this.#registry));
  }

  /** The id for a new object, which the next request must introduce. */
  create(listener?: Listener): number {
    return this.#listeners.set(this.#listeners.size + 1, listener).size;
  }

  send(object: number, opcode: number, body: Buffer = words()): void {
    this.#socket.write(Buffer.concat([words(object, opcode | ((8 + body.length) << 16)), body]));
  }

  offers(kind: string): boolean {
    return this.#globals.some((global) => global.kind === kind);
  }

  /** Binds the first version of every global of a kind. */
  bind(kind: string, listen?: (index: number) => Listener): number[] {
    return this.#globals
      .filter((global) => global.kind === kind)
      .map(({ name }, index) => {
        const id = this.create(listen?.(index));
        this.send(
          this.#registry,
          REGISTRY.bind,
          Buffer.concat([words(name, kind.length + 1), padded(Buffer.from(`${kind}\0`)), words(1, id)]),
        );
        return id;
      });
  }

  /** Waits until the compositor has handled all that was sent, passing its events to their listeners. */
  async roundTrip(): Promise<void> {
    const done = this.create();
    this.send(DISPLAY.id, DISPLAY.sync, words(done));
    for (let object = 0; object !== done;) {
      const head = await this.#socket.read(8);
      const body = await this.#socket.read(Math.max(0, head.readUInt16LE(6) - 8));
      object = head.readUInt32LE(0);
      this.#listeners.get(object)?.(head.readUInt16LE(4), body);
    }
  }
}

/** Connects for the length of one task. The compositor drops our devices with the connection. */
export async function withWayland<T>({ env }: Programs, task: (wayland: Wayland) => Promise<T> | T): Promise<T> {
  const name = env["WAYLAND_DISPLAY"] || "wayland-0";
  const socket = new DisplaySocket(`The Wayland display ${name}`, {
    path: resolve(env["XDG_RUNTIME_DIR"] ?? "/", name),
  });
  try {
    const wayland = new Wayland(socket);
    await wayland.roundTrip();
    return await task(wayland);
  } finally {
    socket.close();
  }
}
