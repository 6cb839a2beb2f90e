import { Failure, messageOf } from "../../ports/failure.js";
import { fittedSize, MAX_IMAGE_EDGE, type Rect, type Size } from "../../ports/geometry.js";
import { exifOrientation, type ImageHeader, type ImageType, readHeader } from "./header.js";
import { isWhole } from "./structure.js";
import { onWhite, type Pixels, shrink, upright } from "./pixels.js";

export interface FittedImage extends Size {
  readonly bytes: Uint8Array;
  readonly mimeType: ImageType;
}

/** 1 MB once it is base64. */
const MAX_IMAGE_BYTES = 750_000;
/** Above a 50-megapixel photo, and above three 6K monitors side by side. */
const MAX_PIXELS = 64_000_000;
const JPEG_QUALITIES = [85, 60, 30, 10, 3];
const SMALLER_COPY = `Make a PNG or JPEG copy of at most ${MAX_IMAGE_EDGE} px a side and 1.15 MP, and read that.`;

const png = () => import("./png.js");
const jpeg = () => import("./jpeg.js");

/** One image is decoded at a time, since each can take hundreds of megabytes. */
let previous: Promise<unknown> = Promise.resolve();

function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const done = previous.then(work);
  previous = done.then(
    () => undefined,
    () => undefined,
  );
  return done;
}

async function decode(bytes: Buffer, { mimeType }: ImageHeader): Promise<Pixels> {
  try {
    return mimeType === "image/png" ? await (await png()).decodePng(bytes) : await (await jpeg()).decodeJpeg(bytes);
  } catch (error) {
    throw new Failure(
      `The image is damaged, or of a kind that can't be read here (${messageOf(error)}). ${SMALLER_COPY}`,
    );
  }
}

/** Quality gives way to the byte limit, never size: a screenshot's coordinates must not depend on what it shows. */
async function encode(pixels: Pixels, lossless: boolean): Promise<FittedImage> {
  const { width, height } = pixels;
  const exact = lossless ? await (await png()).encodePng(pixels) : undefined;
  if (exact && exact.length <= MAX_IMAGE_BYTES) return { bytes: exact, mimeType: "image/png", width, height };
  const flat = onWhite(pixels);
  for (const quality of JPEG_QUALITIES) {
    const bytes = await (await jpeg()).encodeJpeg(flat, quality);
    if (bytes.length <= MAX_IMAGE_BYTES) return { bytes, mimeType: "image/jpeg", width, height };
  }
  throw new Failure(`The image can't be compressed to 1 MB. ${SMALLER_COPY}`);
}

/**
 * An image, or a part of it, within what a model takes. One that already fits is returned as it is.
 * Only an image that we just made can do without `verify`. Rejects with a `Failure`.
 */
export async function fitImage(image: Uint8Array, part?: Rect, verify = true): Promise<FittedImage> {
  const bytes = Buffer.from(image.buffer, image.byteOffset, image.length);
  const header = readHeader(bytes);
  if (!header) throw new Failure("This is not a PNG, JPEG, GIF or WebP image, or its start is damaged.");
  const { width, height, mimeType } = header;
  if (verify && !isWhole(bytes, mimeType))
    throw new Failure("The image is damaged: it is cut short, or its parts don't add up. Get or make it again.");
  const fitted = fittedSize(header);
  if (!part && fitted.width === width && fitted.height === height && bytes.length <= MAX_IMAGE_BYTES) {
    if (verify && (mimeType === "image/png" || mimeType === "image/jpeg")) await inTurn(() => decode(bytes, header));
    return { bytes: image, ...header };
  }
  if (mimeType !== "image/png" && mimeType !== "image/jpeg") {
    throw new Failure(
      `This ${mimeType} is too large to send (${width}×${height}, ${bytes.length} bytes), and only PNG and JPEG ` +
        `can be scaled here. ${SMALLER_COPY}`,
    );
  }
  if (width * height > MAX_PIXELS)
    throw new Failure(
      `The image is ${width}×${height}, and at most ${MAX_PIXELS / 1e6} megapixels can be scaled. ${SMALLER_COPY}`,
    );
  const area = part ?? { x: 0, y: 0, width, height };
  return inTurn(async () => {
    const small = await shrink(await decode(bytes, header), area, fittedSize(area));
    return mimeType === "image/png" ? encode(small, true) : encode(upright(small, exifOrientation(bytes)), false);
  });
}
