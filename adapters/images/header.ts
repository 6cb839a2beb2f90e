import type { Size } from "../../ports/geometry.js";

export type ImageType = "image/png" | "image/jpeg" | "image/gif" | "image/webp";

export interface ImageHeader extends Size {
  readonly mimeType: ImageType;
}

const isFrameMarker = (marker: number): boolean =>
  marker >= 0xc0 && marker <= 0xcf && ![0xc4, 0xc8, 0xcc].includes(marker);

/** The segments before a JPEG's picture data. */
function* jpegSegments(bytes: Buffer): Generator<{ marker: number; body: Buffer }> {
  for (let at = 2; at + 4 <= bytes.length && bytes[at] === 0xff && bytes[at + 1] !== 0xda;) {
    const marker = bytes.readUInt8(at + 1);
    const end = marker === 0xff ? at + 1 : at + 2 + bytes.readUInt16BE(at + 2);
    if (marker !== 0xff) yield { marker, body: bytes.subarray(at + 4, end) };
    at = end;
  }
}

function jpegSize(bytes: Buffer): Size | undefined {
  for (const { marker, body } of jpegSegments(bytes)) {
    if (isFrameMarker(marker)) return { width: body.readUInt16BE(3), height: body.readUInt16BE(1) };
  }
  return undefined;
}

function webpSize(bytes: Buffer): Size | undefined {
  switch (bytes.toString("latin1", 12, 16)) {
    case "VP8 ":
      return { width: bytes.readUInt16LE(26) & 0x3fff, height: bytes.readUInt16LE(28) & 0x3fff };
    case "VP8L":
      return { width: (bytes.readUInt32LE(21) & 0x3fff) + 1, height: ((bytes.readUInt32LE(21) >>> 14) & 0x3fff) + 1 };
    case "VP8X":
      return { width: bytes.readUIntLE(24, 3) + 1, height: bytes.readUIntLE(27, 3) + 1 };
    default:
      return undefined;
  }
}

const FORMATS: readonly [ImageType, RegExp, (bytes: Buffer) => Size | undefined][] = [
  [
    "image/png",
    /^\x89PNG\r\n\x1a\n....IHDR/s,
    (bytes) => ({ width: bytes.readUInt32BE(16), height: bytes.readUInt32BE(20) }),
  ],
  ["image/jpeg", /^\xff\xd8\xff/, jpegSize],
  ["image/gif", /^GIF8[79]a/, (bytes) => ({ width: bytes.readUInt16LE(6), height: bytes.readUInt16LE(8) })],
  ["image/webp", /^RIFF....WEBP/s, webpSize],
];

/** An image's type and size, without decoding it. Undefined for anything else, and for a damaged header. */
export function readHeader(bytes: Buffer): ImageHeader | undefined {
  const start = bytes.toString("latin1", 0, 16);
  const format = FORMATS.find(([, signature]) => signature.test(start));
  try {
    const size = format?.[2](bytes);
    return format && size && size.width > 0 && size.height > 0 ? { mimeType: format[0], ...size } : undefined;
  } catch {
    return undefined;
  }
}

/** How a camera says that its JPEG must be turned or mirrored, from 1 (upright) to 8. */
export function exifOrientation(bytes: Buffer): number {
  const exif = [...jpegSegments(bytes)].find(
    ({ marker, body }) => marker === 0xe1 && body.toString("latin1", 0, 4) === "Exif",
  );
  if (!exif) return 1;
  try {
    const tiff = new DataView(exif.body.buffer, exif.body.byteOffset + 6, exif.body.length - 6);
    const little = tiff.getUint8(0) === 0x49;
    const table = tiff.getUint32(4, little);
    for (let index = 0; index < tiff.getUint16(table, little); index++) {
      const entry = table + 2 + index * 12;
      if (tiff.getUint16(entry, little) === 0x0112) return tiff.getUint16(entry + 8, little);
    }
  } catch {
    // Damaged metadata leaves the picture itself usable.
  }
  return 1;
}
