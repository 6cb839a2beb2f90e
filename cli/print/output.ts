import { printable } from "../../adapters/text/printable.js";

/** Prints lines for the owner. They often quote a sandbox, so no control character gets through. */
export function say(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

export function sayJson(value: unknown): void {
  say(JSON.stringify(value));
}

export function sayNote(...lines: string[]): void {
  process.stderr.write(lines.map((line) => `note: ${printable(line)}\n`).join(""));
}

export function sayError(message: string): void {
  process.stderr.write(`error: ${message.split("\n").map(printable).join("\n")}\n`);
}

/** An ISO time as the owner's own clock showed it, to the second. */
export function localTime(iso: string): string {
  const time = new Date(iso);
  if (Number.isNaN(time.getTime())) return iso;
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace("T", " ");
}
