import { Failure } from "../../ports/failure.js";
import type { Rect } from "../../ports/geometry.js";
import type { Permit } from "../../ports/permit.js";
import type { Capture, Picture } from "../../ports/screen.js";
import type { Content } from "../../ports/session.js";
import { text, type ToolCall } from "../calls/tool.js";
import { toBase64 } from "../common/bytes.js";
import { Frame, rectText, sizeText } from "./frame.js";
import { whenSettled } from "./settle.js";
import { windowRegion } from "./windows.js";

const image = ({ bytes, mimeType }: Picture): Content => ({ type: "image", data: toBase64(bytes), mimeType });

async function wholeScreen(capture: Capture): Promise<Content[]> {
  const picture = await capture.render();
  return [text(`Screen is ${sizeText(picture)}`), image(picture)];
}

export async function settledScreen(call: ToolCall, permit: Permit<"screen">): Promise<Content[]> {
  const screen = await call.ports.screen();
  const { seen, isMoving } = await whenSettled(
    call,
    () => screen.capture(permit, call.signal),
    (capture) => capture.fingerprint?.(),
  );
  const shot = await wholeScreen(seen);
  call.signal.throwIfAborted();
  return isMoving ? [text("The screen was still changing."), ...shot] : shot;
}

/** Cut from the screen's own pixels, so it is sharper than the same part of the full screenshot. */
async function partOfScreen({ ports, permit, signal }: ToolCall<"screen">, region: Rect): Promise<Content[]> {
  const capture = await (await ports.screen()).capture(permit, signal);
  const frame = new Frame({ x: 0, y: 0, width: capture.width, height: capture.height }, capture);
  const picture = await capture.render(frame.realRect(region));
  const scale = Number((picture.width / region.width).toFixed(3));
  const where =
    `This ${sizeText(picture)} crop shows ${rectText(region)} of the full screenshot (${sizeText(frame.sent)}), ` +
    `at scale ${scale}.`;
  return [
    text(`${where} To click its pixel (x, y), use [${region.x} + x/${scale}, ${region.y} + y/${scale}].`),
    image(picture),
  ];
}

export async function screenshot(
  call: ToolCall<"screen">,
  { window, region }: { window?: string; region?: Rect },
): Promise<Content[]> {
  if (window !== undefined && region) throw new Failure("Give window or region, not both.");
  const part = window === undefined ? region : await windowRegion(call, window);
  return part
    ? partOfScreen(call, part)
    : wholeScreen(await (await call.ports.screen()).capture(call.permit, call.signal));
}
