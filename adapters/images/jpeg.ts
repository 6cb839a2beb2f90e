import { Worker } from "node:worker_threads";
import workerScript from "./jpeg-worker.ts?script";
import type { Pixels } from "./pixels.js";

const DEADLINE_MS = 50_000;
/** What the decoder needs for the most pixels that `fitImage` lets through. */
const MAX_DECODER_MB = 1500;

/** The codec takes seconds on a photo and never yields, so it gets a thread, whose memory also goes with it. */
async function inWorker(job: "decode" | "encode", ...args: unknown[]): Promise<Pixels> {
  const worker = new Worker(workerScript, { eval: true, workerData: [job, ...args], execArgv: [] });
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`it took more than ${DEADLINE_MS / 1000} s`)), DEADLINE_MS);
      worker.on("message", resolve).on("error", reject);
    });
  } finally {
    clearTimeout(timer);
    void worker.terminate();
  }
}

export function decodeJpeg(bytes: Buffer): Promise<Pixels> {
  return inWorker("decode", bytes, { useTArray: true, maxMemoryUsageInMB: MAX_DECODER_MB });
}

export async function encodeJpeg(pixels: Pixels, quality: number): Promise<Uint8Array> {
  return (await inWorker("encode", pixels, quality)).data;
}
