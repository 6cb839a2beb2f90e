import type { Destination, NetworkAccess } from "../../ports/permit.js";
import type { Ports } from "../../ports/ports.js";
import { commonHosts, listAllows, parseHostRule, plainHost } from "../limits/hosts.js";
import { limitsFor } from "../limits/link-limits.js";
import { isoTime } from "../common/time.js";
import type { Policy } from "./policy.js";

/** A program that retries, or makes names up, must not fill the log. */
const LOG_WINDOW_MS = 10 * 60_000;
const MAX_LOGGED_HOSTS = 50;

type Lists = readonly (readonly string[])[];

/** Of a destination's name and its local address, those that some list lacks. */
function unnamed(lists: Lists, { host, port, localAddress }: Destination): string[] {
  const hosts = new Set([host, localAddress ?? host].map(plainHost));
  return [...hosts].filter((one) => !lists.every((list) => listAllows(list, one, port)));
}

const asWord = (text: string): string => (/^[\w.:/-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`);

/** Decides each connection of a link's confined commands, under the policy that holds at that moment. */
export class NetworkGate implements NetworkAccess {
  readonly #link: string;
  readonly #ports: Pick<Ports, "audit" | "clock" | "limits">;
  readonly #policy: () => Policy;
  #logged = { since: -Infinity, hosts: new Set<string>() };

  constructor(link: string, ports: Pick<Ports, "audit" | "clock" | "limits">, policy: () => Policy) {
    this.#link = link;
    this.#ports = ports;
    this.#policy = policy;
  }

  allows(destination: Destination): boolean {
    const { networkLists, damaged } = this.#policy().limits;
    return damaged === undefined && unnamed(networkLists, destination).length === 0;
  }

  loopbackPorts(): number[] | undefined {
    return commonHosts(this.#policy().limits.networkLists)?.flatMap((entry) => {
      const rule = parseHostRule(entry);
      return rule?.host === "localhost" && rule.port !== undefined ? [rule.port] : [];
    });
  }

  async admit(destination: Destination): Promise<string | undefined> {
    if (this.allows(destination)) return undefined;
    const { host, port, localAddress } = destination;
    const [missing = host] = unnamed(this.#policy().limits.networkLists, destination);
    const why = missing === plainHost(host) ? "" : `: it leads to ${localAddress}, a local address that is not named`;
    const remedy = this.#commandsFor(`${missing}:${port}`, (lists) => unnamed(lists, destination).length > 0);
    const refusal = `The network limit blocked ${host}:${port}${why}. The owner can allow it with ${remedy}.`;
    this.#record(`${host}:${port}`, refusal);
    return refusal;
  }

  explainDeadEnd(kind: "direct" | "loopback"): string {
    return kind === "direct"
      ? "A direct connection or name lookup failed: the network is limited, and named hosts are reached only " +
          "through the proxy in $HTTPS_PROXY."
      : "A connection to localhost was refused. If it was meant for a service outside the confinement, the owner " +
          `can allow it with ${this.#commandsFor("localhost:PORT", (lists) => lists.length > 0)}.`;
  }

  /** The list for all links and the link's own are changed by different commands. */
  #commandsFor(entry: string, isLacking: (lists: Lists) => boolean): string {
    const owner = this.#ports.limits.read();
    const scopes = [
      ["", { ...owner, links: {} }],
      [` --sandbox ${asWord(this.#link)}`, { ...owner, all: {} }],
    ] as const;
    const flags = scopes
      .filter(([, part]) => isLacking(limitsFor(part, this.#link).networkLists))
      .map(([flag]) => flag);
    return (flags.length > 0 ? flags : [""])
      .map((flag) => `\`intentic-host limit${flag} --network ${asWord(entry)}\``)
      .join(" and ");
  }

  #record(host: string, refusal: string): void {
    const { audit, clock } = this.#ports;
    if (clock.now() - this.#logged.since > LOG_WINDOW_MS) this.#logged = { since: clock.now(), hosts: new Set() };
    const { hosts } = this.#logged;
    if (hosts.has(host) || hosts.size > MAX_LOGGED_HOSTS) return;
    const more = ` Other blocked hosts are not recorded for up to ${LOG_WINDOW_MS / 60_000} minutes.`;
    const detail = refusal + (hosts.add(host).size > MAX_LOGGED_HOSTS ? more : "");
    const subject = { tool: "network", sandbox: this.#link, door: "link", args: { host } } as const;
    audit.record({ at: isoTime(clock), ...subject, ok: false, outcome: "refused", detail });
  }
}
