import { connect } from "node:net";
import dbus, { type MessageBus } from "@homebridge/dbus-native";
import type { Environment } from "../../../ports/machine.js";

export const BUS = {
  destination: "org.freedesktop.DBus",
  path: "/org/freedesktop/DBus",
  interface: "org.freedesktop.DBus",
};
export const PROPERTIES = "org.freedesktop.DBus.Properties";

/** As the library gives them: each value comes after its signature. */
export type Variant = [signature: unknown, values: unknown[]];
export type Dictionary = [name: string, variant: Variant][];

export const entryOf = (dictionary: Dictionary, key: string): unknown =>
  dictionary.find(([name]) => name === key)?.[1][1][0];

/** The other side answered with an error. The message is that error's D-Bus name. */
export class ErrorReply extends Error {}
export class BusUnreachable extends Error {}

export interface Bus {
  /** Rejects with `ErrorReply`. */
  call<T>(message: object): Promise<T>;
  onSignal(listener: (message: { path?: string; member?: string; body?: unknown[] }) => void): void;
}

/** The local socket that a D-Bus address names. */
export function socketOf(address: string | undefined): string | undefined {
  const [, kind, value] = /unix:(?:[^;]*,)?(path|abstract)=([^,;]+)/.exec(address ?? "") ?? [];
  return value && `${kind === "abstract" ? "\0" : ""}${decodeURIComponent(value)}`;
}

export function sessionSocket(env: Environment): string | undefined {
  const { DBUS_SESSION_BUS_ADDRESS: address, XDG_RUNTIME_DIR: runtime } = env;
  return socketOf(address) ?? (runtime ? `${runtime}/bus` : undefined);
}

interface Limits {
  readonly deadlineMs: number;
  readonly signal: AbortSignal | undefined;
  late(): Error;
}

/** A connection for one task. Closing it also withdraws a request that is still open. */
export async function withBus<T>(
  socket: string | undefined,
  limits: Limits,
  task: (bus: Bus) => Promise<T>,
): Promise<T> {
  const { signal } = limits;
  signal?.throwIfAborted();
  if (socket === undefined) throw new BusUnreachable("there is no session bus");
  const stream = connect(socket);
  // The library's types leave this function out.
  const client = (dbus as unknown as { createClient(options: object): MessageBus }).createClient({
    stream,
    authMethods: ["EXTERNAL"],
  });
  const over = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<T>((resolve, reject) => {
      timer = setTimeout(() => reject(limits.late()), limits.deadlineMs);
      signal?.addEventListener("abort", () => reject(signal.reason), { signal: over.signal });
      client.connection
        .on("error", (error: Error) => reject(new BusUnreachable(error.message)))
        .on("end", () => reject(new BusUnreachable("the bus closed")));
      task({
        call: <Value>(message: object) =>
          new Promise<Value>((answered, failed) =>
            client.invoke(message, (error, value) =>
              error ? failed(new ErrorReply(error.name)) : answered(value as Value),
            ),
          ),
        onSignal: (listener) => client.connection.on("message", listener),
      }).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    over.abort();
    stream.destroy();
  }
}
