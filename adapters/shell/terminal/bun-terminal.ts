import { after } from "../../process/timer.js";
import { exitCodeOf, refuseBacklog, TERMINAL_NAME } from "../launch/launch.js";
import type { TerminalOpener } from "./line-mode.js";

/** The part of Bun that is used. */
declare const Bun: {
  spawn(
    argv: readonly string[],
    options: object,
  ): {
    readonly pid: number;
    readonly exited: Promise<number>;
    readonly exitCode: number | null;
    readonly signalCode: string | null;
    readonly terminal: {
      readonly closed: boolean;
      readonly localFlags: number;
      write(text: string): number;
      close(): void;
    };
  };
};

/** When a background child holds the terminal open, how long the shell's own last output may take. */
const LINGER_MS = 200;

export const openBunTerminal: TerminalOpener = ({ argv, cwd, env, onOutput }, { columns, rows }) => {
  let backlog = 0;
  let onClosed!: () => void;
  const closed = new Promise<void>((resolve) => (onClosed = resolve));
  const child = Bun.spawn(argv, {
    cwd,
    env: { ...env, TERM: TERMINAL_NAME },
    windowsHide: true,
    terminal: {
      name: TERMINAL_NAME,
      cols: columns,
      rows,
      data: (_terminal: unknown, bytes: Uint8Array) =>
        onOutput("stdout", Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)),
      drain: () => (backlog = 0),
      exit: () => onClosed(),
    },
  });
  return {
    pid: child.pid,
    localFlags: () => child.terminal.localFlags,
    exited: child.exited.then(async () => {
      await Promise.race([closed, new Promise<void>((resolve) => after(LINGER_MS, resolve))]);
      child.terminal.close();
      return exitCodeOf({ code: child.exitCode, signal: child.signalCode });
    }),
    write(text) {
      refuseBacklog(backlog);
      backlog += Buffer.byteLength(text);
      if (!child.terminal.closed) child.terminal.write(text);
    },
  };
};
