import { constants } from "node:os";
import type { Writable } from "node:stream";
import { isLoopback } from "../../adapters/hub/server/addresses.js";
import { startHub, type StoredHub } from "../../adapters/hub/server/hub.js";
import { asLines } from "./text.js";

interface Settings {
  host: string;
  port: number;
  publicUrl: string | undefined;
  stateDir: string;
}

/** Runs a hub until a signal arrives, and resolves with the exit code. */
export async function serveHub(settings: Settings, stdout: Writable & { isTTY?: boolean }): Promise<number> {
  const stopped = new Promise<number>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"] as const)
      process.once(signal, () => resolve(128 + constants.signals[signal]));
  });
  // A log reader that goes away must not take the hub with it.
  stdout.on("error", () => {});
  const hub = await startHub({
    ...settings,
    log: (line) => stdout.write(asLines([`${new Date().toISOString()} ${line}`])),
  });
  stdout.write(asLines(banner(hub, settings, stdout.isTTY === true)));
  const exitCode = await stopped;
  await hub.close();
  return exitCode;
}

function banner(hub: StoredHub, { host, publicUrl, stateDir }: Settings, onTerminal: boolean): string[] {
  // Anything but a terminal is probably a log, which is no place for a token.
  const shown = onTerminal && hub.pageUrl && hub.bridgeToken;
  return [
    `The hub is listening on ${hub.localUrl}${publicUrl === undefined ? "" : `, for ${hub.url}`}`,
    `State folder:    ${stateDir}`,
    `Computers page:  ${shown ? hub.pageUrl : `${hub.url}/  (sign-in link: intentic-host hub token link)`}`,
    `Bridge token:    ${shown ? hub.bridgeToken : "not shown  (new token: intentic-host hub token bridge)"}`,
    ...(shown ? ["The link works once. Keep the token: it opens every computer, and is not printed again."] : []),
    "Add a computer:  intentic-host hub pair NAME",
    ...(isLoopback(host) || hub.url.startsWith("https:")
      ? []
      : [
          `Warning: ${host} is open to the network without TLS. Put the hub behind an HTTPS proxy, ` +
            `and give its address as --public-url.`,
        ]),
  ];
}
