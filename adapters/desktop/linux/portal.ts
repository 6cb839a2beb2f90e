import { randomUUID } from "node:crypto";
import { readFile, rm, stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { Failure } from "../../../ports/failure.js";
import type { Environment } from "../../../ports/machine.js";
import type { Capture } from "../../../ports/screen.js";
import { captureOf, MAX_CAPTURE_BYTES } from "../common/capture.js";
import {
  BUS,
  type Bus,
  BusUnreachable,
  type Dictionary,
  entryOf,
  ErrorReply,
  PROPERTIES,
  sessionSocket,
  withBus,
} from "./bus.js";

const PORTAL = { destination: "org.freedesktop.portal.Desktop", path: "/org/freedesktop/portal/desktop" };
const SCREENSHOT = "org.freedesktop.portal.Screenshot";
const REQUEST = "org.freedesktop.portal.Request";
/** The first request puts a question on the owner's screen. */
const CONSENT_DEADLINE_MS = 45_000;
const PROBE_DEADLINE_MS = 10_000;

function withPortal<T>(
  env: Environment,
  deadlineMs: number,
  signal: AbortSignal | undefined,
  task: (bus: Bus) => Promise<T>,
): Promise<T> {
  const failure = (why: string): Failure => new Failure(`The desktop portal ${why}.`);
  const late = (): Failure =>
    failure(`did not answer within ${deadlineMs / 1000} s; it may be waiting for the owner to allow screenshots`);
  return withBus(sessionSocket(env), { deadlineMs, signal, late }, task).catch((error: unknown) => {
    if (error instanceof ErrorReply) throw failure(`offers no screenshots (${error.message})`);
    throw error instanceof BusUnreachable ? failure(`can't be reached (${error.message})`) : error;
  });
}

async function requestScreenshot(bus: Bus): Promise<string> {
  // The answer may overtake the reply that names the request, so it is recognised by our own token.
  const token = `intentic_${randomUUID().replaceAll("-", "")}`;
  const response = new Promise<unknown[]>((resolve) =>
    bus.onSignal(
      ({ path, member, body = [] }) => member === "Response" && path?.endsWith(`/${token}`) && resolve(body),
    ),
  );
  await bus.call({
    ...BUS,
    member: "AddMatch",
    signature: "s",
    body: [`type='signal',sender='${PORTAL.destination}',interface='${REQUEST}',member='Response'`],
  });
  await bus.call({
    ...PORTAL,
    interface: SCREENSHOT,
    member: "Screenshot",
    signature: "sa{sv}",
    body: [
      "",
      [
        ["handle_token", ["s", token]],
        ["interactive", ["b", false]],
      ],
    ],
  });
  const [code, results] = (await response) as [number, Dictionary];
  const uri = code === 0 ? entryOf(results, "uri") : undefined;
  if (typeof uri !== "string" || !uri.startsWith("file:///"))
    throw new Failure("The desktop portal declined: the owner has not allowed screenshots, or the screen is locked.");
  return fileURLToPath(uri);
}

/** The portal saves into the user's Pictures folder, so the file is removed once it is read. */
export async function captureThroughPortal(
  env: Environment,
  signal: AbortSignal,
  deadlineMs: number = CONSENT_DEADLINE_MS,
): Promise<Capture> {
  const path = await withPortal(env, deadlineMs, signal, requestScreenshot);
  const file = await stat(path).catch(() => undefined);
  if (!file?.isFile() || file.size > MAX_CAPTURE_BYTES) throw new Failure("The desktop portal gave no picture.");
  try {
    // Each capture flashes the screen, so none is taken only to compare.
    return { ...captureOf(await readFile(path), "The desktop portal"), fingerprint: undefined };
  } finally {
    await rm(path, { force: true });
  }
}

export async function probePortal(env: Environment): Promise<void> {
  await withPortal(env, PROBE_DEADLINE_MS, undefined, (bus) =>
    bus.call({
      ...PORTAL,
      interface: PROPERTIES,
      member: "Get",
      signature: "ss",
      body: [SCREENSHOT, "version"],
    }),
  );
}
