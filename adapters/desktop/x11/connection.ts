import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Unavailable } from "../../../ports/desktop.js";
import { Failure } from "../../../ports/failure.js";
import type { Programs } from "../common/programs.js";
import { DisplaySocket, LOG_IN, padded, words } from "../common/display-socket.js";

const COOKIE_KIND = "MIT-MAGIC-COOKIE-1";
const FIRST_TCP_PORT = 6000;
const GET_INPUT_FOCUS = 43;
const QUERY_EXTENSION = 98;

/** The server turned a request down, most often because its window has just closed. */
export class RequestFailure extends Failure {}

/** Two 16-bit numbers in one word, first one first. */
export const halves = (first: number, second: number): number => (first & 0xffff) | (second << 16);

/** A name as requests carry it: its length, then its padded bytes. */
export const counted = (name: string): Buffer => Buffer.concat([words(name.length), padded(Buffer.from(name))]);

/** An Xauthority file is a list of entries: a family, then four counted fields. */
function cookieFor(file: Buffer, hostname: string, display: string): Buffer | undefined {
  const cookies: Buffer[] = [];
  for (let at = 0; at + 2 <= file.length;) {
    at += 2;
    const [address, number, kind, cookie] = Array.from({ length: 4 }, () => {
      const start = at + 2;
      at = start + (start <= file.length ? file.readUInt16BE(at) : 0);
      return file.subarray(start, at);
    });
    if (!cookie || String(kind) !== COOKIE_KIND || ![display, ""].includes(String(number))) continue;
    // The host name may have changed since the login, so another name's cookie is still worth a try.
    if (String(address) === hostname) return cookie;
    cookies.push(cookie);
  }
  return cookies[0];
}

/** The little of the X11 protocol that input and windows need. Requests are made one at a time. */
export class X11 {
  readonly root: number;
  readonly firstKeycode: number;
  readonly lastKeycode: number;
  readonly #socket: DisplaySocket;

  constructor(socket: DisplaySocket, setup: Buffer, screen: number) {
    this.#socket = socket;
    this.firstKeycode = setup.readUInt8(26);
    this.lastKeycode = setup.readUInt8(27);
    let at = 32 + ((setup.readUInt16LE(16) + 3) & ~3) + 8 * setup.readUInt8(21);
    for (let skipped = 0; skipped < Math.min(screen, setup.readUInt8(20) - 1); skipped++) {
      const depths = setup.readUInt8(at + 39);
      at += 40;
      for (let depth = 0; depth < depths; depth++) at += 8 + 24 * setup.readUInt16LE(at + 2);
    }
    this.root = setup.readUInt32LE(at);
  }

  /** A request that has a reply. Offsets into the reply count from its very start, as the protocol's do. */
  async ask(opcode: number, detail: number, body: Buffer = words()): Promise<Buffer> {
    this.#socket.write(request(opcode, detail, body));
    let failure: RequestFailure | undefined;
    for (;;) {
      const head = await this.#socket.read(32);
      if (head[0] === 1) {
        const rest = await this.#socket.read(head.readUInt32LE(4) * 4);
        if (failure) throw failure;
        return Buffer.concat([head, rest]);
      }
      if (head[0] !== 0) continue;
      failure = new RequestFailure(
        `The X server turned down request ${head[10]} with error ${head[1]}. A window may have just closed; try again.`,
      );
      if (head[10] === opcode) throw failure;
    }
  }

  /**
   * Sends requests that have no reply in one write, so that not even a crash parts a press from its release, and waits
   * until they are done.
   */
  async tell(...requests: readonly Buffer[]): Promise<void> {
    this.#socket.write(Buffer.concat(requests));
    await this.focusedWindow();
  }

  async focusedWindow(): Promise<number> {
    return (await this.ask(GET_INPUT_FOCUS, 0)).readUInt32LE(8);
  }

  /** The opcode of an extension. */
  async extension(name: string): Promise<number> {
    const reply = await this.ask(QUERY_EXTENSION, 0, counted(name));
    if (reply[8] === 0)
      throw new Unavailable(
        `This X server has its ${name} extension switched off, so it takes no input from programs.`,
        "Its owner can switch it on in the server's configuration.",
      );
    return reply.readUInt8(9);
  }
}

export function request(opcode: number, detail: number, body: Buffer): Buffer {
  return Buffer.concat([words(halves(opcode | (detail << 8), 1 + body.length / 4)), body]);
}

/** Connects for the length of one task, so that an idle agent holds nothing. */
export async function withX11<T>({ env, deps: { machine } }: Programs, task: (x11: X11) => Promise<T>): Promise<T> {
  const name = `The X display ${env["DISPLAY"]}`;
  const [, host, display, screen = "0"] =
    /^(|unix|localhost|127\.0\.0\.1):(\d{1,4})(?:\.(\d+))?$/.exec(env["DISPLAY"] ?? "") ?? [];
  if (display === undefined) throw new Unavailable(`${name} is not a display of this computer.`, LOG_IN);
  const cookie = cookieFor(
    await readFile(env["XAUTHORITY"] || join(machine.home, ".Xauthority")).catch(() => words()),
    machine.hostname,
    display,
  );
  const socket = new DisplaySocket(
    name,
    host && host !== "unix"
      ? { host, port: FIRST_TCP_PORT + Number(display), noDelay: true }
      : { path: `/tmp/.X11-unix/X${display}` },
  );
  try {
    const credentials = cookie ? [Buffer.from(COOKIE_KIND), cookie] : [words(), words()];
    const [kindLength = 0, cookieLength = 0] = credentials.map(({ length }) => length);
    // "l" asks for little-endian numbers; the version is 11.0.
    socket.write(
      Buffer.concat([
        words(halves("l".charCodeAt(0), 11), halves(0, kindLength), cookieLength),
        ...credentials.map(padded),
      ]),
    );
    const head = await socket.read(8);
    const setup = await socket.read(head.readUInt16LE(6) * 4);
    if (head[0] !== 1)
      throw new Unavailable(
        `${name} does not let the agent in (${setup
          .toString("latin1")
          .replace(/[\0\s]+/g, " ")
          .trim()}).`,
        LOG_IN,
      );
    return await task(new X11(socket, setup, Number(screen)));
  } finally {
    socket.close();
  }
}
