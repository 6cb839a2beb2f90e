import type { TransportPort } from "../../ports/transport.js";
import { createDialer, type DialerDeps } from "../network/dialer.js";
import type { NetworkSettings } from "../network/settings.js";
import { createTransport } from "../socket/transport.js";

/** The WebSocket transport over this computer's network, with the given settings or else each link's saved ones. */
export function networkTransport(deps: DialerDeps, settings?: NetworkSettings): TransportPort {
  return createTransport(createDialer(deps, settings && (() => settings)));
}
