import { Failure } from "../../ports/failure.js";
import { concat } from "../common/bytes.js";
import { quote } from "../common/text.js";
import { type Charset, HOW_TO_NAME, unencodable } from "./charset.js";
import { type Decoded, isAscii, unitBytes } from "./encoding.js";
import { codePoint } from "./look-alikes.js";
import { CHARS_PER_STEP, type Pace } from "./pace.js";

/** Text that takes the place of a stretch. */
export interface Splice {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

export interface Content extends Decoded {
  readonly bytes: Uint8Array;
}

const MAX_CHARACTER_BYTES = 4;

const uncertain = (outcome: string, risk: string): Failure =>
  new Failure(`${outcome}: the file is not valid UTF-8, so its charset is not certain, and ${risk}. ${HOW_TO_NAME}`);

/** Refuses text that would not read back from the file as it was given. */
export function checkWritable(text: string, { charset, certain }: Omit<Decoded, "text">, outcome: string): void {
  if (!certain && !isAscii(text)) throw uncertain(outcome, "text beyond ASCII might be written as the wrong bytes");
  const foreign = unencodable(text, charset);
  if (foreign !== undefined)
    throw new Failure(
      `${outcome}: ${charset.name} lacks a character of the new text. Do without it, or write the whole file ` +
        `with write_file and encoding "utf-8".\nThe character is ${quote(foreign)} (${codePoint(foreign)}).`,
    );
}

const misfit = (charset: Charset): Failure =>
  new Failure(
    `Nothing was changed: the edit touches bytes that are not valid ${charset.name}, and would not read back as ` +
      "given. Check encoding, or edit other text.",
  );

/** How many of the bytes spell the text. Encoding it tells, unless the charset has other bytes for it too, or none. */
function lengthIn(bytes: Uint8Array, text: string, charset: Charset): number {
  const usual = charset.encode(text);
  let same = 0;
  while (same < usual.length && usual[same] === bytes[same]) same++;
  if (same === usual.length) return same;
  const unit = unitBytes({ charset });
  const read = (units: number): string => charset.decode(bytes.subarray(0, units * unit));
  let [low, high] = [0, text.length * MAX_CHARACTER_BYTES];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (read(middle).length < text.length) low = middle + 1;
    else high = middle;
  }
  for (let units = low + MAX_CHARACTER_BYTES; units >= low; units--)
    if (read(units) === text) return Math.min(bytes.length, units * unit);
  throw misfit(charset);
}

/** Whether Shift-JIS, GBK, Big5 or their like could have one character on both sides of this offset. */
function maySplitCharacter(bytes: Uint8Array, at: number): boolean {
  const [earlier = 0, last = 0, next = 0, later = 0] = [-2, -1, 0, 1].map((step) => bytes[at + step]);
  const digit = (byte: number): boolean => byte >= 0x30 && byte <= 0x39;
  // GB18030 also has characters of four bytes, of which the second and fourth are digits.
  if (last > 0x80) return next >= 0x40 || (digit(next) && (later > 0x80 || digit(earlier)));
  return earlier > 0x80 && digit(last) && next > 0x80 && digit(later);
}

/**
 * Applies ascending splices to the bytes themselves, so that all others stay even where decoding loses something.
 * Where the charset is not certain, no splice may start or end inside what could be one character.
 */
export async function splice(content: Content, splices: readonly Splice[], pace: Pace): Promise<Content> {
  const { bytes, text, charset, certain } = content;
  let [position, offset] = [0, 0];
  const advance = async (target: number): Promise<number> => {
    while (position < target) {
      let end = Math.min(target, position + CHARS_PER_STEP);
      if (end < target && (text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
      offset += lengthIn(bytes.subarray(offset), text.slice(position, end), charset);
      position = end;
      await pace();
    }
    if (!certain && maySplitCharacter(bytes, offset))
      throw uncertain("Nothing was changed", "the edit might start or end inside a character of two bytes");
    return offset;
  };
  const encoded = new Map<string, Uint8Array>();
  const [parts, pieces]: [Uint8Array[], string[]] = [[], []];
  for (const { start, end, text: inserted } of splices) {
    if (!encoded.has(inserted)) {
      checkWritable(inserted, content, "Nothing was changed");
      encoded.set(inserted, charset.encode(inserted));
    }
    pieces.push(text.slice(position, start), inserted);
    parts.push(bytes.subarray(offset, await advance(start)), encoded.get(inserted) as Uint8Array);
    await advance(end);
  }
  const changed = {
    ...content,
    bytes: concat([...parts, bytes.subarray(offset)]),
    text: pieces.join("") + text.slice(position),
  };
  if (charset.decode(changed.bytes) !== changed.text) throw misfit(charset);
  return changed;
}
