import { Failure } from "../../ports/failure.js";
import type { OpenFile } from "../../ports/fs.js";

export const MIB: number = 1024 * 1024;

/** The first `length` bytes of a file, a piece at a time. */
export async function* chunksOf(
  file: OpenFile,
  length: number = file.size,
  signal?: AbortSignal,
): AsyncGenerator<Uint8Array> {
  for (let position = 0; position < length; position += MIB) {
    signal?.throwIfAborted();
    yield await file.read(position, Math.min(MIB, length - position));
  }
}

export function concat(parts: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((total, { length }) => total + length, 0));
  let position = 0;
  for (const part of parts) {
    whole.set(part, position);
    position += part.length;
  }
  return whole;
}

export const startsWith = (bytes: Uint8Array, start: readonly number[]): boolean =>
  start.every((byte, index) => bytes[index] === byte);

/** One UTF-16 unit for each number. */
export function stringOfUnits(units: Uint8Array | Uint16Array): string {
  const pieces: string[] = [];
  for (let start = 0; start < units.length; start += 8192)
    pieces.push(Reflect.apply(String.fromCharCode, undefined, units.subarray(start, start + 8192)) as string);
  return pieces.join("");
}

export const toBase64 = (bytes: Uint8Array): string => btoa(stringOfUnits(bytes));

/** Takes line breaks, missing padding, the URL alphabet and a `data:` prefix. */
export function fromBase64(text: string): Uint8Array {
  let units: string;
  try {
    units = atob(
      text
        .replace(/^data:[^,]{0,200};base64,/, "")
        .replaceAll("-", "+")
        .replaceAll("_", "/"),
    );
  } catch {
    throw new Failure(
      "content is not valid base64, so nothing was written. " +
        "Encode each piece by itself, or leave encoding out to write text.",
    );
  }
  const bytes = new Uint8Array(units.length);
  for (let index = 0; index < units.length; index++) bytes[index] = units.charCodeAt(index);
  return bytes;
}

export const count = (amount: number, noun: string, plural: string = `${noun}s`): string =>
  `${amount} ${amount === 1 ? noun : plural}`;
