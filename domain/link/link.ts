import { messageOf } from "../../ports/failure.js";
import { lazy } from "../../ports/lazy.js";
import type { Ports } from "../../ports/ports.js";
import type { Session } from "../../ports/session.js";
import { SWITCHES } from "../../ports/switches.js";
import type { Desk } from "../asking/desk.js";
import { grantIn, GrantKeeper, type GrantMemory, type SavedGrant } from "../asking/grant-keeper.js";
import { LinkAsking } from "../asking/link-asking.js";
import { recordOutcome } from "../audit/entry.js";
import type { CallScope } from "../calls/dispatch.js";
import { type HostContext, type LinkContext, Resources } from "../calls/resources.js";
import { Slots } from "../calls/slots.js";
import type { Projects } from "../checkpoints/projects.js";
import { streamFlow } from "../flows/stream.js";
import { Gate } from "../grant/gate.js";
import { asScopes, type Grant, NOTHING } from "../grant/grant.js";
import type { GrantSource } from "../grant/verdict.js";
import { type EffectiveGrant, effectiveGrantOf } from "../grant/effective-grant.js";
import type { PolicyResolver } from "../grant/policy-resolver.js";
import { Running } from "../running/running.js";
import { TIMED_OUT, within } from "../common/time.js";
import { masked, watchAccess } from "./access.js";
import { Device } from "./device.js";

const GRANT_WAIT_MS = 3000;
/** Each looks at the disk after every change. A hub keeps one, and briefly one more for each grant. */
const MAX_WATCHES = 32;

// The tools and their schemas are most of the program, and many agents never get a call.
const toolbox = lazy(() => import("../tools/toolbox.js"));

export interface LinkDeps {
  readonly ports: Ports;
  readonly desk: Desk;
  readonly resolver: PolicyResolver;
  readonly projects: Projects | undefined;
  readonly hostResources: Resources<HostContext>;
  readonly nextCallId: () => string;
}

/** The links of one host, by name. */
export interface Links {
  link(name: string): Link;
  closeLink(name: string, why: string): Promise<void>;
}

/** One sandbox's grant and running work. It outlives any one connection. */
export class Link {
  readonly running: Running;
  readonly asking: LinkAsking;
  /** Each `intentic-host mcp` has a grant of its own under the same name, so none decides what another left. */
  readonly #inherits: boolean;
  readonly #name: string;
  readonly #deps: LinkDeps;
  readonly #gate: Gate;
  readonly #device: Device;
  readonly #grants: GrantKeeper;
  readonly #slots = new Slots();
  readonly #resources: Resources<LinkContext>;
  readonly #watchers = new Set<() => void>();
  #lastGrant: string | undefined;
  #isGranted = (): boolean => false;

  constructor(name: string, deps: LinkDeps, source: GrantSource) {
    this.#name = name;
    this.#deps = deps;
    this.#gate = new Gate(name, deps.ports, deps.resolver, source);
    this.#device = new Device(name, deps.ports, () => this.#gate.refusalOf(["shell"]));
    this.running = new Running(name, this.#gate, deps.ports);
    this.#inherits = source !== "flags";
    this.asking = new LinkAsking(name, this.#gate, deps.desk, deps.ports.clock);
    this.#gate.network.askWith((facts) => this.asking.ask({ tool: "network", facts, under: "shell" }));
    this.#grants = new GrantKeeper(name, this.#gate, deps, (grant) => this.#adopt(grant));
    this.#gate.whenChanged(() => {
      this.asking.review();
      this.#grants.review();
      this.#changed();
    });
    this.#resources = new Resources<LinkContext>({
      link: name,
      ports: deps.ports,
      askOwner: (question) => this.asking.ask(question),
    });
  }

  /** Whether the latest connection has been sent a grant. */
  get isGranted(): boolean {
    return this.#isGranted();
  }

  /** What holds now. `saved` stands in for the grant until one has been pushed. */
  async effectiveGrant(saved?: SavedGrant): Promise<EffectiveGrant> {
    const { ports, resolver } = this.#deps;
    const { policy: live } = this.#gate;
    const policy = saved && this.#lastGrant === undefined ? { ...live, grant: grantIn(saved, ports.machine) } : live;
    return effectiveGrantOf(policy, await resolver.foldersOnly(policy), ports.clock.now());
  }

  /** Starts a connection, which holds nothing until its own first `setScopes`. */
  connect(memory?: GrantMemory): Session {
    const { ports, desk, hostResources, projects, nextCallId } = this.#deps;
    let granted = false;
    let roots: unknown;
    let watches = 0;
    this.#isGranted = () => granted;
    let announceGrant: () => void;
    const firstGrant = new Promise<void>((resolve) => (announceGrant = resolve));
    const scope: CallScope = {
      link: this.#name,
      ports,
      hostResources,
      projects,
      nextCallId,
      desk,
      asking: this.asking,
      gate: this.#gate,
      running: this.running,
      slots: this.#slots,
      linkResources: this.#resources,
      effectiveGrant: async () => masked(await this.effectiveGrant()),
      awaitGrant: () => {
        if (granted && !this.#grants.settling) return undefined;
        const settled = firstGrant.then(async () => {
          while (this.#grants.settling) await this.#grants.settling;
        });
        return within(ports.clock, GRANT_WAIT_MS, settled).then((came) => came !== TIMED_OUT);
      },
    };
    const session: Session = {
      describe: async () => {
        const { os, arch, home } = ports.machine;
        return {
          os,
          arch,
          home,
          shell: ports.shell.name,
          ...(await this.#device.identity()),
          roots: granted ? [...(await this.effectiveGrant()).folders] : [],
        };
      },
      setScopes: (pushed) => {
        this.#grants.push(asScopes(pushed), memory, !granted);
        granted = true;
        roots = asScopes(pushed).roots;
        announceGrant();
        this.#changed();
      },
      listTools: async () => (await toolbox()).listTools(),
      callTool: async (name, args, options) => (await toolbox()).callTool(scope, name, args, options),
      runFlow: (input, signal) => streamFlow(session, input, signal),
      report: () => this.#device.report(scope.awaitGrant()),
      reportFleet: async (known) => (await import("./fleet-reporter.js")).answerFleetReport(scope, known),
      runAgentFlow: (input) => this.#device.refuseAgentFlow(input),
      watchAccess: (signal) =>
        watchAccess(
          {
            ...this.#deps,
            link: this.#name,
            grants: this.#grants,
            policy: () => (granted ? this.#gate.policy : { ...this.#gate.policy, grant: NOTHING }),
            roots: () => (typeof roots === "string" ? roots : ""),
            watch: (listener) => {
              if (watches >= MAX_WATCHES) throw new Error(`${MAX_WATCHES} watches are open. Close one first.`);
              watches += 1;
              this.#watchers.add(listener);
              return () => {
                watches -= 1;
                this.#watchers.delete(listener);
              };
            },
          },
          signal,
        ),
      reportMalformed: (door, problem) =>
        recordOutcome(
          ports,
          { tool: door === "flow" ? "runSandboxFlow" : "mcp", sandbox: this.#name, door },
          "malformed",
          problem,
        ),
    };
    return session;
  }

  settle(): Promise<boolean> {
    return this.#gate.settle();
  }

  /** For good: what its commands left behind ends too. */
  async remove(why: string): Promise<void> {
    this.#grants.close(why);
    await this.#gate.close(why);
    await Promise.all([this.running.endUnattended(why), this.#resources.close()]);
  }

  /** Until the next start: what finished commands left behind runs on. */
  async close(why: string): Promise<void> {
    this.#grants.close(why);
    await Promise.all([this.running.leave(), this.#gate.close(why)]);
    await this.#resources.close();
  }

  #changed(): void {
    for (const listener of this.#watchers) listener();
  }

  #adopt(grant: Grant): void {
    const fingerprint = JSON.stringify(grant);
    if (fingerprint === this.#lastGrant) return;
    const isFirst = this.#lastGrant === undefined;
    this.#lastGrant = fingerprint;
    const args = {
      ...Object.fromEntries(SWITCHES.map((name) => [name, grant.on.includes(name) ? "on" : "off"])),
      ...(grant.destructive && { destructive: grant.destructive }),
      folders: grant.folders,
    };
    const on = grant.destructive === "on" ? [...grant.on, "destructive"] : grant.on;
    const detail = `On: ${on.join(", ") || "nothing"}. Folders: ${grant.folders.join(", ") || "none"}.`;
    recordOutcome(this.#deps.ports, { tool: "setScopes", sandbox: this.#name, door: "link", args }, "ok", detail);
    this.#gate.setGrant(grant);
    if (isFirst && this.#inherits) void this.#inherit();
  }

  /** A limited network is served by the agent, so leftovers in one have had none since the last agent ended. */
  async #inherit(): Promise<void> {
    const { shell, log } = this.#deps.ports;
    await this.running.inherit();
    const admissions = this.#gate.works.flatMap((work) => (work.ended ? [] : work.admissions));
    if (!admissions.some(({ confinement }) => confinement?.network)) return;
    await shell
      .resumeNetwork?.(this.#name, this.#gate.network)
      .catch((error: unknown) => log(`What commands left running has no network: ${messageOf(error)}`));
  }
}
