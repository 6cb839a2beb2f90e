import type { Socket } from "node:net";
import type { SecureContext } from "node:tls";
import { codeOf, Failure } from "../../ports/failure.js";
import { FinalNetworkFailure } from "../../ports/transport.js";
import type { Endpoint } from "./endpoint.js";
import { explainNetworkError, isCertificateError, isUnknownIssuer } from "./explain.js";
import { openTcp, openTunnel, proxyName, startTls } from "./hops.js";
import { type Proxy, proxyFor } from "./proxy-choice.js";
import type { NetworkSettings } from "./settings.js";
import type { SystemCertificates, Trust } from "./trust.js";

/** How soon the CAs are read again for a certificate that stays untrusted. */
const TRUST_FRESH_MS = 60_000;

export type Stage = "proxy" | "connection" | "TLS";

/** Opens connections by the network's rules: through its proxy, and trusting its CAs. */
export class Route {
  readonly #systemCertificates: SystemCertificates;
  /** Only for settings under which the runtime's own CAs were not enough. Most computers never load more. */
  readonly #trusts = new Map<string, Trust & { readonly loadedAt: number }>();

  constructor(systemCertificates: SystemCertificates) {
    this.#systemCertificates = systemCertificates;
  }

  /** A connection that is ready for HTTP. `entering` hears of each stage as it begins. */
  async open(
    target: Endpoint,
    settings: NetworkSettings,
    signal: AbortSignal,
    entering?: (stage: Stage) => void,
  ): Promise<Socket> {
    return this.openThrough(proxyFor(target, settings), target, settings, signal, entering);
  }

  /** As `open`, with the proxy already chosen. */
  async openThrough(
    proxy: Proxy | undefined,
    target: Endpoint,
    settings: NetworkSettings,
    signal: AbortSignal,
    entering: (stage: Stage) => void = () => undefined,
  ): Promise<Socket> {
    const key = JSON.stringify(settings.cas);
    let stage: Stage | undefined;
    for (let reloaded = false; ; reloaded = true) {
      const trust = this.#trusts.get(key);
      try {
        return await connect(target, proxy, trust?.context, signal, (next) => entering((stage = next)));
      } catch (error) {
        if (signal.aborted) throw error;
        const isFresh = reloaded || (trust && performance.now() - trust.loadedAt < TRUST_FRESH_MS);
        if (isFresh || !isUnknownIssuer(error))
          throw explained(error, stage === "proxy" ? proxy : undefined, trust?.faults ?? []);
      }
      const { loadTrust } = await import("./trust.js");
      this.#trusts.set(key, {
        ...(await loadTrust(this.#systemCertificates, settings.cas)),
        loadedAt: performance.now(),
      });
    }
  }
}

async function connect(
  target: Endpoint,
  proxy: Proxy | undefined,
  context: SecureContext | undefined,
  signal: AbortSignal,
  entering: (stage: Stage) => void,
): Promise<Socket> {
  signal.throwIfAborted();
  entering(proxy ? "proxy" : "connection");
  let socket = await openTcp(proxy ?? target, signal);
  if (proxy) {
    if (proxy.secure) socket = await startTls(socket, proxy, context, signal);
    socket = await openTunnel(socket, proxy, target, signal);
  }
  if (!target.secure) return socket;
  entering("TLS");
  return startTls(socket, target, context, signal);
}

function explained(error: unknown, failedProxy: Proxy | undefined, trustFaults: readonly string[]): Failure {
  if (error instanceof Failure) return error;
  if (isCertificateError(error)) {
    return new FinalNetworkFailure(
      [
        ...(failedProxy ? [`${proxyName(failedProxy)} can't be used.`] : []),
        explainNetworkError(error),
        ...trustFaults,
      ].join(" "),
    );
  }
  if (!failedProxy) return new Failure(explainNetworkError(error));
  return new Failure(
    `${proxyName(failedProxy)} can't be reached (${codeOf(error) ?? "no answer"}). Check its address, ` +
      `and that this computer is on its network.`,
  );
}
