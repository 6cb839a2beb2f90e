import type { Content, ToolResult } from "../../ports/session.js";
import { headOf, MAX_ANSWER_CHARS } from "../common/text.js";

const CUT_NOTE = `[Cut at ${MAX_ANSWER_CHARS} characters. Ask for a smaller part to get the rest.]`;

/** The last guard on an answer's size. Tools cut their own output first, since they know how to get the rest. */
export function toResult(content: readonly Content[], isError: boolean): ToolResult {
  let parts = [...content];
  if (content.reduce((total, part) => total + (part.type === "text" ? part.text.length : 0), 0) > MAX_ANSWER_CHARS) {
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
