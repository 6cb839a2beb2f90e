import { Failure } from "../../ports/failure.js";
import { quote } from "../common/text.js";

export interface Charset {
  readonly name: string;
  /** As wide as the charset's smallest character. */
  readonly lineFeed: Uint8Array;
  /** Bytes that mean nothing become U+FFFD. A BOM is a character like any other. */
  decode(bytes: Uint8Array): string;
  encode(text: string): Uint8Array;
}

const [decoder, encoder] = [new TextDecoder("utf-8", { ignoreBOM: true }), new TextEncoder()];

export const UTF8: Charset = {
  name: "UTF-8",
  lineFeed: Uint8Array.of(10),
  decode: (bytes) => decoder.decode(bytes),
  encode: (text) => encoder.encode(text),
};

export const HOW_TO_NAME = `Give its charset as encoding, such as "windows-1252", "cp1251", "shift_jis" or "gbk".`;

const bare = (spelled: string): string => spelled.toLowerCase().replace(/[^a-z\d]/g, "");

export const meansBase64 = (encoding: string | undefined): boolean => bare(encoding ?? "") === "base64";

/** "utf-8-sig" asks for one, and a name without a byte order leaves that to one. */
export const asksForBom = (spelled: string): boolean => /^(?:utf(?:16|32)|unicode)$|(?:sig|bom)$/.test(bare(spelled));

/** The library is loaded only for a charset other than UTF-8. */
export async function charsetNamed(spelled: string): Promise<Charset> {
  const key = bare(spelled)
    .replace(/(?:with)?(?:sig|bom)$/, "")
    .replace(/^(?:unicode|ucs2)$/, "utf16")
    .replace(/^utf(?:16|32)$/, "$&le");
  if (/^(?:utf8|(?:cp)?65001)$/.test(key)) return UTF8;
  const { default: iconv } = await import("iconv-lite");
  // The library also has codecs that are no charsets, or in which a line can't be read by itself.
  if (/^(?:hex|base64|binary)$|utf7/.test(key) || !iconv.encodingExists(key))
    throw new Failure(
      `encoding ${quote(spelled.slice(0, 40))} is not a known charset. Leave it out, give one such as "utf-8", ` +
        `"utf-16le", "windows-1252" or "shift_jis", or give "base64" to read or write bytes.`,
    );
  return {
    name: /^utf\d\d[lb]e$/.test(key) ? `UTF-${key.slice(3).toUpperCase()}` : spelled.trim().slice(0, 40),
    lineFeed: iconv.encode("\n", key),
    decode: (bytes) => iconv.decode(bytes, key, { stripBOM: false }),
    encode: (text) => iconv.encode(text, key, { addBOM: false }),
  };
}

/** The charset that a tool's `encoding` argument names, if it names one. */
export async function charsetGiven(encoding: string | undefined): Promise<Charset | undefined> {
  return /^(?:text|auto|)$/.test(bare(encoding ?? "")) ? undefined : charsetNamed(encoding ?? "");
}

/** The first character that the charset has no bytes for. */
export function unencodable(text: string, charset: Charset): string | undefined {
  const survives = (part: string): boolean => charset.decode(charset.encode(part)) === part;
  return charset === UTF8 || survives(text) ? undefined : [...new Set(text)].find((one) => !survives(one));
}
