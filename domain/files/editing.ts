import { Failure } from "../../ports/failure.js";
import type { OpenFile } from "../../ports/fs.js";
import { quote } from "../common/text.js";
import { MIB } from "../common/bytes.js";
import type { Rewrite } from "./changes.js";
import { closestLines } from "./closest.js";
import { decode, encode, type LineEnd, lineEndOf, sniff, unencodable, unitBytes, wellFormed } from "./encoding.js";
import { CHARS_PER_STEP, type Pace } from "./pace.js";
import { commonEnds, lineNumbers } from "./positions.js";

const MAX_EDIT_BYTES = 32 * MIB;
/** Each edit passes over the whole text, and the call must fit its deadline. */
const MAX_SCANNED_BYTES = 128 * MIB;
const MAX_REPLACEMENTS = 1_000_000;
const MAX_LINES_NAMED = 20;
const REPLACEMENTS_PER_STEP = 10_000;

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

/** A second match that overlaps the first makes it ambiguous. Counting every overlap would take quadratic time. */
function positionsOf(text: string, wanted: string, replaceAll: boolean): number[] {
  const positions: number[] = [];
  const step = (): number => (replaceAll || positions.length > 1 ? wanted.length : 1);
  for (
    let at = text.indexOf(wanted);
    at >= 0 && positions.length <= MAX_REPLACEMENTS;
    at = text.indexOf(wanted, at + step())
  )
    positions.push(at);
  return positions;
}

async function noMatch(flat: string, oldText: string, label: string, pace: Pace): Promise<Failure> {
  const closest = await closestLines(flat, oldText, pace);
  if (!closest)
    return new Failure(
      `Nothing was changed: ${label} is not in the file, nor is anything like it. Read the file again.`,
    );
  const squeeze = (text: string): string => text.replace(/\s+/g, "");
  const hint = squeeze(closest.text).includes(squeeze(oldText)) ? ", which differs only in white space" : "";
  return new Failure(
    `Nothing was changed: ${label} is not in the file. Copy it exactly. ` +
      `The closest text is at line ${closest.line}${hint}:\n${wellFormed(closest.text)}`,
  );
}

async function locate(
  flat: string,
  typed: string,
  replaceAll: boolean,
  label: string,
  pace: Pace,
): Promise<{ oldText: string; positions: number[] }> {
  if (typed === "" && flat === "") return { oldText: "", positions: [0] };
  if (typed === "")
    throw new Failure(
      `Nothing was changed: ${label} is empty. ` +
        "To add text, replace a neighbouring line with itself and the new text, or use write_file.",
    );
  // An accent may be stored as a character of its own, which nobody can see.
  const oldText = [typed, typed.normalize("NFD"), typed.normalize("NFC")].find((spelling) => flat.includes(spelling));
  if (oldText === undefined) throw await noMatch(flat, typed, label, pace);
  const positions = positionsOf(flat, oldText, replaceAll);
  if (positions.length > MAX_REPLACEMENTS)
    throw new Failure(`Nothing was changed: ${label} matches more than ${MAX_REPLACEMENTS} times. Use a longer text.`);
  if (positions.length === 1 || replaceAll) return { oldText, positions };
  const lines = [...new Set(lineNumbers(flat, positions.slice(0, MAX_LINES_NAMED)))];
  const where =
    `line${lines.length > 1 ? "s" : ""} ` +
    `${lines.join(", ")}${positions.length > MAX_LINES_NAMED ? " and more" : ""}`;
  throw new Failure(
    `Nothing was changed: ${label} matches ${positions.length} times, at ${where}. ` +
      "Add surrounding text to pick one, or set replaceAll.",
  );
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
  text: string,
  flat: string,
  edit: Edit,
  label: string,
  { flatten, pace }: Tools,
): Promise<{ text: string; replacements: number }> {
  const newText = await flatten(edit.newText);
  const { oldText, positions } = await locate(flat, await flatten(edit.oldText), edit.replaceAll === true, label, pace);
  if (text.length + positions.length * (newText.length - oldText.length) > MAX_EDIT_BYTES)
    throw new Failure(`Nothing was changed: the file would grow beyond ${MAX_EDIT_BYTES / MIB} MiB.`);
  // Text that is only there to find the place keeps its own bytes.
  const { head, tail } = commonEnds(oldText, newText);
  const inserted = newText.slice(head, newText.length - tail);
  const walk = walker(text, lineEndOf(text) ?? lineEndOf(edit.newText) ?? "\n");
  const pieces: string[] = [];
  let kept = 0;
  for (const [index, at] of positions.entries()) {
    if (index % REPLACEMENTS_PER_STEP === 0) await pace();
    const start = walk.position(at + head);
    pieces.push(text.slice(kept, start), inserted.replaceAll("\n", walk.lineEnd(start)));
    kept = walk.position(at + oldText.length - tail);
  }
  return { text: pieces.join("") + text.slice(kept), replacements: positions.length };
}

/** Matches whatever the line ends, and changes no byte outside the edits. */
export async function planEdit(file: OpenFile, path: string, edits: readonly Edit[], pace: Pace): Promise<EditPlan> {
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
  const layout = sniff(bytes);
  if (!layout)
    throw new Failure(
      `${quote(path)} is a binary file, so it has no text to edit. Replace it with write_file and encoding "base64".`,
    );
  const { text: original, charset } = decode(bytes.subarray(layout.bom.length), layout);
  await pace();
  const lineEnds = lineEndOf(original) === "\r" ? /\r\n?/ : /\r\n/;
  const flatten = async (text: string): Promise<string> =>
    (await inSlices(text, pace, (slice) => wellFormed(slice).split(lineEnds).join("\n"))).join("");

  const before = await flatten(original);
  let [text, after, replacements] = [original, before, 0];
  for (const [index, edit] of edits.entries()) {
    const label =
      edits.length === 1 ? "oldText" : `oldText of edit ${index + 1}${index > 0 ? ", after the edits before it," : ""}`;
    const applied = await applyEdit(text, after, edit, label, { flatten, pace });
    text = applied.text;
    after = await flatten(text);
    replacements += applied.replacements;
  }
  const encoded = await inSlices(text, pace, (slice) => {
    const foreign = unencodable(slice, charset);
    if (foreign === undefined) return encode(slice, charset);
    throw new Failure(
      `Nothing was changed: the file is ${charset}, which lacks a character of newText. Do without it, ` +
        `or write the whole file with write_file, which makes it UTF-8.\nThe character is ${quote(foreign)}.`,
    );
  });
  const oddByte = bytes.subarray(bytes.length - (bytes.length % unitBytes(layout)));
  // Edits that cancel out can still move a mixed line end, which no diff would show.
  return {
    kind: "edit",
    content: after === before ? undefined : [layout.bom, ...encoded, oddByte],
    before,
    after,
    replacements,
  };
}
