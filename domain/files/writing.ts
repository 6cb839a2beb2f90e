import { Failure } from "../../ports/failure.js";
import type { OpenFile } from "../../ports/fs.js";
import { chunksOf, MIB } from "../common/bytes.js";
import type { Rewrite } from "./changes.js";
import { asksForBom, type Charset, charsetGiven, UTF8 } from "./charset.js";
import {
  beforeLastCharacter,
  decode,
  fromFirstCharacter,
  isAscii,
  layoutOf,
  type LineEnd,
  lineEndOf,
  PLAIN_UTF8,
  unitBytes,
  wellFormed,
} from "./encoding.js";
import { checkWritable } from "./splicing.js";

/** How much of an existing file is looked at in one piece to learn its charset. */
const SAMPLE_BYTES = MIB;
const LINE_END_NAMES = { "\n": "LF", "\r\n": "CRLF", "\r": "CR" } as const;

interface Style {
  readonly charset: Charset;
  readonly certain: boolean;
  readonly bom?: Uint8Array;
  readonly lineEnd?: LineEnd;
}

interface Encoded {
  readonly bytes: Uint8Array;
  readonly notes: readonly string[];
}

/** An append must cost the same however long the log is. */
const LOOK_BACK_BYTES = 8 * 1024 ** 2;

/** `thorough` also looks past the start, from the end back to the first piece that is more than ASCII. */
async function styleOf(file: OpenFile | undefined, named: Charset | undefined, thorough: boolean): Promise<Style> {
  const head = await file?.read(0, Math.min(file.size, SAMPLE_BYTES));
  const layout = head && (await layoutOf(head, named));
  if (!file || !head || !layout) return { charset: named ?? UTF8, certain: true };
  const body = head.subarray(layout.bom.length);
  const start = await decode(head.length < file.size ? beforeLastCharacter(body, layout) : body, layout);
  let { certain } = start;
  const open = thorough && layout.charset === UTF8 && layout.bom.length === 0;
  const limit = Math.max(head.length, file.size - LOOK_BACK_BYTES);
  for (let end = file.size; open && certain && end > limit; end -= SAMPLE_BYTES) {
    const piece = await file.read(end - SAMPLE_BYTES, SAMPLE_BYTES);
    const whole = fromFirstCharacter(end < file.size ? beforeLastCharacter(piece, PLAIN_UTF8) : piece, PLAIN_UTF8);
    const later = await decode(whole, layout);
    certain = later.certain;
    if (!isAscii(later.text) || !isAscii(start.text)) break;
  }
  return { charset: start.charset, certain, bom: layout.bom, lineEnd: lineEndOf(start.text) };
}

function encodeAddition(text: string, style: Style, size: number): Encoded {
  const { charset, lineEnd } = style;
  checkWritable(text, style, "Nothing was appended");
  if (size % unitBytes(style) !== 0)
    throw new Failure(
      `Nothing was appended: the file ends in half a ${charset.name} character, which would garble what follows. ` +
        "Write the whole file instead.",
    );
  return {
    bytes: charset.encode(lineEnd === undefined || lineEnd === "\n" ? text : text.replace(/\r?\n/g, lineEnd)),
    notes: [],
  };
}

/** A named charset is the one to write, whatever the file was. */
function encodeWhole(text: string, old: Style, named: Charset | undefined, wantsBom: boolean): Encoded {
  const { lineEnd } = old;
  const newEnd = lineEndOf(text);
  const notes =
    lineEnd && newEnd && lineEnd !== newEnd
      ? [
          `Its line ends were ${LINE_END_NAMES[lineEnd]} and are now ${LINE_END_NAMES[newEnd]}, as given; ` +
            "edit_file keeps them.",
        ]
      : [];
  const charset = named ?? old.charset;
  checkWritable(text, { charset, certain: named !== undefined || old.certain }, "Nothing was written");
  const same = old.certain && charset.name === old.charset.name;
  if (named && !same) notes.unshift(`It was ${old.certain ? old.charset.name : "not UTF-8"} and is now ${named.name}.`);
  else if (same && charset !== UTF8) notes.unshift(`It is ${named ? "" : "still "}${charset.name}.`);
  const marked = wantsBom || (same && Boolean(old.bom?.length));
  return { bytes: charset.encode(marked ? text.replace(/^\ufeff?/, "\ufeff") : text), notes };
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
  encoding?: string,
): Promise<Rewrite & Encoded> {
  const extending = append && old !== undefined;
  const encodeText = async (text: string): Promise<Encoded> => {
    const named = await charsetGiven(encoding);
    const style = await styleOf(old, extending || !old ? named : undefined, !isAscii(text));
    return extending && old.size > 0
      ? encodeAddition(text, style, old.size)
      : encodeWhole(text, style, named, asksForBom(encoding ?? ""));
  };
  const encoded = typeof given === "string" ? await encodeText(wellFormed(given)) : { bytes: given, notes: [] };
  if (extending) return { ...encoded, kind: "append", content: extended(old, encoded.bytes) };
  return { ...encoded, kind: old ? "overwrite" : "create", content: [encoded.bytes] };
}
