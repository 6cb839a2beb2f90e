import { randomUUID } from "node:crypto";
import { readFile, rm, stat } from "node:fs/promises";
import { connect } from "node:net";
import { fileURLToPath } from "node:url";
import dbus, { type MessageBus } from "@homebridge/dbus-native";
import { Failure } from "../../../ports/failure.js";
import type { Environment } from "../../../ports/machine.js";
import type { Capture } from "../../../ports/screen.js";
import { captureOf, MAX_CAPTURE_BYTES } from "../common/capture.js";

const PORTAL = { destination: "org.freedesktop.portal.Desktop", path: "/org/freedesktop/portal/desktop" };
const BUS = { destination: "org.freedesktop.DBus", path: "/org/freedesktop/DBus", interface: "org.freedesktop.DBus" };
const SCREENSHOT = "org.freedesktop.portal.Screenshot";
const REQUEST = "org.freedesktop.portal.Request";
/** The first request puts a question on the owner's screen. */
const CONSENT_DEADLINE_MS = 45_000;
const PROBE_DEADLINE_MS = 10_000;

/** A dictionary as the library gives it: each value comes after its signature. */
type Results = [name: string, variant: [unknown, unknown[]]][];

interface Bus {
  call(message: object): Promise<unknown>;
  onSignal(listener: (message: { path?: string; member?: string; body?: unknown[] }) => void): void;
}

function busPath({ DBUS_SESSION_BUS_ADDRESS: address, XDG_RUNTIME_DIR: runtime }: Environment): string {
  const [, kind, value] = /unix:(?:[^;]*,)?(path|abstract)=([^,;]+)/.exec(address ?? "") ?? [];
  if (value !== undefined) return `${kind === "abstract" ? "\0" : ""}${decodeURIComponent(value)}`;
  if (runtime) return `${runtime}/bus`;
  throw new Failure("The desktop portal can't be reached, because there is no session bus.");
}

/** Closing the connection also withdraws a request that is still open, and its dialog with it. */
async function withBus<T>(
  env: Environment,
  deadlineMs: number,
  signal: AbortSignal | undefined,
  task: (bus: Bus) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const stream = connect(busPath(env));
  // The library's types leave this function out.
  const client = (dbus as unknown as { createClient(options: object): MessageBus }).createClient({
    stream,
    authMethods: ["EXTERNAL"],
  });
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<T>((resolve, reject) => {
      const fail = (why: string): void => reject(new Failure(`The desktop portal ${why}.`));
      timer = setTimeout(
        () =>
          fail(`did not answer within ${deadlineMs / 1000} s; it may be waiting for the owner to allow screenshots`),
        deadlineMs,
      );
      signal?.addEventListener("abort", () => reject(signal.reason));
      client.connection
        .on("error", (error: Error) => fail(`can't be reached (${error.message})`))
        .on("end", () => fail("can't be reached (the session bus closed)"));
      task({
        call: (message) =>
          new Promise((answered) =>
            client.invoke(message, (error, value) =>
              error ? fail(`offers no screenshots (${error.name})`) : answered(value),
            ),
          ),
        onSignal: (listener) => client.connection.on("message", listener),
      }).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    stream.destroy();
  }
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
  const [code, results] = (await response) as [number, Results];
  const uri = code === 0 ? results.find(([name]) => name === "uri")?.[1][1][0] : undefined;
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
  const path = await withBus(env, deadlineMs, signal, requestScreenshot);
  const file = await stat(path).catch(() => undefined);
  if (!file?.isFile() || file.size > MAX_CAPTURE_BYTES) throw new Failure("The desktop portal gave no picture.");
  try {
    return captureOf(await readFile(path), "The desktop portal");
  } finally {
    await rm(path, { force: true });
  }
}

export async function probePortal(env: Environment): Promise<void> {
  await withBus(env, PROBE_DEADLINE_MS, undefined, (bus) =>
    bus.call({
      ...PORTAL,
      interface: "org.freedesktop.DBus.Properties",
      member: "Get",
      signature: "ss",
      body: [SCREENSHOT, "version"],
    }),
  );
}
