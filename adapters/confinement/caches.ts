import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path/posix";
import { type Attendant, CACHE_CAP_BYTES, type CachesPort, type EnclosureRequest } from "../../ports/confinement.js";
import { Failure } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";
import { SYSTEM_PROGRAMS } from "../process/find-program.js";
import type { ProcessRunner } from "../process/runner.js";
import { statsOf } from "./links.js";
import { shortHash } from "./private-folders.js";

const MEASURE_EVERY_MS = 60_000;
/** Out of the way of the commands that follow one another closely. */
const MEASURE_AFTER_MS = 3000;
const DEADLINE_MS = 5 * 60_000;
const ENV = { PATH: SYSTEM_PROGRAMS };

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

const storesOf = ({ stateDir }: Machine): string => join(stateDir, "confined");

async function sizeOf({ runner }: Deps, folder: string): Promise<number> {
  const args = ["-c", 'du -sk -- "$0"', folder];
  const { stdout } = await runner.run({ file: "/bin/sh", args, env: ENV, timeoutMs: DEADLINE_MS });
  return (Number.parseInt(stdout.toString()) || 0) * 1024;
}

/** Unlike Node's, the system's `rm` can't be led out of the folder by a link swapped in. Go's cache is read-only. */
async function remove({ runner }: Deps, folder: string): Promise<void> {
  const gone = `${folder}.${Date.now()}`;
  renameSync(folder, gone);
  const args = ["-c", 'rm -rf -- "$0" || { chmod -R u+rwX -- "$0"; rm -rf -- "$0"; }', gone];
  const { code, stderr } = await runner.run({ file: "/bin/sh", args, env: ENV, timeoutMs: DEADLINE_MS });
  if (code !== 0) throw new Failure(`${gone} could not be removed: ${stderr.toString().split("\n", 1)[0]}`);
}

/** One link's private home and /tmp, kept under the cap. */
export class LinkCache {
  readonly folder: string;
  readonly #deps: Deps;
  readonly #link: string;
  readonly #cap: number;
  #users = 0;
  #isFull = false;
  #wasEmptied = false;
  #measuredAt = -Infinity;
  #isDue = false;

  constructor(deps: Deps, name: string, link: string, cap: number = CACHE_CAP_BYTES) {
    this.folder = join(storesOf(deps.machine), name);
    this.#deps = deps;
    this.#link = link;
    this.#cap = cap;
  }

  /** Throws why it can't be used. */
  open(): void {
    if (this.#isFull) throw new Error(`they hold over ${this.#capInWords}, and are emptied once nothing runs there`);
    if (statsOf(join(this.folder, "link"))) return;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.folder, "link"), this.#link);
  }

  attend(): Attendant {
    this.#users++;
    this.#measureSoon();
    let isClosed = false;
    return {
      notes: async () => {
        const notes = this.#wasEmptied
          ? [`The private home and /tmp passed ${this.#capInWords}, and were emptied.`]
          : [];
        this.#wasEmptied = false;
        return notes;
      },
      close: () => {
        if (isClosed) return;
        isClosed = true;
        this.#users--;
        this.#measureSoon();
      },
    };
  }

  /** Emptying it under a running command would take that command's mounts away. */
  async measure(): Promise<void> {
    this.#measuredAt = performance.now();
    this.#isFull = (await sizeOf(this.#deps, this.folder)) > this.#cap;
    if (!this.#isFull || this.#users > 0) return;
    [this.#isFull, this.#wasEmptied] = [false, true];
    await remove(this.#deps, this.folder);
  }

  get #capInWords(): string {
    return `${this.#cap / 1024 ** 3} GiB`;
  }

  #measureSoon(): void {
    const wait = Math.max(MEASURE_AFTER_MS, this.#measuredAt + MEASURE_EVERY_MS - performance.now());
    const again = (): void => {
      this.#isDue = false;
      if (this.#users > 0) this.#measureSoon();
    };
    if (this.#isDue) return;
    this.#isDue = true;
    setTimeout(() => void this.measure().then(again, again), wait).unref();
  }
}

const caches = new WeakMap<ProcessRunner, Map<string, LinkCache>>();

/** Every `intentic-host mcp` has the same link name, so there the allowed folders tell clients apart. */
export function cacheFor(deps: Deps, { link, confinement }: EnclosureRequest): LinkCache {
  const name = shortHash(URL.canParse(link) ? link : [link, ...confinement.folders].join("\0"));
  const known = caches.get(deps.runner) ?? new Map<string, LinkCache>();
  const cache = known.get(name) ?? new LinkCache(deps, name, link);
  caches.set(deps.runner, known.set(name, cache));
  return cache;
}

export function createCaches(deps: Deps): CachesPort {
  const stores = storesOf(deps.machine);
  return {
    list: () =>
      Promise.all(
        (statsOf(stores) ? readdirSync(stores) : []).map(async (name) => {
          const folder = join(stores, name);
          const link = statsOf(join(folder, "link")) ? readFileSync(join(folder, "link"), "utf8") : name;
          return { link, bytes: await sizeOf(deps, folder), clear: () => remove(deps, folder) };
        }),
      ),
  };
}
