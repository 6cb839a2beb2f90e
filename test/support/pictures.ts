import jpeg from "jpeg-js";
import { PNG } from "pngjs";

/** RGBA pixels from a function of x and y that gives `[red, green, blue, alpha?]`. */
export function paint(width, height, colourAt) {
  const data = Buffer.alloc(width * height * 4, 255);
  for (let y = 0; y < height; y++) for (let x = 0; x < width; x++) data.set(colourAt(x, y), (y * width + x) * 4);
  return { width, height, data };
}

export const asPng = (pixels) => PNG.sync.write(pixels, { filterType: 0, deflateLevel: 1 });

/** Decodes bytes, or the image part of a tool's answer. */
export function look(image) {
  const bytes = image.content
    ? Buffer.from(image.content.find(({ type }) => type === "image").data, "base64")
    : Buffer.from(image);
  const { width, height, data } = bytes[0] === 0xff ? jpeg.decode(bytes) : PNG.sync.read(bytes);
  const rgba = (x, y) => [...data.subarray((y * width + x) * 4, (y * width + x + 1) * 4)];
  return { width, height, data, rgba, at: (x, y) => rgba(x, y).slice(0, 3) };
}
