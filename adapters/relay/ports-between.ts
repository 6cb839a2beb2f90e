import type { NetworkAccess } from "../../ports/permit.js";
import { type Bridge, Bridges, loopback } from "./bridges.js";
import { listeningPorts, unconnectedSockets } from "./namespace.js";
import type { RelayProcess } from "./relay-process.js";

/** Above the ports that Linux hands out, and the same for every relay, so that leftovers keep a right address. */
export const PROXY_PORT = 61_128;
export const PROXY_SOCKET = "out-proxy";

const MAX_SERVED_PORTS = 100;
/** One socket may close as another opens, and a port that was taken may come free. */
const FULL_LOOK_MS = 2000;

const byName = (side: string, ports: readonly number[], bridge: (port: number, name: string) => Bridge): Wanted =>
  Object.fromEntries(ports.map((port) => [`${side}-${port}`, bridge(port, `${side}-${port}`)]));

type Wanted = Record<string, Bridge>;

/** Shows named loopback ports inside a namespace (`out-PORT`), and its servers outside (`in-PORT`). */
export class PortsBetween {
  readonly #relay: RelayProcess;
  readonly #access: () => NetworkAccess;
  readonly #tell: (note: string) => void;
  readonly #outside = new Bridges();
  #named: readonly number[] = [];
  #mirrored: readonly number[] = [];
  #unserved: readonly number[] = [];
  #seen = { state: "", until: 0 };
  #inside = { plan: "", failed: [] as string[] };

  constructor(relay: RelayProcess, access: () => NetworkAccess, tell: (note: string) => void) {
    this.#relay = relay;
    this.#access = access;
    this.#tell = tell;
  }

  /** One call at a time. Rejects if the relay is gone. */
  async update(): Promise<void> {
    const { pid } = this.#relay;
    this.#named = this.#access().loopbackPorts() ?? this.#named;
    const count = unconnectedSockets(pid);
    const state = `${count} ${this.#named.join()}`;
    if (state === this.#seen.state && performance.now() < this.#seen.until) return;
    const sockets = await listeningPorts(pid);
    const listening = [...new Set(sockets)].filter((port) => port !== PROXY_PORT && !this.#mirrored.includes(port));
    const isQuiet = listening.length === 0 && count === sockets.length;
    this.#seen = { state, until: isQuiet ? Infinity : performance.now() + FULL_LOOK_MS };

    const served = listening.slice(0, MAX_SERVED_PORTS);
    const named = this.#named.filter((port) => !listening.includes(port));
    const failedInside = await this.#setInside(named, served);
    this.#mirrored = named.filter((port) => !failedInside.includes(`out-${port}`));
    const taken = await this.#setOutside(this.#mirrored, served);

    const unserved = listening.filter((port) => !served.includes(port) || taken.includes(`in-${port}`));
    for (const port of unserved.filter((one) => !this.#unserved.includes(one))) {
      this.#tell(
        served.includes(port)
          ? `Port ${port} is taken outside the confinement, so only this sandbox's commands reach the server on it. ` +
              `Use another port if the owner should open it.`
          : `The owner can reach only ${MAX_SERVED_PORTS} of the ports that this sandbox's commands listen on.`,
      );
    }
    this.#unserved = unserved;
  }

  async close(): Promise<void> {
    await this.#outside.set({});
  }

  async #setInside(named: readonly number[], served: readonly number[]): Promise<string[]> {
    const wanted: Wanted = {
      proxy: { from: [{ host: "127.0.0.1", port: PROXY_PORT }], to: [{ path: PROXY_SOCKET }] },
      ...byName("out", named, (port, path) => ({ from: loopback(port), to: [{ path }] })),
      ...byName("in", served, (port, path) => ({ from: [{ path }], to: loopback(port) })),
    };
    const plan = JSON.stringify(wanted);
    if (plan !== this.#inside.plan || this.#inside.failed.length > 0)
      this.#inside = { plan, failed: await this.#relay.setBridges(wanted) };
    return this.#inside.failed;
  }

  #setOutside(named: readonly number[], served: readonly number[]): Promise<string[]> {
    return this.#outside.set({
      ...byName("out", named, (port, name) => ({
        from: [this.#relay.socket(name)],
        to: loopback(port),
        isAllowed: () => this.#access().allows({ host: "localhost", port }),
        onUnanswered: () =>
          this.#tell(`localhost:${port} leads outside the confinement, and nothing is listening on it there.`),
      })),
      ...byName("in", served, (port, name) => ({ from: loopback(port), to: [this.#relay.socket(name)] })),
    });
  }
}
