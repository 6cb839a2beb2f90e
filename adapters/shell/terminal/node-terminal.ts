import { writeSync } from "node:fs";
import { createRequire } from "node:module";
import { codeOf } from "../../../ports/failure.js";
import { type OpenTerminal, refuseBacklog, TERMINAL_NAME } from "../launch/launch.js";

/** The part of node-pty that is used. The package is optional, so its own types may be absent. */
interface NodePty {
  spawn(
    file: string,
    args: string[],
    options: object,
  ): {
    readonly pid: number;
    readonly fd: number;
    write(text: string): void;
    onData(listener: (data: string | Buffer) => void): void;
    onExit(listener: (exit: { exitCode: number; signal?: number }) => void): void;
    on(event: "close", listener: () => void): void;
  };
}

const RETRY_MS = 20;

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

export function loadNodeTerminal(): OpenTerminal {
  // Through `createRequire`, so that no bundler follows it into the single binary.
  const library = createRequire(import.meta.url)("node-pty") as NodePty;
  return ({ argv: [file = "", ...args], cwd, env, onOutput }, { columns, rows }) => {
    const defined = Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined));
    const pty = library.spawn(file, args, { name: TERMINAL_NAME, cols: columns, rows, cwd, env: defined });
    pty.onData((data) => onOutput("stdout", Buffer.from(data)));
    const exited = new Promise<number>((resolve) =>
      pty.onExit(({ exitCode, signal }) => resolve(signal ? 128 + signal : exitCode)),
    );
    if (process.platform === "win32") return { pid: pty.pid, exited, write: (text) => pty.write(text) };
    let open = true;
    pty.on("close", () => (open = false));
    return { pid: pty.pid, exited, inheritable: pty.fd, write: patientWriter(pty.fd, () => open) };
  };
}
