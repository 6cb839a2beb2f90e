/// <reference lib="es2024.string" />
import { concat, startsWith, stringOfUnits } from "../common/bytes.js";

export type Charset = "UTF-8" | "UTF-16LE" | "UTF-16BE" | "Windows-1252";

/** How a text file's bytes are laid out, as far as its start shows. Windows-1252 shows only in decoding. */
export interface Layout {
  readonly charset: Exclude<Charset, "Windows-1252">;
  readonly bom: Uint8Array;
}

export interface Decoded {
  /** Encodes back to the very same bytes: a stray byte in UTF-8 is held as a lone surrogate. */
  readonly text: string;
  readonly charset: Charset;
}

const SNIFF_BYTES = 8192;
const NO_BOM = new Uint8Array();
export const PLAIN_UTF8: Layout = { charset: "UTF-8", bom: NO_BOM };
const BOMS = [
  ["UTF-8", [0xef, 0xbb, 0xbf]],
  ["UTF-16LE", [0xff, 0xfe]],
  ["UTF-16BE", [0xfe, 0xff]],
] as const;
/** UTF-32 starts like UTF-16, and a PDF like text. */
const BINARY_STARTS = [
  [0xff, 0xfe, 0, 0],
  [0x25, 0x50, 0x44, 0x46, 0x2d],
];
/** Bytes 0x80 to 0x9f. Some Node versions' own decoder gets these wrong. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";
const STRAY_BASE = 0xdc00;

const strictUtf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const utf8 = new TextEncoder();

/** Backspace, tabs, line ends and escape are usual in text and logs. */
const isControl = (unit: number): boolean => unit < 7 || (unit > 13 && unit < 32 && unit !== 27);

function unitsOf(bytes: Uint8Array, charset: Charset): Uint16Array {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const units = new Uint16Array(bytes.length >> 1);
  for (let index = 0; index < units.length; index++) units[index] = view.getUint16(index * 2, charset === "UTF-16LE");
  return units;
}

/** Undefined for a binary file. */
export function sniff(head: Uint8Array): Layout | undefined {
  if (BINARY_STARTS.some((start) => startsWith(head, start))) return undefined;
  for (const [charset, bom] of BOMS) if (startsWith(head, bom)) return { charset, bom: Uint8Array.from(bom) };
  const sample = head.subarray(0, SNIFF_BYTES);
  let [nuls, controls] = [0, 0];
  for (let index = 0; index < sample.length; index++) {
    const byte = sample[index] as number;
    if (byte === 0) nuls++;
    else if (isControl(byte)) controls++;
  }
  if (nuls === 0) return controls > 8 && controls * 10 > sample.length ? undefined : PLAIN_UTF8;
  // Exports and logs do get the odd NUL.
  if (controls === 0 && nuls * 20 < sample.length) return PLAIN_UTF8;
  for (const charset of ["UTF-16LE", "UTF-16BE"] as const) {
    const units = unitsOf(sample, charset);
    if (units.length > 1 && !units.some(isControl) && units.filter((unit) => unit < 128).length > units.length * 0.7)
      return { charset, bom: NO_BOM };
  }
  return undefined;
}

export const unitBytes = ({ charset }: Layout): number => (charset === "UTF-8" ? 1 : 2);

/** The length of the UTF-8 character that starts with a byte above 0x7f, or 0 if that byte is a stray. */
function sequenceLength(bytes: Uint8Array, at: number): number {
  const lead = bytes[at] as number;
  const second = bytes[at + 1] ?? 0;
  // These bounds rule out overlong forms, surrogates and anything past U+10FFFF.
  const low = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
  const high = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
  if (lead < 0xc2 || lead > 0xf4 || second < low || second > high) return 0;
  const length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (let next = 2; next < length; next++) if ((bytes[at + next] ?? 0) >> 6 !== 2) return 0;
  return length;
}

function decodeWindows1252(bytes: Uint8Array): string {
  const units = new Uint16Array(bytes);
  for (let at = 0; at < units.length; at++) {
    const byte = units[at] as number;
    if (byte >= 0x80 && byte < 0xa0) units[at] = WINDOWS_1252.charCodeAt(byte - 0x80);
  }
  return stringOfUnits(units);
}

/** Bytes that are not UTF-8 are Windows-1252, unless they look more like UTF-8 with a few stray bytes. */
function decodeLoosely(bytes: Uint8Array): Decoded {
  const units = new Uint16Array(bytes.length);
  let size = 0;
  let lead = 0;
  for (let at = 0; at < bytes.length;) {
    const byte = bytes[at] as number;
    const length = byte < 0x80 ? 1 : sequenceLength(bytes, at);
    let point = length === 0 ? STRAY_BASE + byte : length === 1 ? byte : byte & (0x7f >> length);
    for (let next = 1; next < length; next++) point = (point << 6) | ((bytes[at + next] as number) & 0x3f);
    if (point > 0xffff) units[size++] = 0xd7c0 + (point >> 10);
    units[size++] = point > 0xffff ? 0xdc00 + (point & 0x3ff) : point;
    if (length !== 1) lead += length === 0 ? -1 : 1;
    at += length || 1;
  }
  return lead < 0
    ? { charset: "Windows-1252", text: decodeWindows1252(bytes) }
    : { charset: "UTF-8", text: stringOfUnits(units.subarray(0, size)) };
}

/** `bytes` come without the BOM. An odd last byte of UTF-16 is left out. */
export function decode(bytes: Uint8Array, { charset }: Layout): Decoded {
  if (charset !== "UTF-8") return { charset, text: stringOfUnits(unitsOf(bytes, charset)) };
  try {
    return { charset, text: strictUtf8.decode(bytes) };
  } catch {
    return decodeLoosely(bytes);
  }
}

/** Text that is safe to send, and to take from a caller: half characters become U+FFFD. */
export const wellFormed = (text: string): string => text.toWellFormed();

function encodeUtf8(text: string): Uint8Array {
  const bytes = utf8.encode(text);
  if (text.isWellFormed()) return bytes;
  // The encoder made each stray into the three bytes of U+FFFD, so the rest moves up.
  let size = 0;
  for (let index = 0, from = 0; index < text.length; index++) {
    const point = text.codePointAt(index) as number;
    const length = point < 0x80 ? 1 : point < 0x800 ? 2 : point > 0xffff ? 4 : 3;
    if (point >= 0xd800 && point < 0xe000) bytes[size++] = point - STRAY_BASE;
    else for (let next = 0; next < length; next++) bytes[size++] = bytes[from + next] as number;
    from += length;
    if (length === 4) index++;
  }
  return bytes.subarray(0, size);
}

const NOT_WINDOWS_1252 = new RegExp(`[^\\x00-\\x7f\\xa0-\\xff${WINDOWS_1252}]`, "u");

/** The first character that the charset has no bytes for. */
export function unencodable(text: string, charset: Charset): string | undefined {
  return charset === "Windows-1252" ? NOT_WINDOWS_1252.exec(text)?.[0] : undefined;
}

/** Ask `unencodable` first. */
export function encode(text: string, charset: Charset, bom: Uint8Array = NO_BOM): Uint8Array {
  if (bom.length > 0) return concat(bom, encode(text, charset));
  if (charset === "UTF-8") return encodeUtf8(text);
  const view = new DataView(new ArrayBuffer(text.length * (charset === "Windows-1252" ? 1 : 2)));
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (charset === "Windows-1252")
      view.setUint8(index, unit < 256 ? unit : 0x80 + WINDOWS_1252.indexOf(text.charAt(index)));
    else view.setUint16(index * 2, unit, charset === "UTF-16LE");
  }
  return new Uint8Array(view.buffer);
}

/** Drops a UTF-8 character that a cut left unfinished at the end. */
export function wholeCharacters(bytes: Uint8Array, { charset }: Layout): Uint8Array {
  if (charset !== "UTF-8") return bytes;
  for (let back = 1; back <= 3; back++) {
    const byte = bytes[bytes.length - back] ?? 0;
    if (byte >= 0xc0) return back < (byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2) ? bytes.subarray(0, -back) : bytes;
    if (byte < 0x80) break;
  }
  return bytes;
}

export type LineEnd = "\n" | "\r\n" | "\r";

/**
 * The first line end, which stands for the file's.
 * A lone CR counts only where there is no LF at all, since logs use it to redraw a line.
 */
export function lineEndOf(text: string): LineEnd | undefined {
  const feed = text.indexOf("\n");
  if (feed < 0) return text.includes("\r") ? "\r" : undefined;
  return text[feed - 1] === "\r" ? "\r\n" : "\n";
}
