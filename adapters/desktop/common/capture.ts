import { createHash } from "node:crypto";
import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { Failure } from "../../../ports/failure.js";
import type { Capture } from "../../../ports/screen.js";
import { fitImage } from "../../images/fit-image.js";
import { readHeader } from "../../images/header.js";
import type { Programs } from "./programs.js";

/** Above an uncompressed picture of the most pixels that can be scaled. */
export const MAX_CAPTURE_BYTES = 256 * 1024 * 1024;

/** Of the pixel chunks alone, since others hold the time. */
function fingerprintOf(png: Buffer): string {
  const hash = createHash("sha256");
  for (let at = 8; at + 8 <= png.length; at += png.readUInt32BE(at) + 12)
    if (png.toString("latin1", at + 4, at + 8) === "IDAT") hash.update(png.subarray(at, at + 8 + png.readUInt32BE(at)));
  return hash.digest("hex");
}

export function captureOf(bytes: Buffer, source: string): Capture {
  const header = readHeader(bytes);
  if (header?.mimeType !== "image/png") throw new Failure(`${source} gave no picture.`);
  return {
    width: header.width,
    height: header.height,
    render: (part) => fitImage(bytes, part, false),
    fingerprint: () => fingerprintOf(bytes),
  };
}

/**
 * For a program that can only write to a file, which is its last argument.
 * The file is kept in the private state folder until it is read.
 */
export async function captureThroughFile(
  programs: Programs,
  name: string,
  args: readonly string[],
  signal: AbortSignal,
): Promise<Capture> {
  const { stateDir } = programs.deps.machine;
  await mkdir(stateDir, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(stateDir, "capture-"));
  try {
    await programs.output(name, [...args, join(folder, "screen.png")], { signal });
    return captureOf(await readFile(join(folder, "screen.png")).catch(() => Buffer.alloc(0)), name);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
