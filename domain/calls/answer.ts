import type { Content, ToolResult } from "../../ports/session.js";
import { MIB } from "../common/bytes.js";
import { headOf, MAX_ANSWER_CHARS } from "../common/text.js";
import { MAX_WHOLE_BYTES } from "./whole.js";

const CUT_NOTE = `[Cut at ${MAX_ANSWER_CHARS} characters. Ask for a smaller part to get the rest.]`;

/** JSON spells a control character with six. */
const MAX_BYTES_PER_CHAR = 6;

export const TOO_LARGE_WHOLE: string =
  `It ran, but its answer is over ${MAX_WHOLE_BYTES / MIB} MiB, and a part would be taken for the whole. ` +
  "Give list_dir an offset to get pages, or redirect a command's output to a file.";

export const charsIn = (content: readonly Content[]): number =>
  content.reduce((total, part) => total + (part.type === "text" ? part.text.length : 0), 0);

export const fitsWhole = (content: readonly Content[]): boolean =>
  charsIn(content) * MAX_BYTES_PER_CHAR < MAX_WHOLE_BYTES ||
  new TextEncoder().encode(JSON.stringify(content)).length <= MAX_WHOLE_BYTES;

/** The last guard on an answer's size. Tools cut their own output first, since they know how to get the rest. */
export function toResult(content: readonly Content[], isError: boolean): ToolResult {
  let parts = [...content];
  if (charsIn(content) > MAX_ANSWER_CHARS) {
    let room = MAX_ANSWER_CHARS - CUT_NOTE.length;
    parts = content.flatMap((part): Content[] => {
      if (part.type !== "text") return [part];
      const kept = headOf(part.text, room);
      room = kept === part.text ? room - kept.length : 0;
      return kept === "" ? [] : [{ type: "text", text: kept }];
    });
    parts.push({ type: "text", text: CUT_NOTE });
  }
  return isError ? { content: parts, isError } : { content: parts };
}
