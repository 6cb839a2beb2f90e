import { randomUUID } from "node:crypto";
import { readFile, rm, stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { Unavailable } from "../../../ports/desktop.js";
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
const CANCELLED = 1;
const STORE = "org.freedesktop.impl.portal.PermissionStore";
const STORE_PATH = `/${STORE.replaceAll(".", "/")}`;

const ownCgroup = (): Promise<string> => readFile("/proc/self/cgroup", "utf8").catch(() => "");

/** The portal knows a program by the app that its systemd unit is named for. All others share the empty id. */
function appIdIn(cgroup: string): string {
  const unit = /\/app-(?:[a-z\d]+-)?([\w.\\-]+?)(?:-[a-z\d]+\.scope|(?:@\w*|-autostart)?\.service)$/im.exec(cgroup);
  const id = unit?.[1]?.replaceAll("\\x2d", "-") ?? "";
  return /^[\w.-]+$/.test(id) ? id : "";
}

const howToPermit = (app: string): string =>
  `The owner can allow screenshots for ${app ? `the app "${app}"` : "every program that has no app id"} ` +
  `by running: busctl --user call ${STORE} ${STORE_PATH} ${STORE} ` +
  `SetPermission sbssas screenshot true screenshot '${app}' 1 yes`;

/** The portal gives one answer for a question that it could not put, a "no" that it has stored, and a failure. */
export function notPermitted(cgroup: string): Unavailable {
  return new Unavailable(
    "The desktop portal gave no screenshot, and may not have asked the owner: GNOME asks only for the app that has " +
      "the focus, and never again after a refusal. A locked screen has the same effect.",
    howToPermit(appIdIn(cgroup)),
  );
}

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
  if (code === CANCELLED)
    throw new Unavailable("The screenshot was cancelled on the desktop.", "Ask the owner before trying again.");
  if (code !== 0) throw notPermitted(await ownCgroup());
  const uri = entryOf(results, "uri");
  if (typeof uri !== "string" || !uri.startsWith("file:///")) throw new Failure("The desktop portal gave no picture.");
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
  const app = appIdIn(await ownCgroup());
  const stored = await withPortal(env, PROBE_DEADLINE_MS, undefined, async (bus) => {
    await bus.call({ ...PORTAL, interface: PROPERTIES, member: "Get", signature: "ss", body: [SCREENSHOT, "version"] });
    const store = { destination: STORE, path: STORE_PATH, interface: STORE };
    // It answers with an error until something has been stored.
    return bus
      .call<string[]>({ ...store, member: "GetPermission", signature: "sss", body: ["screenshot", "screenshot", app] })
      .catch((): string[] => []);
  });
  if (stored.includes("no"))
    throw new Unavailable("Screenshots were once refused on the desktop, which will not ask again.", howToPermit(app));
}
