import type { Destination, NetworkAccess } from "../../ports/permit.js";
import type { Ports } from "../../ports/ports.js";
import { commonHosts, listAllows, parseHostRule, plainHost } from "../limits/hosts.js";
import { limitsFor } from "../limits/link-limits.js";
import { isoTime } from "../common/time.js";
import { type AskAboutHost, HostApprovals } from "./host-approvals.js";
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
  #approvals: HostApprovals | undefined;
  #logged = { since: -Infinity, hosts: new Set<string>() };

  constructor(link: string, ports: Pick<Ports, "audit" | "clock" | "limits">, policy: () => Policy) {
    this.#link = link;
    this.#ports = ports;
    this.#policy = policy;
  }

  /** Sets how the owner is asked about a host, while they are asked about commands. */
  askWith(ask: AskAboutHost): void {
    this.#approvals = new HostApprovals(this.#ports.clock, () => this.#policy().limits, ask);
  }

  allows(destination: Destination): boolean {
    return this.#policy().limits.damaged === undefined && this.#missing(destination).length === 0;
  }

  loopbackPorts(): number[] | undefined {
    return commonHosts(this.#policy().limits.networkLists)?.flatMap((entry) => {
      const rule = parseHostRule(entry);
      return rule?.host === "localhost" && rule.port !== undefined ? [rule.port] : [];
    });
  }

  async admit(destination: Destination, tell: (note: string) => void): Promise<string | undefined> {
    if (this.allows(destination)) return undefined;
    const { host, port, localAddress } = destination;
    const wanted = `${host}:${port}`;
    const [entry = wanted] = this.#missing(destination);
    const isAddress = entry !== `${plainHost(host)}:${port}`;
    const facts: Record<string, string> = isAddress ? { host: entry, "reached as": wanted } : { host: entry };
    const reply = await this.#approvals?.seek(entry, facts, () => tell(`The owner was asked about ${entry}.`));
    if (this.allows(destination)) return undefined;

    const why = isAddress ? `: it leads to ${localAddress}, a local address that is not named` : "";
    const asked = { no: " The owner said no.", undecided: " The owner has not decided; try again once they have." };
    const remedy = this.#commandsFor(entry, (lists) => unnamed(lists, destination).length > 0);
    const refusal =
      `The network limit blocked ${wanted}${why}.${reply === "no" || reply === "undecided" ? asked[reply] : ""} ` +
      `The owner can allow it with ${remedy}.`;
    this.#record(wanted, refusal);
    return refusal;
  }

  explainDeadEnd(kind: "direct" | "loopback"): string {
    const allowPort = this.#commandsFor("localhost:PORT", (lists) => lists.length > 0);
    return kind === "direct"
      ? "A direct connection or name lookup failed: the network is limited, and named hosts are reached only " +
          "through the proxy in $HTTPS_PROXY. For git, use an https:// remote. A program that ignores the proxy, " +
          "such as ssh or a database client, can connect to a port that the owner forwards to its server " +
          `(\`ssh -L\`) and allows with ${allowPort}.`
      : "A connection to localhost was refused. If it was meant for a service outside the confinement, the owner " +
          `can allow it with ${allowPort}.`;
  }

  #missing(destination: Destination): string[] {
    const entries = unnamed(this.#policy().limits.networkLists, destination).map((one) => `${one}:${destination.port}`);
    return entries.filter((entry) => !this.#approvals?.has(entry));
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
