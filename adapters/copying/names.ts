import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { isPlainName, type Problem } from "../../ports/copying.js";
import { Failure, messageOf } from "../../ports/failure.js";
import { explain } from "../files/disk/failures.js";

const SLICE_MS = 8;

export const IS_WINDOWS: boolean = process.platform === "win32";
export const LEADS_OUT = "It is a link that may lead outside what is copied.";

export function pathOf(top: string, name: string): string {
  if (!isPlainName(name, IS_WINDOWS)) throw new Failure("Its name could lead outside the folder that is copied.");
  return join(top, name);
}

/**
 * A link may climb through the real folders above it as far as the top, and then only descend: after another link,
 * `..` could lead anywhere.
 */
export function staysInside(name: string, target: string): boolean {
  const steps = target
    .replace(/(.)\/$/, "$1")
    .split("/")
    .filter((step) => step !== ".");
  const climbs = steps.findLastIndex((step) => step === "..") + 1;
  return (
    name !== "" &&
    climbs < name.split("/").length &&
    steps.every((step, at) => (at < climbs ? step === ".." : step !== "" && isPlainName(step, IS_WINDOWS)))
  );
}

export const problemOf = (name: string, path: string, error: unknown): Problem => ({
  name,
  why: messageOf(explain(error, path)),
});

/** Awaited between small files, whose system calls are made in place, so that a ping or a pause gets its turn. */
export function pacer(signal: AbortSignal): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since > SLICE_MS) {
      await nextTurn();
      since = performance.now();
    }
    signal.throwIfAborted();
  };
}
