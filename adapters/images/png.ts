import { createInflate } from "node:zlib";
import { PNG } from "pngjs";
import { isOpaque, type Pixels } from "./pixels.js";

const COLOUR = 2;
const COLOUR_AND_ALPHA = 6;
const FILTER_UP = 2;
const INTERLACE_BYTE = 28;
/** Four 16-bit channels, and a filter byte for each row of each pass. */
const MOST_BYTES_PER_PIXEL = 10;

/** pngjs bounds what a plain PNG may inflate to, but not an interlaced one. */
async function checkInflatedSize(bytes: Buffer): Promise<void> {
  const parts: Buffer[] = [];
  for (let at = 8; at + 8 <= bytes.length; at += 12 + bytes.readUInt32BE(at)) {
    if (bytes.toString("latin1", at + 4, at + 8) === "IDAT")
      parts.push(bytes.subarray(at + 8, at + 8 + bytes.readUInt32BE(at)));
  }
  let room = bytes.readUInt32BE(16) * bytes.readUInt32BE(20) * MOST_BYTES_PER_PIXEL;
  for await (const chunk of createInflate().end(Buffer.concat(parts))) {
    if ((room -= (chunk as Buffer).length) < 0) throw new Error("it holds more data than its size allows");
  }
}

export async function decodePng(bytes: Buffer): Promise<Pixels> {
  if (bytes[INTERLACE_BYTE] !== 0) await checkInflatedSize(bytes);
  return new Promise((resolve, reject) => {
    // A damaged file can raise several errors, and one without a listener would end the process.
    new PNG().on("error", reject).parse(bytes, (error, png) => (error ? reject(error) : resolve(png)));
  });
}

export async function encodePng(pixels: Pixels): Promise<Buffer> {
  const { width, height, data } = pixels;
  const png = new PNG({
    width,
    height,
    colorType: isOpaque(pixels) ? COLOUR : COLOUR_AND_ALPHA,
    filterType: FILTER_UP,
    deflateLevel: 6,
    deflateStrategy: 0,
  });
  png.data.set(data);
  const chunks: Buffer[] = [];
  await new Promise((resolve, reject) =>
    png
      .on("data", (chunk: Buffer) => chunks.push(chunk))
      .on("end", resolve)
      .on("error", reject)
      .pack(),
  );
  return Buffer.concat(chunks);
}
