import type { ImageType } from "./header.js";

function pngIsWhole(bytes: Buffer): boolean {
  for (let at = 8; at + 12 <= bytes.length; at += 12 + bytes.readUInt32BE(at))
    if (bytes.toString("latin1", at + 4, at + 8) === "IEND") return true;
  return false;
}

function gifIsWhole(bytes: Buffer): boolean {
  const palette = (flags = 0): number => (flags & 0x80 ? 6 << (flags & 7) : 0);
  let [at, pictures] = [13 + palette(bytes[10]), 0];
  while (bytes[at] === 0x21 || bytes[at] === 0x2c) {
    if (bytes[at] === 0x2c) pictures++;
    at += bytes[at] === 0x21 ? 2 : 11 + palette(bytes[at + 9]);
    while (bytes[at]) at += 1 + bytes.readUInt8(at);
    at++;
  }
  return bytes[at] === 0x3b && pictures > 0;
}

function webpIsWhole(bytes: Buffer): boolean {
  const end = 8 + bytes.readUInt32LE(4);
  let [at, pictured] = [12, false];
  while (end <= bytes.length && at + 8 <= end) {
    const [kind, size] = [bytes.toString("latin1", at, at + 4), bytes.readUInt32LE(at + 4)];
    if (at + 8 + size > end) return false;
    if (kind === "VP8 " && bytes.toString("hex", at + 11, at + 14) !== "9d012a") return false;
    if (kind === "VP8L" && bytes[at + 8] !== 0x2f) return false;
    pictured ||= ["VP8 ", "VP8L", "ANMF"].includes(kind);
    at += 8 + size + (size % 2);
  }
  return pictured;
}

const CHECKS: Record<ImageType, (bytes: Buffer) => boolean> = {
  "image/png": pngIsWhole,
  // A thumbnail has an end mark too, so only decoding tells for sure.
  "image/jpeg": (bytes) => bytes.includes(Buffer.of(0xff, 0xd9)),
  "image/gif": gifIsWhole,
  "image/webp": webpIsWhole,
};

/** Whether an image's parts follow each other up to its end mark. */
export const isWhole = (bytes: Buffer, type: ImageType): boolean => CHECKS[type](bytes);
