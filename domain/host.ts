import type { Ports } from "../ports/ports.js";
import type { Approvals, OwnerAnswer, Peers } from "../ports/asking.js";
import type { Cancel } from "../ports/clock.js";
import { Desk } from "./asking/desk.js";
import { type HostContext, Resources } from "./calls/resources.js";
import { Projects } from "./checkpoints/projects.js";
import { OWNER } from "./owner/owner-permit.js";
import { recoverFlows } from "./flows/recover.js";
import type { GrantSource } from "./grant/verdict.js";
import { PolicyResolver } from "./grant/policy-resolver.js";
import { Link, type LinkDeps, type Links } from "./link/link.js";
import { LinkKeeper } from "./link/link-keeper.js";
import type { ConfigPort } from "../ports/config.js";
import type { RunningEntry } from "../ports/running.js";
import type { TransportPort } from "../ports/transport.js";

export type { Link, LinkKeeper };
export type { AgentStatus } from "./link/agent-status.js";
export { heldBy, withHeld } from "./limits/held.js";
export { mayRuleOut } from "./limits/unattended.js";

/** This computer, as every door sees it. */
export class Host implements Links {
  /** Starts each call id, since several processes share one audit log. */
  readonly callPrefix: string;
  readonly #deps: LinkDeps;
  readonly #links = new Map<string, Link>();

  constructor(ports: Ports, peers?: Peers) {
    this.callPrefix = `${Math.floor(ports.clock.random() * 36 ** 7)
      .toString(36)
      .padStart(7, "0")}-`;
    let calls = 0;
    const nextCallId = (): string => this.callPrefix + ++calls;
    this.#deps = {
      ports,
      desk: new Desk(ports, nextCallId, peers),
      resolver: new PolicyResolver(ports),
      projects: ports.checkpoints && new Projects(ports, ports.checkpoints),
      hostResources: new Resources<HostContext>({ ports }),
      nextCallId,
    };
  }

  /** The link of this name, made on first use. `source` decides what its refusals tell the owner to change. */
  link(name: string, source: GrantSource = "card"): Link {
    const link = this.#links.get(name) ?? new Link(name, this.#deps, source);
    this.#links.set(name, link);
    return link;
  }

  /** Keeps each link in the config connected to this host. */
  keepLinks(transport: TransportPort, config: ConfigPort): LinkKeeper {
    return new LinkKeeper(this, this.#deps.ports, transport, config);
  }

  async closeLink(name: string, why: string): Promise<void> {
    const link = this.#links.get(name);
    this.#links.delete(name);
    await link?.remove(why);
  }

  /** Applies the owner's current limits, and waits for the work that they rule out to stop. False if some has not. */
  async applyLimits(): Promise<boolean> {
    return (await Promise.all([...this.#links.values()].map((link) => link.settle()))).every(Boolean);
  }

  async running(): Promise<RunningEntry[]> {
    return (await Promise.all([...this.#links.values()].map(({ running }) => running.list()))).flat();
  }

  /** Ends one of the things that are running, and waits a while for it to stop. */
  async end(id: string, why: string): Promise<void> {
    await Promise.all([...this.#links.values()].map(({ running }) => running.stop(id, why)));
  }

  /** What waits for the owner, and what they have approved for a time. The request named by `whole` is not cut. */
  approvals(whole?: string): Approvals {
    const standing = [...this.#links.values()].flatMap(({ asking }) => asking.standing);
    return { waiting: this.#deps.desk.waiting(whole), standing };
  }

  /** Calls the listener after each change of `approvals`. */
  watchApprovals(listener: () => void): Cancel {
    return this.#deps.desk.watch(listener);
  }

  /** False if no such request waits. `where` is for the audit log, such as "in a terminal". */
  answer(answer: OwnerAnswer, where: string): boolean {
    return this.#deps.desk.answer(answer, where);
  }

  get isAsking(): boolean {
    return this.#deps.desk.isAsking;
  }

  /** For when another process has a question open. */
  stopInput(): Promise<void> {
    return this.#deps.desk.stopInput();
  }

  /** Takes up the flows that an earlier agent left running, and clears away its drafts. */
  async recover(): Promise<void> {
    const { ports, hostResources, projects } = this.#deps;
    await Promise.all([recoverFlows(ports, hostResources), ports.history.tidy(), projects?.recover(OWNER)]);
  }

  /** Puts on record what running commands have changed so far. `except` are paths that the owner's undo changed. */
  async checkpoint(except: readonly string[]): Promise<void> {
    await this.#deps.projects?.catchUp(except);
  }

  async close(): Promise<void> {
    // The links stay known, so that a socket which reconnects meanwhile finds its link closed.
    await Promise.all([...this.#links.values()].map((link) => link.close("The agent was stopped.")));
    await this.#deps.hostResources.close();
  }
}
