import { close, fstatSync, mkdirSync, openSync, readSync, renameSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import type { AuditEntry, AuditPort, Log } from "../../ports/audit.js";
import { codeOf, messageOf } from "../../ports/failure.js";

export const AUDIT_FILE = "audit.jsonl";
/** Rotated parts, whose names sort by age. */
export const AUDIT_PART = /^audit-\d{8}T\d{9}Z-[\d-]+\.jsonl$/;

const ROTATE_AT_BYTES = 10 * 1024 * 1024;
const HOLD_MS = 200;
const NEWLINE = 0x0a;

/**
 * Several processes share the file and any of them may rotate it, so it is held open only briefly, and its name is
 * checked for each line.
 */
export function createAuditFile(stateDir: string, log: Log, rotateAtBytes: number = ROTATE_AT_BYTES): AuditPort {
  const file = join(stateDir, AUDIT_FILE);
  let knownSize = 0;
  let rotations = 0;
  let lost = 0;
  let lastError = "";
  let failing = false;

  const open = (): number => {
    try {
      return openSync(file, "a+", 0o600);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
      mkdirSync(stateDir, { recursive: true, mode: 0o700 });
      return openSync(file, "a+", 0o600);
    }
  };

  let held: { descriptor: number; inode: number } | undefined;
  const letGo = (): void => {
    // Not in place, and with no error to report: this also runs from a timer.
    if (held) close(held.descriptor, () => undefined);
    held = undefined;
  };
  const holding = setTimeout(letGo, HOLD_MS).unref();

  const append = (line: string): void => {
    let stats = held && statSync(file, { throwIfNoEntry: false });
    if (!held || stats?.ino !== held.inode) {
      letGo();
      const descriptor = open();
      stats = fstatSync(descriptor);
      held = { descriptor, inode: stats.ino };
      holding.refresh();
    }
    // A line torn by a crash or a full disk must not swallow the next one.
    const last = stats.size > 0 && stats.size !== knownSize ? Buffer.alloc(1) : undefined;
    if (last) readSync(held.descriptor, last, 0, 1, stats.size - 1);
    const bytes = Buffer.from(last && last[0] !== NEWLINE ? `\n${line}` : line);
    if (writeSync(held.descriptor, bytes) < bytes.length) throw new Error("the disk is full");
    knownSize = stats.size + bytes.length;
  };

  const rotate = (): void => {
    try {
      letGo();
      renameSync(
        file,
        join(
          stateDir,
          `audit-${new Date().toISOString().replace(/[-:.]/g, "")}-` +
            `${process.pid}-${String(++rotations).padStart(6, "0")}.jsonl`,
        ),
      );
    } catch {
      // Another process rotated it, or has it open on Windows. The next line tries again.
    }
  };

  return {
    record(entry: AuditEntry) {
      try {
        append(`${JSON.stringify(entry)}\n`);
        failing = false;
        if (knownSize >= rotateAtBytes) rotate();
      } catch (error) {
        lost++;
        lastError = messageOf(error);
        if (!failing) log(`The audit log can't be written: ${lastError}`);
        failing = true;
      }
    },
    fault: () =>
      lost === 0
        ? undefined
        : `${file} ${failing ? "can't be written" : "could not be written for a while"} (${lastError}). ` +
          `Records lost: ${lost}.`,
  };
}
