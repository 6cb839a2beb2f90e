import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { isIP } from "node:net";
import type { WebSocket } from "ws";
import { Failure, messageOf } from "../../ports/failure.js";
import { CONNECT_PATH } from "../protocol/contract.js";
import { createDialer, type DialerDeps } from "./dialer.js";
import { authority, endpointOf } from "./endpoint.js";
import { explainNetworkError } from "./explain.js";
import { FarSideFailure, proxyName } from "./hops.js";
import { proxyFor } from "./proxy-choice.js";
import { settingsFor } from "./settings.js";
import type { Clock } from "../../ports/clock.js";

export interface ProbeDeps extends DialerDeps {
  readonly clock: Clock;
}

const HOP_DEADLINE_MS = 10_000;
const MAX_FRAME_BYTES = 64 * 1024;

export type Hop = "proxy" | "name lookup" | "connection" | "TLS" | "WebSocket";

export interface HopResult {
  readonly hop: Hop;
  readonly ok: boolean;
  readonly detail: string;
}

const WHEN_SILENT: Readonly<Record<Hop, string>> = {
  proxy: "Check the proxy's address, that this computer is on its network, and that the sandbox is running.",
  "name lookup": "Check this computer's network and DNS settings.",
  connection: "Check that the sandbox is running, and whether this network needs a proxy (HTTPS_PROXY).",
  TLS: "Check the URL's scheme and port, and whether a firewall holds up TLS.",
  WebSocket: "Check that the sandbox is running, and that any proxy on the way allows WebSockets.",
};

async function handshake(ws: WebSocket, signal: AbortSignal): Promise<void> {
  try {
    await once(
      ws.on("error", () => undefined),
      "open",
      { signal },
    );
    ws.close(1000);
  } catch (error) {
    const status = /server response: (\d+)/.exec(messageOf(error))?.[1];
    if (status === undefined) throw error;
    const remedy =
      Number(status) >= 500
        ? "Check that the sandbox is running."
        : "Check the URL, and that any proxy on the way allows WebSockets.";
    throw new Failure(`The answer was HTTP ${status}, not a WebSocket. ${remedy}`);
  } finally {
    ws.terminate();
  }
}

/**
 * Walks the agent's way to a sandbox, up to the first hop that fails. It sends no hello, so a live link is not
 * disturbed.
 */
export async function probeHops(deps: ProbeDeps, sandboxUrl: string): Promise<HopResult[]> {
  const url = new URL(sandboxUrl.trim().replace(/\/+$/, "").replace(/^http/i, "ws") + CONNECT_PATH);
  const target = endpointOf(url);
  const passed = new Map<Hop, string>();
  const deadline = new AbortController();
  let current: Hop = "proxy";
  let cancel = (): void => undefined;
  const enter = (hop: Hop): void => {
    current = hop;
    cancel();
    cancel = deps.clock.after(HOP_DEADLINE_MS, () => deadline.abort());
  };
  const before = (last?: Hop): HopResult[] => {
    const hops = Object.keys(WHEN_SILENT) as Hop[];
    return hops
      .slice(0, last && hops.indexOf(last))
      .flatMap((hop) => (passed.has(hop) ? [{ hop, ok: true, detail: passed.get(hop) ?? "" }] : []));
  };
  try {
    const settings = settingsFor(deps, url);
    const proxy = proxyFor(target, settings);
    passed.set("proxy", proxy ? `${proxyName(proxy)} answers.` : "None is used for this sandbox.");
    passed.set("name lookup", proxy ? `The proxy looks up ${target.host}.` : `${target.host} is an address already.`);
    passed.set("connection", `${authority(target)} answers${proxy ? " through the proxy" : ""}.`);
    if (target.secure) passed.set("TLS", "The certificate is trusted.");
    passed.set("WebSocket", "The sandbox accepts a WebSocket.");
    if (!proxy && !isIP(target.host)) {
      enter("name lookup");
      const timedOut = once(deadline.signal, "abort").then(() => Promise.reject(new Error("timed out")));
      passed.set("name lookup", `${target.host} is ${(await Promise.race([lookup(target.host), timedOut])).address}.`);
    }
    const ws = await createDialer(deps, () => settings).openSocket(url, MAX_FRAME_BYTES, deadline.signal, enter);
    enter("WebSocket");
    await handshake(ws, deadline.signal);
    return before();
  } catch (error) {
    if (error instanceof FarSideFailure) current = "connection";
    const detail = deadline.signal.aborted
      ? `No answer came within ${HOP_DEADLINE_MS / 1000} s. ${WHEN_SILENT[current]}`
      : explainNetworkError(error);
    return [...before(current), { hop: current, ok: false, detail }];
  } finally {
    cancel();
  }
}
