import {
  close,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  statSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import type { AuditEntry, AuditPort, Log } from "../../ports/audit.js";
import { codeOf, isDiskFull, messageOf } from "../../ports/failure.js";
import { AuditReserve, type Gap } from "./audit-reserve.js";

export const AUDIT_FILE = "audit.jsonl";
/** Rotated parts, whose names sort by age. */
export const AUDIT_PART = /^audit-\d{8}T\d{9}Z-[\d-]+\.jsonl$/;

const ROTATE_AT_BYTES = 10 * 1024 * 1024;
const HOLD_MS = 200;
const NEWLINE = 0x0a;
const REFILL_EVERY_MS = 1000;

const joined = (first: Gap | undefined, second: Gap | undefined): Gap | undefined =>
  first && second ? { lost: first.lost + second.lost, from: first.from, to: second.to } : (first ?? second);

const gapWording = ({ lost, from, to }: Gap): string => `Records lost: ${lost}, from ${from} to ${to}.`;

function gapEntry(gap: Gap, at: string): AuditEntry {
  const detail = `The audit log could not be written. ${gapWording(gap)}`;
  return { at, tool: "gap", args: { ...gap }, ok: false, outcome: "failed", detail };
}

/**
 * Several processes share the file and any of them may rotate it, so it is held open only briefly, and its name is
 * checked for each line.
 */
export function createAuditFile(stateDir: string, log: Log, rotateAtBytes: number = ROTATE_AT_BYTES): AuditPort {
  const file = join(stateDir, AUDIT_FILE);
  let knownSize = 0;
  let rotations = 0;
  const reserve = new AuditReserve(join(stateDir, "audit.reserve"));
  let refillAt = 0;
  let onReserve = false;
  /** An earlier process may have left a gap. */
  let gapIsDue = true;
  /** The part of the gap that not even the reserve could note. */
  let unnoted: Gap | undefined;
  let pastGaps: Gap | undefined;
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
    const written = writeSync(held.descriptor, bytes);
    if (written < bytes.length) {
      // Half a line is taken back, unless another process has written behind it. Windows can't cut an appended file.
      if (process.platform !== "win32" && fstatSync(held.descriptor).size === stats.size + written)
        ftruncateSync(held.descriptor, stats.size);
      throw Object.assign(new Error("the disk is full"), { code: "ENOSPC" });
    }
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

  const appendWithReserve = (entries: readonly AuditEntry[], toTheLast: boolean): void => {
    const line = entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
    for (;;) {
      try {
        return append(line);
      } catch (error) {
        if (!isDiskFull(error)) throw error;
        onReserve = true;
        refillAt = 0;
        if (!reserve.release(Buffer.byteLength(line), toTheLast)) throw error;
      }
    }
  };

  /** A gap is written with the record that ends it, so that one long gap is one line. */
  const appendAfterGap = (entry: AuditEntry, toTheLast: boolean): void => {
    const gap = gapIsDue ? joined(reserve.gap(), unnoted) : undefined;
    appendWithReserve(gap ? [gapEntry(gap, entry.at), entry] : [entry], toTheLast);
    gapIsDue = false;
    if (!gap) return;
    reserve.noteGap(undefined);
    unnoted = undefined;
    pastGaps = joined(pastGaps, gap);
  };

  const refill = (): void => {
    if (performance.now() < refillAt) return;
    const isWhole = reserve.fill();
    refillAt = isWhole ? Infinity : performance.now() + REFILL_EVERY_MS;
    if (isWhole) onReserve = false;
  };

  const write = (entry: AuditEntry, toTheLast: boolean): boolean => {
    try {
      appendAfterGap(entry, toTheLast);
      failing = false;
      if (knownSize >= rotateAtBytes) rotate();
      refill();
    } catch (error) {
      lastError = messageOf(error);
      if (!failing) log(`The audit log can't be written: ${lastError}`);
      failing = true;
    }
    return !failing;
  };

  return {
    tryRecord: (entry) => write(entry, false),
    record(entry: AuditEntry) {
      if (write(entry, true)) return;
      gapIsDue = true;
      unnoted = joined(unnoted, { lost: 1, from: entry.at, to: entry.at });
      if (reserve.noteGap(joined(reserve.gap(), unnoted))) unnoted = undefined;
    },
    fault() {
      const gap = joined(pastGaps, joined(reserve.gap(), unnoted));
      const lost = gap ? ` ${gapWording(gap)}` : "";
      if (failing) return `${file} can't be written (${lastError}), so calls that change anything are refused.${lost}`;
      if (onReserve)
        return `The disk of ${file} is full. Once the log's reserve is used up, changes are refused.${lost}`;
      return gap && `${file} could not be written for a while.${lost}`;
    },
  };
}
