export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Size {
  readonly width: number;
  readonly height: number;
}

export interface Rect extends Point, Size {}

export const middleOf = ({ x, y, width, height }: Rect): Point => ({ x: x + width / 2, y: y + height / 2 });

export const contains = (area: Rect, { x, y }: Point): boolean =>
  x >= area.x && y >= area.y && x < area.x + area.width && y < area.y + area.height;

/** Models shrink a larger image themselves, and would then name coordinates in pixels that we never saw. */
export const MAX_IMAGE_EDGE = 1568;
const MAX_IMAGE_PIXELS = 1_150_000;

/** The size at which an image is sent. It depends on nothing else, so coordinates mean the same in every screenshot. */
export function fittedSize({ width, height }: Size): Size {
  const scale = Math.min(1, MAX_IMAGE_EDGE / Math.max(width, height));
  const fitted = { width: Math.max(1, Math.round(width * scale)), height: Math.max(1, Math.round(height * scale)) };
  if (fitted.width * fitted.height <= MAX_IMAGE_PIXELS) return fitted;
  const smaller = Math.min(scale, Math.sqrt(MAX_IMAGE_PIXELS / (width * height)));
  return { width: Math.floor(width * smaller), height: Math.floor(height * smaller) };
}
