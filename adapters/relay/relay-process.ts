import { createHash } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rm, stat, writeFile } from "node:fs/promises";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { codeOf, Failure } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";
import type { ProcessRunner } from "../process/runner.js";
import type { Bridge } from "./bridges.js";
import { CONTROL_SOCKET, hasOwnNetwork } from "./namespace.js";
import fetchScript from "./node-fetch.ts?script";
import relayScript from "./relay.ts?script";

export interface RelayDeps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

/** In the relay's folder, for commands to load. */
export const FETCH_SCRIPT = "fetch.cjs";

const ANSWER_MS = 15_000;

/**
 * With `--dev`, bubblewrap would move on to a second user namespace, from which the network can't be entered.
 * The capability lets the relay stand in for a named port below 1024.
 */
const NAMESPACE = "--unshare-user --unshare-net --dev-bind / / --cap-drop ALL --cap-add CAP_NET_BIND_SERVICE".split(
  " ",
);

/** The agent's hold on a relay. */
export class RelayProcess {
  pid = 0;
  readonly folder: string;
  readonly closed: Promise<unknown>;
  readonly #descriptor: number;
  readonly #control: Socket;
  readonly #replies: AsyncIterator<string>;

  private constructor(folder: string) {
    this.folder = folder;
    this.#descriptor = openSync(folder, "r");
    this.#control = connect(this.socket(CONTROL_SOCKET)).unref();
    this.closed = new Promise((resolve) => this.#control.on("error", () => undefined).once("close", resolve));
    this.#replies = createInterface({ input: this.#control })[Symbol.asyncIterator]();
  }

  /** Takes over the relay that an earlier agent left for this link, or starts one. */
  static async for(deps: RelayDeps, bwrap: string, link: string): Promise<RelayProcess> {
    const relays = join(deps.machine.stateDir, "relays");
    const prefix = `${createHash("sha256").update(link).digest("hex").slice(0, 16)}.`;
    await mkdir(relays, { recursive: true, mode: 0o700 });
    for (const name of (await readdir(relays)).filter((one) => one.startsWith(prefix))) {
      const folder = join(relays, name);
      try {
        return await RelayProcess.#attach(folder);
      } catch (error) {
        await removeIfDead(folder, error);
      }
    }
    const folder = await mkdtemp(join(relays, prefix));
    try {
      await launch(deps, bwrap, folder);
      return await RelayProcess.#attach(folder);
    } catch (error) {
      await rm(folder, { recursive: true, force: true });
      throw error;
    }
  }

  static async #attach(folder: string): Promise<RelayProcess> {
    const relay = new RelayProcess(folder);
    try {
      relay.pid = Number(await relay.#reply());
      if (!hasOwnNetwork(relay.pid)) throw new Failure("the relay got no network of its own");
      const stale = (await readdir(folder)).filter((name) => name.startsWith("out-"));
      await Promise.all(stale.map((name) => rm(join(folder, name), { force: true })));
      return relay;
    } catch (error) {
      relay.release();
      throw error;
    }
  }

  /** A socket's path may have only 107 bytes, which a state folder can use up. */
  socket(name: string): { path: string } {
    return { path: `/proc/self/fd/${this.#descriptor}/${name}` };
  }

  /** As `Bridges.set`, inside the namespace. */
  async setBridges(wanted: Readonly<Record<string, Bridge>>): Promise<string[]> {
    this.#control.write(`${JSON.stringify(wanted)}\n`);
    return JSON.parse(await this.#reply()) as string[];
  }

  /** The relay ends once nothing runs in its namespace. Call this once, after closing the sockets in its folder. */
  release(): void {
    this.#control.destroy();
    closeSync(this.#descriptor);
  }

  async #reply(): Promise<string> {
    const timer = setTimeout(() => this.#control.destroy(), ANSWER_MS);
    const line = await Promise.race([this.#replies.next(), this.closed.then(() => undefined)]).finally(() =>
      clearTimeout(timer),
    );
    if (!line || line.done) throw new Failure("the relay does not answer");
    return line.value;
  }
}

/** A folder with no socket yet may belong to a relay that another process is starting. */
async function removeIfDead(folder: string, error: unknown): Promise<void> {
  const age = Date.now() - ((await stat(folder).catch(() => undefined))?.mtimeMs ?? 0);
  if (codeOf(error) === "ECONNREFUSED" || (codeOf(error) === "ENOENT" && age > ANSWER_MS))
    await rm(folder, { recursive: true, force: true });
}

async function launch({ runner }: RelayDeps, bwrap: string, folder: string): Promise<void> {
  const script = join(folder, "relay.cjs");
  await writeFile(script, relayScript, { mode: 0o600 });
  await writeFile(join(folder, FETCH_SCRIPT), fetchScript, { mode: 0o600 });
  const child = await runner.start({
    file: bwrap,
    args: [...NAMESPACE, "--chdir", folder, "--", process.execPath, script],
    cwd: folder,
    // BUN_BE_BUN makes the single binary run a script, as Node does.
    env: { BUN_BE_BUN: "1", LD_LIBRARY_PATH: process.env["LD_LIBRARY_PATH"] },
    independent: true,
  });
  const [stdout, stderr] = [child.process.stdout, child.process.stderr] as [Socket, Socket];
  let complaint = "";
  stderr.on("data", (chunk: Buffer) => (complaint ||= chunk.toString().trim().split("\n", 1).join()));
  const timer = setTimeout(() => void child.endTree(), ANSWER_MS);
  const isReady = await Promise.race([once(stdout, "data").then(() => true), once(stderr, "close").then(() => false)]);
  clearTimeout(timer);
  for (const stream of [stdout, stderr]) stream.destroy();
  if (!isReady) throw new Failure(complaint || "the relay did not start");
}
