import type { DesktopWindow } from "../../ports/desktop.js";
import { Failure } from "../../ports/failure.js";
import type { Rect } from "../../ports/geometry.js";
import type { ToolCall } from "../calls/tool.js";
import { MAX_ANSWER_CHARS, quote, shorten } from "../common/text.js";
import { sleep } from "../common/time.js";
import { Frame, rectText, sizeText } from "./frame.js";
import { inInputQueue } from "./input-queue.js";
import { bareId } from "./tree-windows.js";

const FOCUS_CHECKS = 30;
const FOCUS_CHECK_MS = 100;
const ROOM_FOR_NOTES = 200;

export async function desktopFrame({ ports, permit }: ToolCall<"screen" | "control">): Promise<Frame> {
  const { bounds, pixels } = await (await ports.desktop()).layout(permit);
  return new Frame(bounds, pixels);
}

async function findWindow({ ports, permit }: ToolCall<"screen" | "control">, typed: string): Promise<DesktopWindow> {
  const id = bareId(typed);
  const found = (await (await ports.desktop()).windows(permit)).find((window) => window.id === id);
  if (!found)
    throw new Failure(`No window has the id ${quote(id)}; it may have closed. list_windows gives the current ids.`);
  return found;
}

/** Where a window is in the full screenshot. */
export async function windowRegion(call: ToolCall<"screen">, id: string): Promise<Rect> {
  const window = await findWindow(call, id);
  const region = window.shown ? (await desktopFrame(call)).sentRect(window.bounds) : undefined;
  if (!region)
    throw new Failure(
      `Window [${window.id}] is not on the screen: it is minimised, or on another workspace. ` +
        "Bring it up with focus_window first.",
    );
  return region;
}

export async function listWindows(call: ToolCall<"screen">): Promise<string> {
  const windows = await (await call.ports.desktop()).windows(call.permit);
  if (windows.length === 0) return "No window is open.";
  const frame = await desktopFrame(call);
  const lines = [`Bounds are pixels of the full screenshot, which is ${sizeText(frame.sent)}.`];
  let room = MAX_ANSWER_CHARS - ROOM_FOR_NOTES;
  for (const { id, app, title, bounds, focused, shown } of windows.toSorted(
    (a, b) => Number(b.focused) - Number(a.focused),
  )) {
    const region = shown ? frame.sentRect(bounds) : undefined;
    const line =
      `[${id}] ${shorten(app.replace(/[\s\p{Cc}]+/gu, " "), 80) || "unknown app"} ` +
      `${quote(title)} ${region ? rectText(region) : "not on the screen"}${focused ? " (focused)" : ""}`;
    if ((room -= line.length + 1) < 0)
      return (
        `${lines.join("\n")}\n[${windows.length - lines.length + 1} more windows did not fit. ` +
        "Close some to see the rest.]"
      );
    lines.push(line);
  }
  return lines.join("\n");
}

export async function bringToFront(call: ToolCall<"control">, id: string): Promise<void> {
  const { ports, permit, signal } = call;
  signal.throwIfAborted();
  await (await ports.desktop()).focus(permit, id);
  for (let check = 0; check < FOCUS_CHECKS; check++) {
    if ((await findWindow(call, id)).focused) return;
    await sleep(ports.clock, FOCUS_CHECK_MS, signal);
    signal.throwIfAborted();
  }
  throw new Failure(
    `The desktop did not give window [${id}] the focus; a dialog may be holding it. ` +
      "Take a screenshot, and click the window instead.",
  );
}

/** The answer leaves out the title, which only the `screen` switch reveals. */
export function focusWindow(call: ToolCall<"control">, typed: string): Promise<string> {
  return inInputQueue(call, async () => {
    const { id } = await findWindow(call, typed);
    await bringToFront(call, id);
    return `Window [${id}] has the focus.`;
  });
}
