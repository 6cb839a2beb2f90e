import { join } from "node:path";
import type { Attendant } from "../../ports/confinement.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Environment } from "../../ports/machine.js";
import type { NetworkAccess } from "../../ports/permit.js";
import { findProgram } from "../process/find-program.js";
import { LinkNetwork } from "./link-network.js";
import { PROXY_PORT } from "./ports-between.js";
import { FETCH_SCRIPT, type RelayDeps, RelayProcess } from "./relay-process.js";
import { WayOut, type WayOutDeps } from "./way-out.js";

export interface NetworksDeps extends RelayDeps, WayOutDeps {
  /** How long a relay is kept after its last use. */
  readonly idleMs?: number;
}

/** How a command gets into its link's network. */
export interface Entrance {
  /** Goes before bubblewrap. */
  readonly argv: readonly string[];
  /** The command's environment, with this network's proxy in place of any other. */
  environment(env: Environment): Environment;
  /** A file that the environment names, to be shown read-only. */
  readonly file: { readonly source: string; readonly path: string };
  readonly attend: () => Attendant;
}

/** bubblewrap's program, and arguments with which it runs a command that does nothing. */
export type Trial = readonly [bwrap: string, ...args: string[]];

const IDLE_MS = 30_000;
const LIFT = "or open the network with `intentic-host limit --lift network`";

const FETCH_SCRIPT_INSIDE = "/run/intentic-host-fetch.cjs";
const PROXY = `http://127.0.0.1:${PROXY_PORT}`;
const NO_PROXY = "localhost,127.0.0.1,::1,0.0.0.0,.localhost";
const VARIABLES: Environment = {
  ...Object.fromEntries(
    // npm's and Cargo's own come before a proxy in their settings files, which can't be reached from here.
    `http_proxy HTTP_PROXY https_proxy HTTPS_PROXY npm_config_proxy npm_config_https_proxy CARGO_HTTP_PROXY
     YARN_HTTP_PROXY YARN_HTTPS_PROXY`
      .split(/\s+/)
      .map((name) => [name, PROXY]),
  ),
  no_proxy: NO_PROXY,
  NO_PROXY,
  npm_config_noproxy: NO_PROXY,
  NODE_USE_ENV_PROXY: "1",
};

function environment(env: Environment): Environment {
  const NODE_OPTIONS = `${env["NODE_OPTIONS"] ?? ""} --require ${FETCH_SCRIPT_INSIDE}`.trim();
  const kept = Object.entries(env).filter(([name]) => !/^(?!GO).*_(no)?proxy$/i.test(name));
  return { ...Object.fromEntries(kept), ...VARIABLES, NODE_OPTIONS };
}

/** The network namespaces of the links whose network is limited. Every rejection names the fix. */
export class Networks {
  readonly #deps: NetworksDeps;
  readonly #links = new Map<string, Promise<LinkNetwork>>();

  constructor(deps: NetworksDeps) {
    this.#deps = deps;
  }

  async enter(trial: Trial, link: string, access: NetworkAccess): Promise<Entrance> {
    // The second try is for a relay that has ended since the last command.
    for (let tries = 0; tries < 2; tries++) {
      const starting = this.#links.get(link) ?? this.#start(trial, link, access);
      this.#links.set(link, starting);
      const forget = (): boolean => this.#links.get(link) === starting && this.#links.delete(link);
      const network = await starting.catch((error: unknown) => {
        forget();
        throw error;
      });
      await network.use(access);
      const file = { source: join(network.relay.folder, FETCH_SCRIPT), path: FETCH_SCRIPT_INSIDE };
      if (!network.isClosed)
        return { argv: this.#argv(network.relay), environment, file, attend: () => network.attend() };
      forget();
    }
    throw unenforceable("the relay keeps ending");
  }

  /** Takes the way that a command would. */
  async check(trial: Trial): Promise<void> {
    (await this.#relay(trial, "check")).release();
  }

  async #start(trial: Trial, link: string, access: NetworkAccess): Promise<LinkNetwork> {
    const relay = await this.#relay(trial, link);
    const network = new LinkNetwork(relay, new WayOut(this.#deps, link), access, this.#deps.idleMs ?? IDLE_MS);
    await network.open().catch((error: unknown) => {
      network.close();
      throw unenforceable(messageOf(error));
    });
    return network;
  }

  async #relay(trial: Trial, link: string): Promise<RelayProcess> {
    this.#nsenter();
    let relay: RelayProcess | undefined;
    try {
      relay = await RelayProcess.for(this.#deps, trial[0], link);
      const [file = "", ...args] = [...this.#argv(relay), ...trial];
      const { code, stderr } = await this.#deps.runner.run({ file, args, timeoutMs: 10_000 });
      if (code !== 0) throw new Failure(stderr.toString().trim().split("\n", 1)[0] || "it can't be entered");
      return relay;
    } catch (error) {
      relay?.release();
      throw unenforceable(messageOf(error));
    }
  }

  #argv({ pid }: RelayProcess): string[] {
    return [this.#nsenter(), "--preserve-credentials", "--user", "--net", "--target", String(pid), "--"];
  }

  #nsenter(): string {
    const file = findProgram(this.#deps.machine, "nsenter");
    if (file) return file;
    throw new Failure(
      `A limited network needs \`nsenter\`, which is not on PATH. The owner can install "util-linux", ${LIFT}.`,
    );
  }
}

function unenforceable(cause: string): Failure {
  const fix = /ENOSPC: no space|EDQUOT|EROFS/.test(cause)
    ? "make room in the state folder"
    : "allow bubblewrap unprivileged user and network namespaces (on Ubuntu, with an AppArmor profile for bwrap)";
  return new Failure(`The network can't be limited here (${cause}). The owner can ${fix}, ${LIFT}.`);
}
