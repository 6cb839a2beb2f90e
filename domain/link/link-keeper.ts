import type { Cancel } from "../../ports/clock.js";
import type { ConfigPort, LinkConfig } from "../../ports/config.js";
import type { Ports } from "../../ports/ports.js";
import type { TransportPort } from "../../ports/transport.js";
import type { GrantMemory } from "../asking/grant-keeper.js";
import { recordOutcome } from "../audit/entry.js";
import type { EffectiveGrant } from "../grant/effective-grant.js";
import { isoTime } from "../common/time.js";
import { Connection, type LinkState } from "./connection.js";
import type { Links } from "./link.js";
import { linkName } from "../common/sandbox-url.js";

const WAKE_CHECK_MS = 2000;
const CLOCK_JUMP_MS = 5000;

export interface LinkStatus extends EffectiveGrant {
  readonly sandboxUrl: string;
  readonly id: string;
  readonly state: LinkState;
  readonly lastError?: string;
  /** False while the switches and folders are only the last that were pushed. */
  readonly grantInForce: boolean;
}

interface Kept {
  readonly config: LinkConfig;
  readonly connection: Connection;
}

export async function linkStatus(
  host: Links,
  { sandboxUrl, id, scopes, heldGrant, revokedAt }: LinkConfig,
  connection?: Connection,
): Promise<LinkStatus> {
  const link = host.link(linkName(sandboxUrl));
  const effective = {
    grantInForce: connection?.state === "online" && link.isGranted,
    ...(await link.effectiveGrant(connection?.state === "revoked" ? {} : { scopes, heldGrant })),
  };
  if (connection) return { sandboxUrl, id, state: connection.state, lastError: connection.lastError, ...effective };
  if (revokedAt === undefined) return { sandboxUrl, id, state: "offline", ...effective };
  return {
    sandboxUrl,
    id,
    state: "revoked",
    lastError:
      `The sandbox refused this computer's token at ${revokedAt}. ` +
      "To connect again, get a fresh setup command from it.",
    ...effective,
  };
}

/** Holds one connection for each link in the config. */
export class LinkKeeper {
  readonly #host: Links;
  readonly #ports: Ports;
  readonly #transport: TransportPort;
  readonly #config: ConfigPort;
  readonly #kept = new Map<string, Kept>();
  #stopWatchingClock: Cancel | undefined;

  constructor(host: Links, ports: Ports, transport: TransportPort, config: ConfigPort) {
    this.#host = host;
    this.#ports = ports;
    this.#transport = transport;
    this.#config = config;
    this.#watchClock();
  }

  /**
   * Brings the connections in line with the config.
   * A link that did not change is not touched, unless it is `redial` and not online.
   */
  async reload(redial?: string): Promise<void> {
    const wanted = new Map(this.#config.read().map((link) => [linkName(link.sandboxUrl), link]));
    const closing: Promise<void>[] = [];
    for (const [name, { config, connection }] of this.#kept) {
      const next = wanted.get(name);
      const same = next?.token === config.token && next.id === config.id;
      if (same && (name !== redial || connection.state === "online")) continue;
      const why = next ? "The link was set up again." : "The owner removed the link.";
      this.#kept.delete(name);
      connection.close(why);
      if (!same) closing.push(this.#host.closeLink(name, why));
    }
    for (const [name, config] of wanted) {
      if (!this.#kept.has(name)) this.#kept.set(name, { config, connection: this.#connect(name, config) });
    }
    await Promise.all(closing);
  }

  get hasLinks(): boolean {
    return this.#kept.size > 0;
  }

  status(): Promise<LinkStatus[]> {
    return Promise.all(
      [...this.#kept.values()].map(({ config, connection }) => linkStatus(this.#host, config, connection)),
    );
  }

  close(): void {
    this.#stopWatchingClock?.();
    for (const { connection } of this.#kept.values()) connection.close("The agent was stopped.");
    this.#kept.clear();
  }

  #connect(name: string, config: LinkConfig): Connection {
    const { clock, log } = this.#ports;
    const memory: GrantMemory = {
      saved: config,
      save: (grant) => this.#config.remember(config, { ...grant, revokedAt: undefined }),
    };
    return new Connection({
      clock,
      log: (message) => log(`${name}: ${message}`),
      dial: (events) => this.#transport.dial(name, config.token, this.#host.link(name).connect(memory), events),
      changed: (state, cause) => {
        recordOutcome(
          this.#ports,
          { tool: state === "online" ? "connect" : "disconnect", sandbox: name, door: "link" },
          "ok",
          cause,
        );
        if (state !== "revoked") return;
        this.#config.remember(config, { scopes: {}, heldGrant: undefined, revokedAt: isoTime(clock) });
        void this.#host.closeLink(name, "The sandbox revoked the link.");
      },
    });
  }

  /** Timers stand still while a computer sleeps and the wall clock does not, which is how a wake shows. */
  #watchClock(): void {
    const { clock } = this.#ports;
    const expected = clock.now() + WAKE_CHECK_MS;
    this.#stopWatchingClock = clock.after(WAKE_CHECK_MS, () => {
      if (Math.abs(clock.now() - expected) > CLOCK_JUMP_MS)
        for (const { connection } of this.#kept.values()) connection.wake();
      this.#watchClock();
    });
  }
}
