import { setImmediate as nextTurn } from "node:timers/promises";
import type { Rect, Size } from "../../ports/geometry.js";

/** Rows of RGBA, top first. */
export interface Pixels extends Size {
  readonly data: Uint8Array;
}

const PIXELS_PER_TURN = 500_000;

/** Adds one source row to `sums`: each source pixel is shared between the one or two target pixels that it overlaps. */
function addRow(data: Uint8Array, start: number, from: number, to: number, sums: Float64Array): void {
  // Lengths are in units of 1/to of a source pixel, which keeps every boundary a whole number.
  for (let x = 0, at = start, out = 0, room = from; x < from; x++, at += 4) {
    // Colour is weighted by opacity, so that the colour of invisible pixels does not bleed in.
    const alpha = data[at + 3]!;
    for (let left = to; left > 0;) {
      const share = left < room ? left : room;
      const weight = share * alpha;
      sums[out]! += data[at]! * weight;
      sums[out + 1]! += data[at + 1]! * weight;
      sums[out + 2]! += data[at + 2]! * weight;
      sums[out + 3]! += weight;
      left -= share;
      room -= share;
      if (room === 0) {
        room = from;
        out += 4;
      }
    }
  }
}

function writeRow(sums: Float64Array, area: number, target: Uint8ClampedArray): void {
  for (let at = 0; at < sums.length; at += 4) {
    const weight = sums[at + 3]!;
    for (let channel = 0; channel < 3; channel++) target[at + channel] = sums[at + channel]! / weight;
    target[at + 3] = weight / area;
  }
}

/**
 * Scales a part of a picture down.
 * Each new pixel is the mean of the area that it covers, so thin lines and small text survive.
 */
export async function shrink(source: Pixels, part: Rect, { width, height }: Size): Promise<Pixels> {
  const data = new Uint8ClampedArray(width * height * 4);
  const row = new Float64Array(width * 4);
  const sums = new Float64Array(width * 4);
  const rowsPerTurn = Math.ceil(PIXELS_PER_TURN / part.width);
  for (let y = 0, written = 0, room = part.height; y < part.height; y++) {
    if (y % rowsPerTurn === 0) await nextTurn();
    addRow(source.data, ((part.y + y) * source.width + part.x) * 4, part.width, width, row.fill(0));
    for (let left = height; left > 0;) {
      const share = Math.min(left, room);
      for (let at = 0; at < row.length; at++) sums[at]! += row[at]! * share;
      left -= share;
      room -= share;
      if (room > 0) continue;
      writeRow(sums, part.width * part.height, data.subarray(written++ * row.length));
      sums.fill(0);
      room = part.height;
    }
  }
  return { width, height, data: new Uint8Array(data.buffer) };
}

/** Turns and mirrors a picture as its EXIF orientation asks. */
export function upright(source: Pixels, orientation: number): Pixels {
  if (orientation < 2 || orientation > 8) return source;
  const transposed = orientation >= 5;
  const fromRight = [2, 3, 7, 8].includes(orientation);
  const fromBottom = [3, 4, 6, 7].includes(orientation);
  const [width, height] = transposed ? [source.height, source.width] : [source.width, source.height];
  const from = new Uint32Array(source.data.buffer, source.data.byteOffset, width * height);
  const to = new Uint32Array(from.length);
  for (let y = 0; y < source.height; y++) {
    for (let x = 0; x < source.width; x++) {
      const across = fromRight ? source.width - 1 - x : x;
      const down = fromBottom ? source.height - 1 - y : y;
      to[transposed ? across * width + down : down * width + across] = from[y * source.width + x]!;
    }
  }
  return { width, height, data: new Uint8Array(to.buffer) };
}

export function isOpaque({ data }: Pixels): boolean {
  for (let at = 3; at < data.length; at += 4) if (data[at] !== 255) return false;
  return true;
}

/** For JPEG, which has no transparency. */
export function onWhite(source: Pixels): Pixels {
  const data = Uint8Array.from(source.data);
  for (let at = 0; at < data.length; at += 4) {
    const alpha = data[at + 3]! / 255;
    if (alpha < 1)
      for (let channel = at; channel < at + 3; channel++)
        data[channel] = Math.round(data[channel]! * alpha + 255 * (1 - alpha));
  }
  return { ...source, data };
}
