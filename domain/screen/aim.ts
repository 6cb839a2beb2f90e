import { Failure } from "../../ports/failure.js";
import { middleOf, type Point, type Rect } from "../../ports/geometry.js";
import type { ToolCall } from "../calls/tool.js";
import type { Listed } from "./refs.js";
import { accessibilityOf, bareId, desktopWindows, pickWindow, refuseOurQuestion, twinOf } from "./tree-windows.js";
import { bringToFront } from "./windows.js";

/** Above a title bar or a shadow, which the app and the desktop may count differently. */
const FRAME_SLACK = 80;

const edgesOf = ({ x, y, width, height }: Rect): number[] => [x, y, x + width, y + height];

/** What to add to the app's coordinates. Undefined if its idea of its window is not the desktop's. */
function shiftBetween(claimed: Rect, real: Rect, isX11: boolean): Point | undefined {
  if (claimed.width === real.width && claimed.height === real.height)
    return { x: real.x - claimed.x, y: real.y - claimed.y };
  const isNear = edgesOf(claimed).every((edge, at) => Math.abs(edge - edgesOf(real)[at]!) <= FRAME_SLACK);
  return isX11 && isNear ? { x: 0, y: 0 } : undefined;
}

/**
 * Raises a control's window, as a click would, and gives the control's middle in the desktop's units.
 * Undefined if that is unknown or covered. Only X11 tells what is in front, which makes it `isSure`.
 */
export async function reach(
  call: ToolCall<"control">,
  { control, window }: Listed,
): Promise<{ at: Point; isSure: boolean } | undefined> {
  const { ports, permit, signal } = call;
  const port = await accessibilityOf(call);
  const { windows } = await port.windows(permit, signal, window.id);
  const now = windows.find(({ id }) => id === window.id);
  const real = now && twinOf(now, windows, (await desktopWindows(call)) ?? []);
  if (!real) return undefined;
  if (!real.focused) await bringToFront(call, real.id);
  const [claimed, area] = await Promise.all([window.id, control.id].map((id) => port.bounds(permit, id, signal)));
  const shift = claimed && shiftBetween(claimed, real.bounds, (await ports.graphicalSession()) === "X11");
  if (!shift || !area) return undefined;
  const at = middleOf({ ...area, x: area.x + shift.x, y: area.y + shift.y });
  const inFront = await (await ports.desktop()).processAt?.(permit, at);
  return inFront === undefined || inFront === real.pid ? { at, isSure: inFront !== undefined } : undefined;
}

/** Gives a check that throws unless the window has the focus. Its errors name no title: that takes `screen`. */
export async function focusGuard(call: ToolCall<"control">, typed: string): Promise<() => Promise<void>> {
  const list = async () =>
    (await desktopWindows(call)) ?? (await (await accessibilityOf(call)).windows(call.permit, call.signal)).windows;
  const windows = await list();
  let window = windows.find(({ id }) => id === bareId(typed));
  if (!window) {
    if (/^\d+$/.test(bareId(typed)))
      throw new Failure("Nothing was done: no window has that id. list_windows gives the current ids.");
    await call.authorize({ switches: ["screen"], paths: {} });
    window = pickWindow<(typeof windows)[number]>(windows, typed);
  }
  refuseOurQuestion(window);
  const { id } = window;
  const remedy = "bounds" in window ? `Call focus_window with ${id}.` : "Ask the owner to bring it up.";
  return async () => {
    const now = (await list()).find((each) => each.id === id);
    if (!now?.focused)
      throw new Failure(now ? `The window does not have the focus. ${remedy}` : "The window has closed.");
  };
}
