import { Failure } from "../../ports/failure.js";
import type { OpenFile } from "../../ports/fs.js";
import { quote } from "../common/text.js";
import { chunksOf, MIB } from "../common/bytes.js";
import type { Rewrite } from "./changes.js";
import {
  type Charset,
  decode,
  encode,
  type LineEnd,
  lineEndOf,
  sniff,
  unencodable,
  wellFormed,
  wholeCharacters,
} from "./encoding.js";

/** How much of an existing file is looked at to learn its encoding. */
const SAMPLE_BYTES = 8 * MIB;
const LINE_END_NAMES = { "\n": "LF", "\r\n": "CRLF", "\r": "CR" } as const;

interface Style {
  readonly charset: Charset;
  readonly bom?: Uint8Array;
  readonly lineEnd?: LineEnd;
}

interface Encoded {
  readonly bytes: Uint8Array;
  readonly notes: readonly string[];
}

async function styleOf(file: OpenFile | undefined): Promise<Style> {
  const sample = await file?.read(0, Math.min(file.size, SAMPLE_BYTES));
  const layout = sample && sniff(sample);
  if (!sample || !layout) return { charset: "UTF-8" };
  const body = sample.subarray(layout.bom.length);
  const { text, charset } = decode(sample.length === SAMPLE_BYTES ? wholeCharacters(body, layout) : body, layout);
  return { charset, bom: layout.bom, lineEnd: lineEndOf(text) };
}

function encodeAddition(text: string, { charset, lineEnd }: Style): Encoded {
  const foreign = unencodable(text, charset);
  if (foreign !== undefined)
    throw new Failure(
      `Nothing was appended: the file is ${charset}, which lacks a character of the text. ` +
        `Write the whole file instead, which makes it UTF-8.\nThe character is ${quote(foreign)}.`,
    );
  return {
    bytes: encode(lineEnd === undefined || lineEnd === "\n" ? text : text.replace(/\r?\n/g, lineEnd), charset),
    notes: [],
  };
}

function encodeWhole(text: string, { charset, bom, lineEnd }: Style): Encoded {
  const newEnd = lineEndOf(text);
  const notes =
    lineEnd && newEnd && lineEnd !== newEnd
      ? [
          `Its line ends were ${LINE_END_NAMES[lineEnd]} and are now ${LINE_END_NAMES[newEnd]}, as given; ` +
            "edit_file keeps them.",
        ]
      : [];
  const foreign = unencodable(text, charset);
  if (foreign !== undefined)
    return {
      bytes: encode(text, "UTF-8"),
      notes: [`It was ${charset}, which has no ${quote(foreign)}, so it is now UTF-8.`, ...notes],
    };
  if (charset !== "UTF-8") notes.unshift(`It is still ${charset}.`);
  return { bytes: encode(bom?.length ? text.replace(/^\ufeff/, "") : text, charset, bom), notes };
}

async function* extended(old: OpenFile, addition: Uint8Array): AsyncGenerator<Uint8Array> {
  yield* chunksOf(old);
  yield addition;
}

/** Text takes on the encoding of the file that it replaces or extends. Bytes are written as they are. */
export async function planWrite(
  old: OpenFile | undefined,
  given: string | Uint8Array,
  append: boolean,
): Promise<Rewrite & Encoded> {
  const extending = append && old !== undefined;
  const encoded =
    typeof given === "string"
      ? (extending ? encodeAddition : encodeWhole)(wellFormed(given), await styleOf(old))
      : { bytes: given, notes: [] };
  if (extending) return { ...encoded, kind: "append", content: extended(old, encoded.bytes) };
  return { ...encoded, kind: old ? "overwrite" : "create", content: [encoded.bytes] };
}
