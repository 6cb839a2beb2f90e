import { type IncomingMessage, request } from "node:http";
import { WebSocket } from "ws";
import { Failure } from "../../ports/failure.js";
import type { EnrolmentReply } from "../../ports/transport.js";
import { endpointOf } from "./endpoint.js";
import { explainNetworkError } from "./explain.js";
import { Route, type Stage } from "./route.js";
import { type NetworkSettings, settingsFor } from "./settings.js";
import type { SystemCertificates } from "./trust.js";
import type { Machine } from "../../ports/machine.js";
import type { Log } from "../../ports/audit.js";

export interface DialerDeps {
  readonly machine: Machine;
  readonly log: Log;
  readonly systemCertificates: SystemCertificates;
}

const MAX_REPLY_BYTES = 64 * 1024;

/** The one way out to a sandbox, for enrolment and the socket alike. */
export interface Dialer {
  post(url: URL, headers: Record<string, string>, signal: AbortSignal): Promise<EnrolmentReply>;
  /** A socket that has started its handshake. The signal ends the steps before that. */
  openSocket(url: URL, maxPayload: number, signal: AbortSignal, entering?: (stage: Stage) => void): Promise<WebSocket>;
}

async function readReply(response: IncomingMessage): Promise<EnrolmentReply> {
  let body = "";
  for await (const chunk of response.setEncoding("utf8")) {
    body += chunk as string;
    if (body.length > MAX_REPLY_BYTES) break;
  }
  return { status: response.statusCode ?? 0, body };
}

/** The settings are read for each connection, so a running agent follows a new `setup`. */
export function createDialer(
  deps: DialerDeps,
  settingsOf: (url: URL) => NetworkSettings = (url) => settingsFor(deps, url),
): Dialer {
  const route = new Route(deps.systemCertificates);
  return {
    async post(url, headers, signal) {
      const socket = await route.open(endpointOf(url), settingsOf(url), signal);
      try {
        const posting = request({
          method: "POST",
          path: url.pathname,
          headers: { ...headers, host: url.host },
          signal,
          createConnection: () => socket,
        });
        return await readReply(
          await new Promise((resolve, reject) => posting.on("response", resolve).on("error", reject).end()),
        );
      } catch (error) {
        throw new Failure(explainNetworkError(error));
      } finally {
        socket.destroy();
      }
    },
    async openSocket(url, maxPayload, signal, entering) {
      const socket = await route.open(endpointOf(url), settingsOf(url), signal, entering);
      return new WebSocket(url, {
        maxPayload,
        perMessageDeflate: false,
        followRedirects: false,
        createConnection: () => socket,
      });
    },
  };
}
