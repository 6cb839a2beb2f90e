import { execFileSync } from "node:child_process";
import fc from "fast-check";
import jpeg from "jpeg-js";
import { expect, test } from "vitest";
import { fitImage } from "../../adapters/images/fit-image.js";
import { Failure } from "../../ports/failure.js";
import { lacks } from "../support/machine.js";
import { asPng, look, paint } from "../support/pictures.js";

const convert = (...args) => execFileSync("convert", args, { maxBuffer: 1e8 });
const noMagick = lacks("convert");

test.skipIf(noMagick).each([
  ["png", []],
  ["jpeg", []],
  ["jpeg", ["-interlace", "plane"]],
  ["gif", []],
  ["webp", []],
  ["webp", ["-define", "webp:lossless=true"]],
  ["webp", ["-alpha", "set", "-channel", "A", "-evaluate", "set", "50%"]],
])("a small %s %j passes through, with its type and size read from the bytes", async (format, options) => {
  const bytes = convert("-size", "301x47", "xc:red", ...options, `${format}:-`);
  expect(await fitImage(bytes)).toEqual({ bytes, mimeType: `image/${format}`, width: 301, height: 47 });
});

test("scaling averages areas, so one-pixel stripes become grey and not black or white", async () => {
  const fitted = await fitImage(asPng(paint(3136, 40, (x) => (x % 2 ? [255, 255, 255] : [0, 0, 0]))));
  expect(fitted).toMatchObject({ mimeType: "image/png", width: 1568, height: 20 });
  for (const x of [0, 777, 1567]) expect(look(fitted.bytes).at(x, 19)).toEqual([128, 128, 128]);
});

test("transparency is kept, and hidden colour does not bleed", async () => {
  const fitted = await fitImage(asPng(paint(3136, 2, (x) => (x % 2 ? [255, 0, 0, 255] : [0, 255, 0, 0]))));
  expect(look(fitted.bytes).rgba(5, 0)).toEqual([255, 0, 0, 128]);
});

test("a part is cut out pixel for pixel", async () => {
  const fitted = look(
    (await fitImage(asPng(paint(200, 100, (x, y) => [x, y, 7])), { x: 150, y: 20, width: 50, height: 30 })).bytes,
  );
  expect([fitted.width, fitted.height, fitted.at(0, 0), fitted.at(49, 29)]).toEqual([
    50,
    30,
    [150, 20, 7],
    [199, 49, 7],
  ]);
});

test("an image within 1568 px is still scaled to 1.15 megapixels", async () => {
  expect(await fitImage(asPng(paint(1440, 900, () => [0, 0, 0])))).toMatchObject({ width: 1356, height: 847 });
});

test("noise keeps its size and still fits in 1 MB of base64", async () => {
  let seed = 1;
  const next = () => (seed = (seed * 48_271) % 2_147_483_647) % 256;
  const fitted = await fitImage(asPng(paint(1072, 1072, () => [next(), next(), next()])));
  expect(fitted).toMatchObject({ mimeType: "image/jpeg", width: 1072, height: 1072 });
  expect(Buffer.from(fitted.bytes).toString("base64").length).toBeLessThanOrEqual(1_000_000);
});

test.skipIf(noMagick).each([1, 2, 3, 4, 5, 6, 7, 8])(
  "a photo with orientation %i comes out as ImageMagick turns it",
  async (orientation) => {
    const plain = jpeg.encode(
      paint(1600, 64, (x, y) => [x < 800 ? 255 : 0, y < 32 ? 255 : 0, 0]),
      90,
    ).data;
    const exif = Buffer.from(
      `ffe10022457869660000 4d4d002a00000008 0001 0112000300000001000${orientation}0000 00000000`.replaceAll(" ", ""),
      "hex",
    );
    const photo = Buffer.concat([plain.subarray(0, 2), exif, plain.subarray(2)]);
    const corners = ({ width, height, at }) => [
      width > height,
      ...[at(2, 2), at(width - 3, 2), at(2, height - 3)].flat().map((value) => value > 128),
    ];
    expect(corners(look((await fitImage(photo)).bytes))).toEqual(
      corners(look(execFileSync("convert", ["-", "-auto-orient", "png:-"], { input: photo }))),
    );
  },
);

test
  .skipIf(noMagick)
  .each([["PNG8:-"], ["PNG48:-"], ["-interlace", "PNG", "PNG24:-"], ["-interlace", "plane", "jpeg:-"]])(
  "a large image written as %s is scaled",
  async (...output) => {
    const fitted = look((await fitImage(convert("-size", "2000x50", "xc:red", ...output))).bytes);
    expect([fitted.width, fitted.height, fitted.at(900, 20).map((value) => value > 128)]).toEqual([
      1568,
      39,
      [true, false, false],
    ]);
  },
);

test("what can't be scaled is named, with what to do", async () => {
  const huge = asPng(paint(1, 1, () => [0, 0, 0]));
  huge.writeUInt32BE(70_000_000, 16);
  await expect(fitImage(huge)).rejects.toThrow(/at most 64 megapixels.*copy/);
  const wide = Buffer.from("474946383961ff0f10000000002c00000000010001000002024401003b", "hex");
  await expect(fitImage(wide)).rejects.toThrow(/4095×16.*only PNG and JPEG/);
  await expect(fitImage(Buffer.from("plain text"))).rejects.toThrow(/not a PNG/);
});

test("an interlaced PNG that inflates far beyond its size is refused", async () => {
  const png = asPng(paint(1600, 50, () => [0, 0, 0]));
  png.writeUInt32BE(1, 20);
  png[28] = 1;
  await expect(fitImage(png)).rejects.toThrow(/more data than its size allows/);
});

test("a damaged image gives an image or a Failure, and never hangs", async () => {
  const pixels = paint(1600, 4, (x, y) => [x % 256, y, 0]);
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(asPng(pixels), jpeg.encode(pixels).data),
      fc.nat(),
      fc.nat(255),
      fc.boolean(),
      async (whole, place, value, cut) => {
        const bytes = Buffer.from(cut ? whole.subarray(0, place % whole.length) : whole);
        if (!cut) bytes[place % whole.length] = value;
        await fitImage(bytes).catch((error) => expect(error).toBeInstanceOf(Failure));
      },
    ),
    { numRuns: 40 },
  );
});

test.skipIf(noMagick).each(["png", "jpeg", "gif", "webp"])("a %s that is cut short is damaged", async (format) => {
  const bytes = convert("-size", "64x64", "-seed", "1", "plasma:", `${format}:-`);
  for (const kept of [10, 40, bytes.length >> 1, bytes.length - 20])
    await expect(fitImage(bytes.subarray(0, kept))).rejects.toThrow("damaged");
  const gap = Buffer.concat([bytes.subarray(0, bytes.length >> 1), bytes.subarray(-12)]);
  await expect(fitImage(gap)).rejects.toThrow("damaged");
  expect(await fitImage(Buffer.concat([bytes, Buffer.from("trailing\n")]))).toMatchObject({ width: 64 });
});
