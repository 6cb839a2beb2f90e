import { join } from "node:path";
import * as z from "zod/mini";
import { NO_PINS, type Pins, type PinStore } from "../../ports/paths.js";
import { withLock } from "./file-lock.js";
import { readJson, validate, writeJson } from "./state-file.js";

const pinsFile = z.object({
  version: z.literal(1),
  names: z.record(z.string(), z.string()),
  reached: z.array(z.string()),
  hiddenLinks: z.array(z.tuple([z.string(), z.string()])),
});

/** A file of its own, since an earlier release denies everything when `limits.json` has a key that it doesn't know. */
export function createPinsFile(stateDir: string): PinStore {
  const file = join(stateDir, "pins.json");
  const read = (): Pins => {
    const value = readJson(file);
    return value === undefined ? NO_PINS : validate(file, pinsFile, value);
  };
  return {
    read,
    update: (change) => withLock(`${file}.lock`, () => writeJson(file, { version: 1, ...change(read()) })),
  };
}
