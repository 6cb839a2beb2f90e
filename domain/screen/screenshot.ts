import { Failure } from "../../ports/failure.js";
import type { Rect } from "../../ports/geometry.js";
import type { Permit } from "../../ports/permit.js";
import type { Capture, Picture } from "../../ports/screen.js";
import type { Content } from "../../ports/session.js";
import { text, type ToolCall } from "../calls/tool.js";
import { toBase64 } from "../common/bytes.js";
import { Frame, rectText, sizeText } from "./frame.js";
import { whenSettled } from "./settle.js";
import { forgetFrames, frameNote } from "./shown-frames.js";
import { desktopFrame, windowRegion } from "./windows.js";

const image = ({ bytes, mimeType }: Picture): Content => ({ type: "image", data: toBase64(bytes), mimeType });

async function wholeScreen(call: ToolCall, capture: Capture): Promise<Content[]> {
  const picture = await capture.render();
  return [text(`Screen is ${sizeText(picture)}${frameNote(call, picture)}`), image(picture)];
}

export async function settledScreen(call: ToolCall, permit: Permit<"screen">): Promise<Content[]> {
  const screen = await call.ports.screen();
  const { seen, isMoving } = await whenSettled(
    call,
    () => screen.capture(permit, call.signal),
    (capture) => capture.fingerprint?.(),
  );
  forgetFrames(call);
  const shot = await wholeScreen(call, seen);
  call.signal.throwIfAborted();
  return isMoving ? [text("The screen was still changing."), ...shot] : shot;
}

/** Cut from the screen's own pixels, so it is sharper than the same part of the full screenshot. */
async function partOfScreen(call: ToolCall<"screen">, region: Rect): Promise<Content[]> {
  const { ports, permit, signal } = call;
  const capture = await (await ports.screen()).capture(permit, signal);
  const frame = new Frame({ x: 0, y: 0, width: capture.width, height: capture.height }, capture);
  const picture = await capture.render(frame.realRect(region));
  const scale = Number((picture.width / region.width).toFixed(3));
  const where =
    `This ${sizeText(picture)} crop shows ${rectText(region)} of the full screenshot (${sizeText(frame.sent)}), ` +
    `at scale ${scale}.`;
  const how = `To click its pixel (x, y), use [${region.x} + x/${scale}, ${region.y} + y/${scale}].`;
  return [text(`${where} ${how}${frameNote(call, picture, { full: frame.sent, region })}`), image(picture)];
}

/** Where a monitor is in the full screenshot, or undefined if it is the only one. */
async function displayRegion(call: ToolCall<"screen">, display: number): Promise<Rect | undefined> {
  const monitors = (await (await call.ports.desktop()).monitors?.(call.permit)) ?? [];
  if (monitors.length === 0)
    throw new Failure("This desktop does not tell where its displays are. Leave display out, or give a region.");
  if (monitors.length === 1 && display === 1) return undefined;
  const ordered = monitors.toSorted((a, b) => Number(b.primary) - Number(a.primary) || a.x - b.x || a.y - b.y);
  const monitor = ordered[display - 1];
  const region = monitor && (await desktopFrame(call)).sentRect(monitor);
  if (!region)
    throw new Failure(
      `There is no display ${display}: this computer has ${monitors.length}, counted from 1, ` +
        "the primary first and then from the left. Without display, a screenshot shows them all.",
    );
  return region;
}

export async function screenshot(
  call: ToolCall<"screen">,
  { window, region, display }: { window?: string; region?: Rect; display?: number },
): Promise<Content[]> {
  if (window !== undefined && region) throw new Failure("Give window or region, not both.");
  const monitor = display === undefined ? undefined : await displayRegion(call, display);
  if (monitor && (window !== undefined || region))
    throw new Failure("Give display alone. A region is in pixels of the full screenshot, which shows all displays.");
  const part = window === undefined ? (region ?? monitor) : await windowRegion(call, window);
  return part
    ? partOfScreen(call, part)
    : wholeScreen(call, await (await call.ports.screen()).capture(call.permit, call.signal));
}
