import { readSync, writeSync } from "node:fs";
import type { Socket } from "node:net";
import { createRequire } from "node:module";
import { codeOf } from "../../../ports/failure.js";
import { refuseBacklog, TERMINAL_NAME } from "../launch/launch.js";
import type { TerminalOpener } from "./line-mode.js";

/** The part of node-pty that is used. The package is optional, so its own types may be absent. */
interface NodePty {
  spawn(
    file: string,
    args: string[],
    options: object,
  ): {
    readonly pid: number;
    readonly fd: number;
    readonly ptsName: string;
    readonly _socket: Socket;
    write(text: string): void;
    onData(listener: (data: string) => void): void;
    onExit(listener: (exit: { exitCode: number; signal?: number }) => void): void;
    on(event: "close", listener: () => void): void;
  };
}

const RETRY_MS = 20;
const TERMINAL_READ_BYTES = 4096;
/** More than a terminal holds. A background child may never stop writing. */
const MAX_LAST_READS = 256;

/** node-pty retries a full terminal in a busy loop, and queues without limit. */
function patientWriter(descriptor: number, isOpen: () => boolean): (text: string) => void {
  let backlog: Buffer = Buffer.alloc(0);
  const flush = (): void => {
    try {
      while (backlog.length > 0 && isOpen()) backlog = backlog.subarray(writeSync(descriptor, backlog));
    } catch (error) {
      if (codeOf(error) === "EAGAIN") return void setTimeout(flush, RETRY_MS).unref();
    }
    backlog = Buffer.alloc(0);
  };
  return (text) => {
    refuseBacklog(backlog.length);
    const idle = backlog.length === 0;
    backlog = Buffer.concat([backlog, Buffer.from(text)]);
    if (idle) flush();
  };
}

/**
 * The stream is closed with output unread in two ways: libuv takes a hang-up after a short read for the end, and
 * node-pty gives up 200 ms after the exit, however busy this process was. So the rest is read just before it closes.
 */
function readRestOnClose(socket: Socket, descriptor: number, onBytes: (bytes: Buffer) => void): void {
  const destroy = socket.destroy.bind(socket);
  socket.destroy = (error) => {
    try {
      for (let reads = 0; reads < MAX_LAST_READS && !socket.destroyed; reads++) {
        const bytes = Buffer.allocUnsafe(TERMINAL_READ_BYTES);
        const size = readSync(descriptor, bytes);
        if (size === 0) break;
        onBytes(bytes.subarray(0, size));
      }
    } catch {
      // A terminal with nothing left answers EIO or EAGAIN.
    }
    return destroy(error);
  };
}

export function loadNodeTerminal(): TerminalOpener {
  // Through `createRequire`, so that no bundler follows it into the single binary.
  const library = createRequire(import.meta.url)("node-pty") as NodePty;
  return ({ argv: [file = "", ...args], cwd, env, onOutput }, { columns, rows }) => {
    const defined = Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined));
    const pty = library.spawn(file, args, { name: TERMINAL_NAME, cols: columns, rows, cwd, env: defined });
    const windows = process.platform === "win32";
    pty.onData((data) => onOutput("stdout", Buffer.from(data, windows ? "utf8" : "latin1")));
    const exited = new Promise<number>((resolve) =>
      pty.onExit(({ exitCode, signal }) => resolve(signal ? 128 + signal : exitCode)),
    );
    if (windows) return { pid: pty.pid, exited, write: (text) => pty.write(text) };
    // Byte for byte, so that no half of a character waits in the stream while the rest is read past it.
    const { _socket: socket } = pty;
    socket.setEncoding("latin1");
    readRestOnClose(socket, pty.fd, (bytes) => onOutput("stdout", bytes));
    let open = true;
    pty.on("close", () => (open = false));
    return { pid: pty.pid, exited, inheritable: pty.fd, device: pty.ptsName, write: patientWriter(pty.fd, () => open) };
  };
}
