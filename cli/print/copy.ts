import type { Tally } from "../../adapters/copying/transfer.js";
import { count } from "../../domain/common/bytes.js";
import { Failure, messageOf } from "../../ports/failure.js";
import { printable } from "../../adapters/text/printable.js";
import { say } from "./output.js";

const REDRAW_MS = 100;

function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return power === 0 ? `${Math.round(bytes)} B` : `${(bytes / 1000 ** power).toFixed(1)} ${"kMGT"[power - 1]}B`;
}

function progress({ bytes, totalBytes, files }: Tally, seconds: number): string {
  if (totalBytes === 0) return "Comparing...";
  const share = Math.floor((100 * bytes) / totalBytes);
  return `${share}%  ${size(bytes)} of ${size(totalBytes)}  ${size(bytes / seconds)}/s  ${count(files, "file")}`;
}

/** Runs a copy with its progress on a terminal, then says what became of it. Resolves to the exit code. */
export async function reportCopy(
  from: string,
  copy: (tally: Tally, tell: (line: string) => void) => Promise<string>,
): Promise<number> {
  const tally: Tally = {
    totalBytes: 0,
    bytes: 0,
    copiedBytes: 0,
    files: 0,
    skipped: 0,
    withheld: 0,
    problems: new Map(),
  };
  const { stderr } = process;
  const began = performance.now();
  const draw = (line: string): unknown =>
    stderr.isTTY && stderr.write(`\r${line.slice(0, stderr.columns || 80)}\x1b[K`);
  const timer = setInterval(() => draw(progress(tally, (performance.now() - began) / 1000)), REDRAW_MS);
  let place: string;
  try {
    place = await copy(tally, (line) => {
      draw("");
      say(line);
    });
  } catch (error) {
    if (tally.totalBytes === 0) throw error;
    throw new Failure(`${messageOf(error)}\nWhat has arrived is whole. Repeat the command to copy the rest.`);
  } finally {
    clearInterval(timer);
    draw("");
    const lines = [...tally.problems].map(([name, why]) => `Not copied: ${name || from}: ${why}`);
    if (tally.withheld > 0)
      lines.push(`Not copied: ${count(tally.withheld, "entry", "entries")} that the owner hides or protects.`);
    stderr.write(lines.map((line) => `${printable(line)}\n`).join(""));
  }
  const skipped = tally.skipped > 0 ? ` Skipped ${count(tally.skipped, "file")} already there.` : "";
  say(`Copied ${count(tally.files, "file")} (${size(tally.copiedBytes)}) to ${place}.${skipped}`);
  return tally.problems.size + tally.withheld > 0 ? 1 : 0;
}
