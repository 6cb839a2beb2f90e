import { fingerprint } from "./profile-scan.js";
import { NoSnapshot, type Snapshot } from "./posix/snapshot.js";

const MAX_KEPT = 8;
/** A profile also depends on what no file that it reads shows, such as nvm's default version. */
const RETAKE_AFTER_MS = 60_000;
const RETRY_AFTER_MS = 10 * 60_000;

export interface Taken {
  /** Undefined if the profile gave none. */
  readonly snapshot?: Snapshot;
  /** Why not. It is said once. */
  readonly notes: string[];
  readonly at: number;
  isFresh(): boolean;
}

export interface Source {
  /** Tells the confinements apart. A confined command never gets a snapshot that was taken outside its own. */
  readonly key: string;
  /** The files that the profile's text shows it to read. */
  files(): readonly string[];
  take(signal: AbortSignal): Promise<Snapshot>;
}

async function take(source: Source, signal: AbortSignal): Promise<Taken> {
  const watching = (files: readonly string[]): (() => boolean) => {
    const before = fingerprint(files);
    return () => fingerprint(files) === before;
  };
  const known = source.files();
  const isSame = watching(known);
  try {
    const snapshot = await source.take(signal);
    const isRestSame = watching(snapshot.files.filter((file) => !known.includes(file)));
    return { snapshot, notes: [], at: performance.now(), isFresh: () => isSame() && isRestSame() };
  } catch (error) {
    if (!(error instanceof NoSnapshot)) throw error;
    const note =
      `The owner's interactive profile ${error.message}, so commands get a plain login, without what .bashrc or ` +
      ".zshrc adds. The profile can skip that step while $INTENTIC_SNAPSHOT is set.";
    return { notes: [note], at: performance.now(), isFresh: isSame };
  }
}

/** The snapshots of one login shell. They are kept in memory only, since they may hold tokens. */
export class Snapshots {
  readonly #taken = new Map<string, Taken>();
  readonly #taking = new Map<string, Promise<unknown>>();

  async get(source: Source, signal: AbortSignal): Promise<Taken> {
    for (let waited = false; ; waited = true) {
      const taken = this.#taken.get(source.key);
      if (taken?.isFresh()) return taken;
      const taking = this.#taking.get(source.key);
      if (!taking) return this.#retake(source, signal);
      await taking;
      // A profile that writes to its own files would otherwise be run once for each waiting command.
      const next = this.#taken.get(source.key);
      if (next && (next !== taken || waited)) return next;
    }
  }

  /** For between commands, so that none waits for it. */
  async refresh(source: Source, signal: AbortSignal): Promise<void> {
    const taken = this.#taken.get(source.key);
    const age = performance.now() - (taken?.at ?? Infinity);
    if (age > (taken?.snapshot ? RETAKE_AFTER_MS : RETRY_AFTER_MS) && !this.#taking.has(source.key))
      await this.#retake(source, signal);
  }

  #retake(source: Source, signal: AbortSignal): Promise<Taken> {
    const taking = take(source, signal)
      .then((taken) => {
        this.#taken.delete(source.key);
        this.#taken.set(source.key, taken);
        for (const key of [...this.#taken.keys()].slice(0, -MAX_KEPT)) this.#taken.delete(key);
        return taken;
      })
      .finally(() => this.#taking.delete(source.key));
    this.#taking.set(
      source.key,
      taking.catch(() => undefined),
    );
    return taking;
  }
}
