import type { Framing, Scene, Shot } from "../../ports/browser-files.js";
import { Failure } from "../../ports/failure.js";
import { MAX_IMAGE_EDGE, type Size } from "../../ports/geometry.js";

/** The most that one picture shows, in CSS pixels. Text that is shrunk further can't be read. */
export const MAX_SHOWN: Size = { width: 3840, height: 2 * MAX_IMAGE_EDGE };
/** 1.15 megapixels, less what rounding each side can add. */
const MAX_PIXELS = 1_146_000;

/** The subject from `offset` pixels down, as much of it and as large as a model takes. */
export function framing({ subject }: Scene, offset: number): Framing {
  const full = Math.round(subject.height);
  if (offset >= full) throw new Failure(`That is ${full} px high, so offset ${offset} is past its end.`);
  const width = Math.min(Math.round(subject.width), MAX_SHOWN.width);
  const height = Math.min(full - offset, MAX_SHOWN.height);
  const scale = Math.min(1, MAX_IMAGE_EDGE / Math.max(width, height), Math.sqrt(MAX_PIXELS / (width * height)));
  // A sliver must still come to a whole pixel.
  const area = { x: Math.round(subject.x), y: Math.round(subject.y) + offset, width, height };
  return { area: { ...area, height: Math.max(height, Math.ceil(1 / scale)) }, scale };
}

const sized = ({ width, height }: Size): string => `${Math.round(width)}×${Math.round(height)}`;

export function describeShot(
  what: "viewport" | "page" | "element",
  { viewport, subject, area, scale }: Shot,
  sent: Size,
): string[] {
  const start = area.y - Math.round(subject.y);
  const [end, full] = [start + area.height, Math.round(subject.height)];
  const lines = [
    `The ${what} is ${sized(subject)}${what === "viewport" ? "" : `, in a viewport of ${sized(viewport)}`}.` +
      (scale < 1 ? ` The picture is scaled to ${Math.floor(scale * 100)}%, ${sized(sent)}.` : ""),
  ];
  if (start > 0 || end < full)
    lines.push(`Cut: from ${start} to ${end} px down.${end < full ? ` For more, repeat with offset ${end}.` : ""}`);
  if (area.width < Math.round(subject.width)) lines.push(`Cut: only the left ${area.width} px.`);
  return lines;
}
