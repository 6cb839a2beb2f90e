import { Failure } from "../../ports/failure.js";
import type { OpenFile } from "../../ports/fs.js";
import { quote } from "../common/text.js";
import { MIB } from "../common/bytes.js";
import type { Rewrite } from "./changes.js";
import { type Charset, UTF8 } from "./charset.js";
import { decode, layoutOf, type LineEnd, lineEndOf, wellFormed } from "./encoding.js";
import { findMatches } from "./matching.js";
import { CHARS_PER_STEP, type Pace } from "./pace.js";
import { type Content, splice, type Splice } from "./splicing.js";

const MAX_EDIT_BYTES = 32 * MIB;
/** Each edit passes over the whole text, and the call must fit its deadline. */
const MAX_SCANNED_BYTES = 128 * MIB;

export interface Edit {
  readonly oldText: string;
  readonly newText: string;
  readonly replaceAll?: boolean | null;
}

export interface EditPlan extends Rewrite {
  /** The file's text as a reader sees it, with LF line ends. */
  readonly before: string;
  readonly after: string;
  readonly replacements: number;
  readonly notes: readonly string[];
}

interface Tools {
  readonly flatten: (text: string) => Promise<string>;
  readonly pace: Pace;
}

/** Converts a text a slice at a time. No cut falls inside a character or a CRLF. */
async function inSlices<T>(text: string, pace: Pace, convert: (slice: string) => T): Promise<T[]> {
  const converted: T[] = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + CHARS_PER_STEP;
    if (text[end] === "\n" || (text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    converted.push(convert(text.slice(start, end)));
    await pace();
  }
  return converted;
}

/** Turns ascending positions in the flattened text into positions in the text itself, and tells each one's line end. */
function walker(text: string, usual: LineEnd): { position(flat: number): number; lineEnd(position: number): LineEnd } {
  let [pair, pairsPassed, feed] = [text.indexOf("\r\n"), 0, text.indexOf("\n")];
  return {
    position(flat) {
      for (; pair >= 0 && pair - pairsPassed < flat; pair = text.indexOf("\r\n", pair + 2)) pairsPassed++;
      return flat + pairsPassed;
    },
    lineEnd(position) {
      if (feed >= 0 && feed < position) feed = text.indexOf("\n", position);
      return feed < 0 ? usual : text[feed - 1] === "\r" ? "\r\n" : "\n";
    },
  };
}

async function applyEdit(
  content: Content,
  flat: string,
  edit: Edit,
  label: string,
  { flatten, pace }: Tools,
): Promise<{ content: Content; replacements: number; note?: string }> {
  const { text, charset, certain } = content;
  const [oldText, newText] = [await flatten(edit.oldText), await flatten(edit.newText)];
  const rewritable = certain && charset === UTF8 && !oldText.includes("\ufffd");
  const wanted = { oldText, newText, replaceAll: edit.replaceAll === true, label, rewritable };
  const { starts, splices, note } = await findMatches(flat, wanted, pace).catch((error: unknown) => {
    throw error instanceof Failure && content.note ? new Failure(`${error.message}\n${content.note}`) : error;
  });
  if (text.length + starts.length * (newText.length - oldText.length) > MAX_EDIT_BYTES)
    throw new Failure(`Nothing was changed: the file would grow beyond ${MAX_EDIT_BYTES / MIB} MiB.`);
  // A match that starts inside a character is a false one, so an empty splice has each start checked too.
  const checks: Splice[] = certain ? [] : starts.map((start) => ({ start, end: start, text: "" }));
  const walk = walker(text, lineEndOf(text) ?? lineEndOf(edit.newText) ?? "\n");
  const placed = [...checks, ...splices]
    .sort((a, b) => a.start - b.start)
    .map((one) => {
      const start = walk.position(one.start);
      return { start, text: one.text.replaceAll("\n", walk.lineEnd(start)), end: walk.position(one.end) };
    });
  return { content: await splice(content, placed, pace), replacements: starts.length, note };
}

/** Matches whatever the line ends, and changes no byte outside the edits. */
export async function planEdit(
  file: OpenFile,
  path: string,
  edits: readonly Edit[],
  named: Charset | undefined,
  pace: Pace,
): Promise<EditPlan> {
  if (file.size > MAX_EDIT_BYTES)
    throw new Failure(
      `${quote(path)} has ${file.size} bytes, and edit_file takes at most ${MAX_EDIT_BYTES / MIB} MiB. ` +
        "Change it with a command instead.",
    );
  const allowed = Math.floor(MAX_SCANNED_BYTES / file.size);
  if (edits.length > allowed)
    throw new Failure(
      `Nothing was changed: a file of ${file.size} bytes takes at most ${allowed} edits in one call. ` +
        "Send them in several calls.",
    );
  const bytes = await file.read(0, file.size);
  const layout = await layoutOf(bytes, named);
  if (!layout)
    throw new Failure(
      `${quote(path)} is a binary file, so it has no text to edit. Replace it with write_file and encoding "base64".`,
    );
  const body = bytes.subarray(layout.bom.length);
  let content: Content = { ...(await decode(body, layout)), bytes: body };
  const [original, notes] = [content.text, content.note ? [content.note] : []];
  await pace();
  const lineEnds = lineEndOf(original) === "\r" ? /\r\n?/ : /\r\n/;
  const flatten = async (text: string): Promise<string> =>
    (await inSlices(text, pace, (slice) => wellFormed(slice).split(lineEnds).join("\n"))).join("");

  const before = await flatten(original);
  let [after, replacements] = [before, 0];
  for (const [index, edit] of edits.entries()) {
    const label =
      edits.length === 1 ? "oldText" : `oldText of edit ${index + 1}${index > 0 ? ", after the edits before it," : ""}`;
    const applied = await applyEdit(content, after, edit, label, { flatten, pace });
    content = applied.content;
    if (applied.note) notes.push(applied.note);
    after = await flatten(content.text);
    replacements += applied.replacements;
  }
  // Edits that cancel out can still move a mixed line end, which no diff would show.
  return {
    kind: "edit",
    content: after === before ? undefined : [layout.bom, content.bytes],
    before,
    after,
    replacements,
    notes,
  };
}
