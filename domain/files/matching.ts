import { Failure } from "../../ports/failure.js";
import { count } from "../common/bytes.js";
import { closestLines } from "./closest.js";
import { wellFormed } from "./encoding.js";
import { clustersOf, difference, Folded } from "./look-alikes.js";
import type { Pace } from "./pace.js";
import { commonEnds, lineNumbers } from "./positions.js";
import type { Splice } from "./splicing.js";

const MAX_REPLACEMENTS = 1_000_000;
const MAX_LINES_NAMED = 20;
/** Comparing takes the square of this many steps. */
const MAX_CHANGED_CHARS = 1500;
const ACCENT = /[\u0300-\u036f\u3099\u309a]/;

export interface Wanted {
  readonly oldText: string;
  readonly newText: string;
  readonly replaceAll: boolean;
  readonly label: string;
  /** False where writing the same text again might give other bytes. */
  readonly rewritable: boolean;
}

export interface Matches {
  readonly splices: readonly Splice[];
  readonly starts: readonly number[];
  readonly note?: string;
}

/** A second match that overlaps the first makes it ambiguous. Counting every overlap would take quadratic time. */
function positionsOf(text: string, wanted: string, replaceAll: boolean, whole: (at: number) => boolean): number[] {
  const positions: number[] = [];
  for (let at = wanted === "" ? -1 : text.indexOf(wanted); at >= 0 && positions.length <= MAX_REPLACEMENTS;) {
    const taken = whole(at) && positions.push(at);
    at = text.indexOf(wanted, at + (taken && (replaceAll || taken > 1) ? wanted.length : 1));
  }
  return positions;
}

function where(text: string, positions: readonly number[]): string {
  const lines = [...new Set(lineNumbers(text, positions.slice(0, MAX_LINES_NAMED)))];
  const more = positions.length > MAX_LINES_NAMED ? " and more" : "";
  return `line${lines.length > 1 ? "s" : ""} ${lines.join(", ")}${more}`;
}

async function noMatch(text: string, { oldText, label }: Wanted, pace: Pace): Promise<Failure> {
  const closest = await closestLines(text, oldText, pace);
  if (!closest)
    return new Failure(
      `Nothing was changed: ${label} is not in the file, nor is anything like it. Read the file again.`,
    );
  const squeeze = (some: string): string => some.replace(/\s+/g, "");
  const hint = squeeze(closest.text).includes(squeeze(oldText)) ? ", which differs only in white space" : "";
  const differs = difference(closest.text, oldText);
  return new Failure(
    `Nothing was changed: ${label} is not in the file. Copy it exactly. ` +
      `The closest text is at line ${closest.line}${hint}:\n${wellFormed(closest.text)}` +
      (differs && `\n[There, ${differs}.]`),
  );
}

/** The one stretch of the old text outside which the new is the same. It splits no character from its accent. */
function changedStretch(oldText: string, newText: string): Splice {
  let { head, tail } = commonEnds(oldText, newText);
  const inside = (text: string, at: number): boolean => /[\udc00-\udfff]|\p{M}/u.test(text.charAt(at));
  while (head > 0 && (inside(oldText, head) || inside(newText, head))) head--;
  while (tail > 0 && inside(oldText, oldText.length - tail)) tail--;
  return { start: head, end: oldText.length - tail, text: newText.slice(head, newText.length - tail) };
}

/** Only the characters that change within a stretch. Undefined when there are too many to work out. */
async function changesIn(oldText: string, stretch: Splice): Promise<Splice[] | undefined> {
  if (stretch.text === "" || stretch.start === stretch.end) return [stretch];
  const { diffArrays } = await import("diff");
  const parts = diffArrays(clustersOf(oldText.slice(stretch.start, stretch.end)), clustersOf(stretch.text), {
    maxEditLength: MAX_CHANGED_CHARS,
  });
  if (!parts) return undefined;
  const changes: Splice[] = [];
  let at = stretch.start;
  for (const { added, removed, value } of parts) {
    const [start, text] = [at, value.join("")];
    if (!added) at += text.length;
    if (!added && !removed) continue;
    const earlier = changes.at(-1)?.end === start ? changes.pop() : undefined;
    changes.push({ start: earlier?.start ?? start, end: at, text: (earlier?.text ?? "") + (added ? text : "") });
  }
  return changes;
}

function checkCount(text: string, starts: readonly number[], { label, replaceAll }: Wanted, how = ""): void {
  if (starts.length > MAX_REPLACEMENTS)
    throw new Failure(`Nothing was changed: ${label} matches more than ${MAX_REPLACEMENTS} times. Use a longer text.`);
  if (starts.length > 1 && !replaceAll)
    throw new Failure(
      `Nothing was changed: ${label} matches ${starts.length} times, at ${where(text, starts)}. ` +
        `Add surrounding text to pick one, or set replaceAll.${how}`,
    );
}

/**
 * Where an edit changes a text with LF line ends. The exact text comes first, and then text that looks the same.
 * Whatever is only there to find the place stays as the file has it.
 */
export async function findMatches(text: string, wanted: Wanted, pace: Pace): Promise<Matches> {
  const { oldText, newText, replaceAll, label } = wanted;
  if (oldText === "" && text === "") return { starts: [0], splices: [{ start: 0, end: 0, text: newText }] };
  if (oldText === "")
    throw new Failure(
      `Nothing was changed: ${label} is empty. ` +
        "To add text, replace a neighbouring line with itself and the new text, or use write_file.",
    );
  const exact = positionsOf(text, oldText, replaceAll, (at) => !ACCENT.test(text.charAt(at + oldText.length)));
  checkCount(text, exact, wanted);
  await pace();
  const [file, typed] = [new Folded(text), new Folded(oldText)];
  const startOf = (at: number): number => file.toSource(at, "after") ?? NaN;
  const endOf = (at: number): number => file.toSource(at + typed.text.length, "before") ?? NaN;
  const isNew = (at: number): boolean =>
    startOf(at) < endOf(at) &&
    !text.startsWith(oldText, startOf(at)) &&
    !(exact.length > 0 && oldText.includes(text.slice(startOf(at), endOf(at))));
  const alike =
    file.text === text && typed.text === oldText ? [] : positionsOf(file.text, typed.text, replaceAll, isNew);
  const [first = 0] = alike;
  const starts = alike.map(startOf);
  const differs = difference(text.slice(startOf(first), endOf(first)), oldText) || "the same characters lie elsewhere";
  const stretch = changedStretch(oldText, newText);

  if (exact.length > 0) {
    const changes = (wanted.rewritable ? undefined : await changesIn(oldText, stretch)) ?? [stretch];
    return {
      starts: exact,
      splices: exact.flatMap((at) => changes.map((one) => ({ ...one, start: at + one.start, end: at + one.end }))),
      note:
        alike.length === 0
          ? undefined
          : `${count(alike.length, "look-alike")} of ${label} at ${where(text, starts)} stayed: ${differs}.`,
    };
  }
  if (alike.length === 0) throw await noMatch(text, wanted, pace);
  checkCount(text, starts, wanted, `\nThey only look the same: at the first, ${differs}.`);
  const unplaced = new Failure(
    `Nothing was changed: ${label} only looks like the text at ${where(text, starts)}. ` +
      `Copy it exactly, or make smaller edits.\nThere, ${differs}.`,
  );
  const changes = await changesIn(oldText, stretch);
  if (!changes) throw unplaced;
  let reached = 0;
  const splices = alike.flatMap((at) =>
    changes.map((change) => {
      const [from, to] = [typed.fromSource(change.start), typed.fromSource(change.end)];
      const start = from === undefined ? from : file.toSource(at + from, from === to ? "before" : "after");
      const end = to === undefined ? to : file.toSource(at + to, "before");
      if (start === undefined || end === undefined || start < reached) throw unplaced;
      return { start, end: (reached = end), text: change.text };
    }),
  );
  const note =
    `${label} matched text that only looks the same, at ${where(text, starts)}: ${differs}. ` +
    "The file keeps its own characters where the edit changed none.";
  return { starts, splices, note };
}
