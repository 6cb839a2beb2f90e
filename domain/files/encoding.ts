/// <reference lib="es2024.string" />
import { startsWith } from "../common/bytes.js";
import { type Charset, charsetNamed, HOW_TO_NAME, UTF8 } from "./charset.js";

/** How a text file's bytes are laid out, as far as its start and the caller say. */
export interface Layout {
  readonly charset: Charset;
  readonly bom: Uint8Array;
  readonly named?: Charset;
}

export interface Decoded {
  readonly text: string;
  readonly charset: Charset;
  /** False when the charset is only a way to show the bytes. */
  readonly certain: boolean;
  readonly note?: string;
}

const SAMPLE_BYTES = 8192;
const NO_BOM = new Uint8Array();
export const PLAIN_UTF8: Layout = { charset: UTF8, bom: NO_BOM };
const BOMS = [
  ["UTF-8", [0xef, 0xbb, 0xbf]],
  ["UTF-32LE", [0xff, 0xfe, 0, 0]],
  ["UTF-32BE", [0, 0, 0xfe, 0xff]],
  ["UTF-16LE", [0xff, 0xfe]],
  ["UTF-16BE", [0xfe, 0xff]],
] as const;
/** Backspace, tabs, line ends and escape are usual in text and logs. */
const CONTROLS = /[\x01-\x06\x0e-\x1a\x1c-\x1f]/g;
const strictUtf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

const occurrences = (text: string, pattern: RegExp): number => text.length - text.replace(pattern, "").length;
export const isAscii = (text: string): boolean => !/[^\x00-\x7f]/.test(text);
export const unitBytes = ({ charset }: Pick<Layout, "charset">): number => charset.lineFeed.length;

/** Text that is safe to send, and to take from a caller: half characters become U+FFFD. */
export const wellFormed = (text: string): string => text.toWellFormed();

/** Undefined for a binary file. A BOM counts for more than a name, which models give out of habit. */
export async function layoutOf(head: Uint8Array, named?: Charset): Promise<Layout | undefined> {
  for (const [name, bom] of BOMS)
    if (startsWith(head, bom)) return { charset: await charsetNamed(name), bom: Uint8Array.from(bom), named };
  const plain = { charset: named ?? UTF8, bom: NO_BOM, named };
  if (unitBytes(plain) > 1) return plain;
  const sample = head.subarray(0, SAMPLE_BYTES);
  const text = UTF8.decode(sample);
  if (text.startsWith("%PDF-")) return undefined;
  const [nuls, controls] = [occurrences(text, /\0/g), occurrences(text, CONTROLS)];
  if (nuls === 0) return controls > 8 && controls * 10 > sample.length ? undefined : plain;
  // Exports and logs do get the odd NUL.
  if (controls === 0 && nuls * 20 < sample.length) return plain;
  // Windows programs write UTF-16 without a BOM too. It counts as text only when it is mostly ASCII.
  for (const name of ["UTF-16LE", "UTF-16BE"]) {
    const charset = await charsetNamed(name);
    const wide = charset.decode(sample);
    const readable = wide.length > 1 && !wide.includes("\0") && occurrences(wide, CONTROLS) === 0;
    if (readable && occurrences(wide, /[\x00-\x7f]/g) > wide.length * 0.7) return { ...plain, charset };
  }
  return undefined;
}

export function asUtf8(bytes: Uint8Array): string | undefined {
  try {
    return strictUtf8.decode(bytes);
  } catch {
    return undefined;
  }
}

function decodeOther(bytes: Uint8Array, { charset, bom, named }: Layout): Decoded {
  const text = charset.decode(bytes);
  const read = `Read as ${charset.name}`;
  const note =
    bom.length > 0
      ? `The file is ${charset.name}.`
      : named !== charset
        ? `${read}, though it has no BOM. If that is wrong, give its charset as encoding.`
        : text.includes("\ufffd")
          ? `${read}, in which some of its bytes mean nothing (shown as U+FFFD). Check encoding.`
          : unitBytes({ charset }) === 1 && !isAscii(asUtf8(bytes) ?? "")
            ? `${read}, but it is valid UTF-8, which is more likely. Check encoding.`
            : undefined;
  return { text, charset, certain: true, note };
}

/** `bytes` come without the BOM. What is not UTF-8 and has no name is shown as Windows-1252, and is not certain. */
export async function decode(bytes: Uint8Array, layout: Layout): Promise<Decoded> {
  if (layout.charset !== UTF8) return decodeOther(bytes, layout);
  const valid = asUtf8(bytes);
  if (valid !== undefined) return { text: valid, charset: UTF8, certain: true };
  const text = UTF8.decode(bytes);
  const fewStrays = occurrences(text, /\ufffd/g) * 2 <= occurrences(text, /[^\x00-\x7f]/g);
  const certain = layout.bom.length > 0 || (fewStrays && layout.named === UTF8);
  const strays = "Some bytes are not UTF-8, and are shown as U+FFFD";
  if (certain) return { text, charset: UTF8, certain, note: `${strays}.` };
  if (fewStrays || layout.named)
    return { text, charset: UTF8, certain, note: `${strays}, so the charset is not certain. ${HOW_TO_NAME}` };
  const charset = await charsetNamed("Windows-1252");
  const note = `Not UTF-8, so read as Windows-1252, which is not certain. ${HOW_TO_NAME}`;
  return { text: charset.decode(bytes), charset, certain, note };
}

/** Drops what a cut may have left of a UTF-8 character at the end. */
export function beforeLastCharacter(bytes: Uint8Array, layout: Layout): Uint8Array {
  const lead = bytes.subarray(-4).findLastIndex((byte) => byte >> 6 !== 2) - Math.min(4, bytes.length);
  return unitBytes(layout) === 1 && (bytes.at(-1) ?? 0) > 0x7f ? bytes.subarray(0, lead) : bytes;
}

/** Drops what a cut may have left of a character at the start. No byte below 0x30 is ever a part of a longer one. */
export function fromFirstCharacter(bytes: Uint8Array, layout: Layout): Uint8Array {
  if (unitBytes(layout) > 1) return bytes;
  const starts = (byte: number): boolean => (layout.charset === UTF8 ? byte >> 6 !== 2 : byte < 0x30);
  return bytes.subarray(Math.max(0, bytes.subarray(0, 2048).findIndex(starts)));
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
