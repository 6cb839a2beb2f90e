import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { HubError } from "./errors.js";
import { LIMITS } from "./limits.js";

/** Turns away what a web page on another site could send, directly or by DNS rebinding. */
export function checkHostAndOrigin({ headers: { host = "", origin } }: IncomingMessage, hubUrl: URL): void {
  const addressed = URL.canParse(`http://${host}`) ? new URL(`http://${host}`) : undefined;
  const name = addressed?.hostname ?? "";
  // Rebinding needs a name that someone else controls, which an IP address is not.
  if (name !== "localhost" && name !== hubUrl.hostname && isIP(name.replace(/^\[|\]$/g, "")) === 0) {
    throw new HubError(
      403,
      `This hub does not answer to the host name ${JSON.stringify(host)}. ` +
        `Start it with --public-url if that is its address.`,
    );
  }
  if (origin !== undefined && origin !== hubUrl.origin && origin !== addressed?.origin) {
    throw new HubError(
      403,
      `Requests from ${JSON.stringify(origin)} are not allowed. ` +
        `Start the hub with --public-url if that is its address.`,
    );
  }
}

/**
 * Counts wrong tokens by address. A right token is never held up: behind a proxy everyone
 * shares one address, and one client with a stale token would lock the owner out.
 */
export class FailedAttempts {
  readonly #counts = new Map<string, number>();
  #countingSince = 0;

  refusal(request: IncomingMessage, message: string): HubError {
    if (Date.now() - this.#countingSince > 60_000 || this.#counts.size >= LIMITS.failingAddresses) {
      this.#counts.clear();
      this.#countingSince = Date.now();
    }
    const address = request.socket.remoteAddress ?? "";
    const count = (this.#counts.get(address) ?? 0) + 1;
    this.#counts.set(address, count);
    return count > LIMITS.failuresPerMinute
      ? new HubError(429, `Too many failed attempts. ${message}`)
      : new HubError(401, message);
  }
}
