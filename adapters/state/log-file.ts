import { appendFileSync, copyFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import type { Log } from "../../ports/audit.js";
import { printable } from "../text/printable.js";

const MAX_LOG_BYTES = 1024 * 1024;
const MAX_LINE_CHARS = 4000;

export const logPath = (stateDir: string): string => join(stateDir, "host.log");

/** `echo` also gets each line, for an agent in the foreground. */
export function createLogFile(stateDir: string, echo?: (line: string) => void): Log {
  const file = logPath(stateDir);
  return (message) => {
    const line = `${new Date().toISOString()} ${printable(message.slice(0, MAX_LINE_CHARS))}\n`;
    echo?.(line);
    try {
      // Copied and emptied, not renamed: a supervisor holds this file open as the agent's output.
      if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES) {
        copyFileSync(file, `${file}.1`);
        truncateSync(file);
      }
      appendFileSync(file, line, { mode: 0o600 });
    } catch {
      // There is nowhere left to report it, and calls must go on.
    }
  };
}
