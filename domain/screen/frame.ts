import { Failure } from "../../ports/failure.js";
import { fittedSize, type Point, type Rect, type Size } from "../../ports/geometry.js";

export const sizeText = ({ width, height }: Size): string => `${width}×${height}`;
export const rectText = (rect: Rect): string => `${sizeText(rect)} at [${rect.x}, ${rect.y}]`;

/** Converts between pixels of the full screenshot as sent and the real area that it shows. */
export class Frame {
  readonly sent: Size;
  readonly #real: Rect;
  readonly #name: string;

  constructor(real: Rect, pixels: Size, name = "the full screenshot") {
    this.#name = name;
    this.#real = real;
    this.sent = fittedSize(pixels);
  }

  /** The middle of what that pixel shows. Throws a `Failure` for a point outside the screenshot. */
  realPoint({ x, y }: Point): Point {
    const { sent } = this;
    const real = this.#real;
    if (x < 0 || y < 0 || x >= sent.width || y >= sent.height) throw this.#outside(`[${x}, ${y}]`);
    return {
      x: real.x + ((Math.floor(x) + 0.5) * real.width) / sent.width,
      y: real.y + ((Math.floor(y) + 0.5) * real.height) / sent.height,
    };
  }

  /** Throws a `Failure` for a region that is not wholly inside the screenshot. */
  realRect(region: Rect): Rect {
    if (
      region.x < 0 ||
      region.y < 0 ||
      region.x + region.width > this.sent.width ||
      region.y + region.height > this.sent.height
    )
      throw this.#outside(`The region ${rectText(region)}`);
    return convert(region, { x: 0, y: 0, ...this.sent }, this.#real);
  }

  /** The part of a real area that the screenshot shows, if any. */
  sentRect(area: Rect): Rect | undefined {
    const whole = convert(area, this.#real, { x: 0, y: 0, ...this.sent });
    const [x, y] = [Math.max(0, whole.x), Math.max(0, whole.y)];
    const width = Math.min(this.sent.width, whole.x + whole.width) - x;
    const height = Math.min(this.sent.height, whole.y + whole.height) - y;
    return width > 0 && height > 0 ? { x, y, width, height } : undefined;
  }

  #outside(subject: string): Failure {
    const { width, height } = this.sent;
    return new Failure(
      `${subject} is outside the screen, so nothing was done. Use pixels of ${this.#name}, ` +
        `which is ${sizeText(this.sent)}: from [0, 0] to [${width - 1}, ${height - 1}].`,
    );
  }
}

/** Edges are converted, not sizes, so that an area which touches a border still does. */
function convert(area: Rect, from: Rect, to: Rect): Rect {
  const across = (x: number): number => to.x + Math.round(((x - from.x) * to.width) / from.width);
  const down = (y: number): number => to.y + Math.round(((y - from.y) * to.height) / from.height);
  const [x, y] = [across(area.x), down(area.y)];
  return { x, y, width: across(area.x + area.width) - x, height: down(area.y + area.height) - y };
}
