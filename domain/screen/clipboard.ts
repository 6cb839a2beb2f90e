import { Failure } from "../../ports/failure.js";
import { type Answer, text, type ToolCall } from "../calls/tool.js";
import { count } from "../common/bytes.js";
import { headOf, MAX_ANSWER_CHARS } from "../common/text.js";
import { inInputQueue } from "./input-queue.js";

const PAGE_CHARS = MAX_ANSWER_CHARS - 200;

export async function readClipboard({ ports, permit }: ToolCall<"screen">, offset: number): Promise<Answer> {
  const whole = await (await ports.desktop()).readClipboard(permit);
  if (offset > whole.length)
    throw new Failure(`offset is past the end: the clipboard holds ${count(whole.length, "character")}.`);
  const start = headOf(whole, offset).length;
  const page = headOf(whole.slice(start), PAGE_CHARS);
  const end = start + page.length;
  const content = [text(page)];
  if (whole === "") content.push(text("[The clipboard holds no text.]"));
  if (end < whole.length)
    content.push(text(`[Cut at ${end} of ${whole.length} characters. Read again with offset ${end} for the rest.]`));
  return { content, detail: `Read ${count(page.length, "character")}.` };
}

export function writeClipboard(call: ToolCall<"control">, written: string | undefined): Promise<string> {
  if (written === undefined)
    throw new Failure("The clipboard was not changed: write needs text. An empty text clears it.");
  if (/[\0\p{Cs}]/u.test(written))
    throw new Failure("The clipboard was not changed: it can't hold a NUL character, or half of a character.");
  return inInputQueue(call, async () => {
    await (await call.ports.desktop()).writeClipboard(call.permit, written);
    return written === "" ? "Cleared the clipboard." : `Put ${count(written.length, "character")} on the clipboard.`;
  });
}
