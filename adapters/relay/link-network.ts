import type { Attendant } from "../../ports/confinement.js";
import type { NetworkAccess } from "../../ports/permit.js";
import { attempts, isInhabited } from "./namespace.js";
import { Notes } from "./notes.js";
import { PortsBetween, PROXY_SOCKET } from "./ports-between.js";
import { HttpProxy } from "./proxy.js";
import type { RelayProcess } from "./relay-process.js";
import type { WayOut } from "./way-out.js";

/** How soon a new server, or a changed limit, shows. */
const LOOK_MS = 200;

const RELAY_LOST = "The relay of the confined network was ended, so what was running then is cut off. Start it again.";

/** One link's network namespace, for as long as its relay serves this agent. */
export class LinkNetwork {
  readonly relay: RelayProcess;
  /** The gate's, from the latest permit. */
  #access: NetworkAccess;
  readonly #notes = new Notes();
  readonly #proxy: HttpProxy;
  readonly #ports: PortsBetween;
  readonly #idleMs: number;
  #turn: Promise<unknown> = Promise.resolve();
  #usedAt = performance.now();
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(relay: RelayProcess, wayOut: WayOut, access: NetworkAccess, idleMs: number) {
    this.relay = relay;
    this.#access = access;
    this.#idleMs = idleMs;
    const tell = (note: string): void => this.#notes.tell(note);
    this.#proxy = new HttpProxy({ wayOut, access: () => this.#access, tell });
    this.#ports = new PortsBetween(relay, () => this.#access, tell);
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  async open(): Promise<void> {
    void this.relay.closed.then(() => this.#lose());
    await this.#proxy.listen(this.relay.socket(PROXY_SOCKET).path);
    this.#watch();
  }

  /** Gets the network ready for a command. */
  async use(access: NetworkAccess): Promise<void> {
    this.#access = access;
    this.#usedAt = performance.now();
    await this.#update();
  }

  attend(): Attendant {
    const before = attempts(this.relay.pid);
    return this.#notes.attend(async () => {
      this.#usedAt = performance.now();
      await this.#update();
      const now = attempts(this.relay.pid);
      if (now.direct > before.direct) return [this.#access.explainDeadEnd("direct")];
      // Waiting for a server, or trying IPv6 first, is refused too, but ends in a connection.
      const isRefused = now.refused > before.refused && now.accepted === before.accepted;
      return isRefused ? [this.#access.explainDeadEnd("loopback")] : [];
    });
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    clearTimeout(this.#timer);
    this.#proxy.close();
    void this.#turn.then(() => this.#ports.close()).finally(() => this.relay.release());
  }

  #lose(): void {
    if (!this.#isClosed) this.#notes.tell(RELAY_LOST);
    this.close();
  }

  #update(): Promise<unknown> {
    return (this.#turn = this.#turn
      .then(async () => {
        if (this.#isClosed) return;
        this.#proxy.review();
        await this.#ports.update();
      })
      .catch(() => this.#lose()));
  }

  #watch(): void {
    if (performance.now() - this.#usedAt > this.#idleMs) {
      if (this.#notes.hasListeners || isInhabited(this.relay.pid)) this.#usedAt = performance.now();
      else this.close();
    }
    if (!this.#isClosed) this.#timer = setTimeout(() => void this.#update().then(() => this.#watch()), LOOK_MS).unref();
  }
}
