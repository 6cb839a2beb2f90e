import { isIP, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../../ports/failure.js";
import type { Destination, NetworkAccess } from "../../ports/permit.js";
import type { DialerDeps } from "../network/dialer.js";
import { type Endpoint, endpointOf } from "../network/endpoint.js";
import { type Proxy, proxyFor } from "../network/proxy-choice.js";
import { Route } from "../network/route.js";
import { type NetworkSettings, settingsFor, settingsInEnvironment } from "../network/settings.js";
import { asHost, isLocalAddress, type Resolver, systemResolver } from "./addresses.js";

export interface WayOutDeps extends DialerDeps {
  readonly resolve?: Resolver;
}

const CONNECT_MS = 30_000;
/** Behind a company's proxy, outside names often have no answer at all. */
const LOOKUP_MS = { direct: CONNECT_MS, proxied: 2000 };
const LOOKUP_FRESH_MS = 10_000;

export class Blocked extends Failure {}

/** A destination that the owner's limits allow, and how to get there. */
export interface Passage {
  /** What must stay allowed for a connection to stay open. */
  readonly destinations: readonly Destination[];
  readonly target: Endpoint;
  readonly proxy: Proxy | undefined;
  /** Connects to `to`, through `proxy` if one is given. */
  open(to: Endpoint, proxy?: Proxy): Promise<Socket>;
}

interface Found {
  readonly address: string;
  readonly localAddress: string | undefined;
}

/** Looks a name up only once it is allowed, and connects only to the addresses that were decided on. */
export class WayOut {
  readonly #deps: WayOutDeps;
  readonly #link: string;
  readonly #route: Route;
  readonly #lookups = new Map<string, Promise<Found[]>>();

  constructor(deps: WayOutDeps, link: string) {
    this.#deps = deps;
    this.#link = link;
    this.#route = new Route(deps.systemCertificates);
  }

  /** Rejects with `Blocked`, or with why the name has no address. */
  async to(url: URL, access: NetworkAccess, tell: (note: string) => void): Promise<Passage> {
    const target = endpointOf(url);
    const named = { host: url.hostname, port: target.port };
    const admit = async (destination: Destination): Promise<void> => {
      const refusal = await access.admit(destination, tell);
      if (refusal !== undefined) throw new Blocked(refusal);
    };
    await admit(named);
    const settings = this.#settings();
    const proxy = proxyFor(target, settings);
    const found = await this.#lookUp(target.host, proxy !== undefined);
    const all = found.map(({ address, localAddress }) => ({ ...named, address, localAddress }));
    // A company's proxy picks the address itself, so there every one must be allowed.
    const obstacles = proxy ? all : all.some((one) => access.allows(one)) ? [] : all.slice(0, 1);
    for (const obstacle of obstacles) await admit(obstacle);
    const allowed = all.filter((one) => access.allows(one));
    return {
      destinations: [named, ...allowed],
      target: { ...target, addresses: allowed.map(({ address }) => address) },
      proxy,
      open: (to, through) => this.#route.openThrough(through, to, settings, AbortSignal.timeout(CONNECT_MS)),
    };
  }

  #settings(): NetworkSettings {
    return URL.canParse(this.#link)
      ? settingsFor(this.#deps, new URL(this.#link))
      : settingsInEnvironment(this.#deps.machine);
  }

  #lookUp(host: string, isProxied: boolean): Promise<Found[]> {
    const key = `${host} ${isProxied}`;
    const known = this.#lookups.get(key);
    if (known) return known;
    const { resolve = systemResolver } = this.#deps;
    const late = async (): Promise<never> => {
      await sleep(isProxied ? LOOKUP_MS.proxied : LOOKUP_MS.direct, undefined, { ref: false });
      throw new Failure("The name could not be looked up in time.");
    };
    const finding = (isIP(host) ? Promise.resolve([host]) : Promise.race([resolve(host), late()])).then(
      (addresses) =>
        addresses.map((address) => ({ address, localAddress: isLocalAddress(address) ? asHost(address) : undefined })),
      (error: unknown) => {
        if (isProxied) return [];
        throw error;
      },
    );
    this.#lookups.set(key, finding);
    const forget = (): void => void this.#lookups.delete(key);
    void finding.then(() => setTimeout(forget, LOOKUP_FRESH_MS).unref(), forget);
    return finding;
  }
}
