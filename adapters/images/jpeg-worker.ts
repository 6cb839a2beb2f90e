// Runs in a thread of its own: it does one job, and posts the result.
import { parentPort, workerData } from "node:worker_threads";
import { decode, encode } from "jpeg-js";

const [job, ...args] = workerData as ["decode" | "encode", never, never];
const { width, height, data } = job === "decode" ? decode(...args) : encode(...args);
// A Buffer may share its memory with others, so only a plain array is handed over without a copy.
parentPort?.postMessage(
  { width, height, data },
  Buffer.isBuffer(data) ? [] : [(data as Uint8Array).buffer as ArrayBuffer],
);
