import { isRecord } from "../common/records.js";
import { headOf } from "../common/text.js";

/** One thing that the owner is shown, by name. What says where comes first, so that no cut takes it. */
export type Fact = readonly [name: string, value: string];

/** All that draws nothing, or passes for a space. The bracket is here so that no text can pose as a marker. */
const HIDDEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800⟨]/gu;
const NAMES: Readonly<Record<string, string>> = { "\n": "LF", "\r": "CR", "\t": "TAB" };
const MAX_SUMMARY_CHARS = 500;

export function visible(text: string): string {
  const codeOf = (character: string): string =>
    `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
  return text.replace(HIDDEN, (character) => `⟨${NAMES[character] ?? codeOf(character)}⟩`);
}

/** Nested arguments get names such as `edits.1.oldText`. */
export function factsOf(name: string, value: unknown): Fact[] {
  if (Array.isArray(value) && value.some(isRecord))
    return value.flatMap((item, index) => factsOf(`${name}.${index + 1}`, item));
  if (isRecord(value)) return Object.entries(value).flatMap(([key, inner]) => factsOf(`${name}.${key}`, inner));
  return value === undefined ? [] : [[name, typeof value === "string" ? value : JSON.stringify(value)]];
}

export interface Room {
  readonly chars: number;
  readonly lines: number;
}

/** A value's later lines are set in, so that none can pose as another fact. */
export function linesOf(facts: readonly Fact[], room: Room, id: string): string[] {
  const lines: string[] = [];
  let left = room.chars;
  let unshown = 0;
  for (const [name, value] of facts) {
    let at = 0;
    while (unshown === 0 && left > 0 && lines.length < room.lines) {
      const line = value.slice(at, value.indexOf("\n", at) + 1 || value.length);
      const part = headOf(line, left);
      const shown = visible(part);
      lines.push(at === 0 ? `${name}: ${shown}` : `  | ${shown}`);
      at += part.length;
      left = part === line ? left - shown.length : 0;
      if (at === value.length) break;
    }
    unshown += value.length - at;
  }
  if (unshown === 0) return lines;
  return [...lines, `CUT: ${unshown} more characters are not shown. See \`intentic-host approvals ${id}\`.`];
}

export function summaryOf(facts: readonly Fact[]): string {
  const whole = facts.map(([name, value]) => `${name}: ${value}`).join(", ");
  const head = headOf(whole, MAX_SUMMARY_CHARS);
  return visible(head) + (head === whole ? "" : ` … CUT: ${whole.length - head.length} more characters`);
}
