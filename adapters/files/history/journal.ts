import { randomInt } from "node:crypto";
import { createReadStream } from "node:fs";
import { lstat, readdir, readFile, rm, rmdir } from "node:fs/promises";
import { basename, join } from "node:path";
import * as z from "zod/mini";
import type { Log } from "../../../ports/audit.js";
import type { Clock } from "../../../ports/clock.js";
import type { Machine } from "../../../ports/machine.js";
import { Failure, messageOf } from "../../../ports/failure.js";
import type { Chunks } from "../../../ports/fs.js";
import {
  type Change,
  CHANGE_KINDS,
  type HistoryPort,
  RETENTION,
  type StrayTrash,
  type Version,
} from "../../../ports/history.js";
import { makeFolders } from "../../state/make-folders.js";
import { validate, writeJson } from "../../state/state-file.js";
import { writeNew } from "../disk/drafts.js";
import { recover } from "../disk/mending.js";
import { explain, explained, ifMissing, ignore, quoted } from "../disk/failures.js";
import { trashFolder } from "../disk/node-fs.js";

/** An id is the time in milliseconds and a random ending, both in base 36, so names sort by age. */
const TIME_DIGITS = 9;
const ID = /^[0-9a-z]{12}$/;
const TIDY_EVERY_MS = 3600_000;
/** Tidying is also due once this share of either limit has been added. */
const TIDY_SHARE = 1 / 20;

const stored = z.object({
  version: z.literal(1),
  id: z.string(),
  at: z.string(),
  link: z.string(),
  kind: z.enum(CHANGE_KINDS),
  path: z.string(),
  to: z.optional(z.string()),
  before: z.optional(z.string()),
  after: z.optional(z.string()),
  keptBytes: z.optional(z.number()),
  madeFolders: z.optional(z.number()),
  undoneAt: z.optional(z.string()),
});

interface Deps {
  readonly machine: Machine;
  readonly clock: Clock;
  readonly log: Log;
}

type Retention = Readonly<Record<keyof typeof RETENTION, number>>;

const timeOf = (id: string): number => Number.parseInt(id.slice(0, TIME_DIGITS), 36);
const idOf = (name: string): string => name.split(".", 1)[0] ?? "";
const namesIn = async (folder: string): Promise<string[]> =>
  (await explained(folder, readdir(folder).catch(ifMissing))) ?? [];

/**
 * One small file a change, each replaced whole, so processes share the journal without a lock and damage to one record
 * costs only that record.
 */
export class Journal implements HistoryPort {
  readonly #deps: Deps;
  readonly #retention: Retention;
  readonly #changes: string;
  readonly #trash: string;
  #latestTime: number | undefined;
  #sinceTidy = { at: -Infinity, bytes: 0, changes: 0 };

  constructor(deps: Deps, retention: Retention = RETENTION) {
    this.#deps = deps;
    this.#retention = retention;
    this.#changes = join(deps.machine.stateDir, "changes");
    this.#trash = trashFolder(deps.machine.stateDir);
  }

  async newId(): Promise<string> {
    // The clock may have been set back since the last change.
    const onDisk = this.#latestTime ?? timeOf((await this.#ids())[0] ?? "0");
    this.#latestTime = Math.max(Math.floor(this.#deps.clock.now()), onDisk + 1, (this.#latestTime ?? 0) + 1);
    return (
      this.#latestTime.toString(36).padStart(TIME_DIGITS, "0") +
      randomInt(36 ** 3)
        .toString(36)
        .padStart(3, "0")
    );
  }

  async record(change: Change): Promise<void> {
    // Kept beside its item, a trash record is out of pruning's way.
    const inTrash = change.kind === "trash" && change.undoneAt === undefined;
    const folder = inTrash ? this.#trash : this.#changes;
    await explained(folder, makeFolders(folder));
    await writeJson(join(folder, `${change.id}.json`), { version: 1, ...change });
    if (change.kind === "trash" && !inTrash) await this.#dropTrashRecord(change.id);
    this.#sinceTidy.changes++;
  }

  async forget(id: string): Promise<void> {
    await Promise.all(["json", "before"].map((ending) => rm(join(this.#changes, `${id}.${ending}`), { force: true })));
    await this.#dropTrashRecord(id);
  }

  async find(id: string): Promise<Change | undefined> {
    if (!ID.test(id)) return undefined;
    for (const file of [this.#changes, this.#trash].map((folder) => join(folder, `${id}.json`))) {
      try {
        const json = await readFile(file, "utf8").catch(ifMissing);
        if (json === undefined) continue;
        const { version: _version, ...change } = validate(file, stored, JSON.parse(json.replace(/^\ufeff/, "")));
        return { ...change, id };
      } catch (error) {
        this.#deps.log(`The change record ${file} was skipped: ${messageOf(error)}`);
      }
    }
    return undefined;
  }

  async *newestFirst(): AsyncGenerator<Change> {
    for (const id of await this.#ids()) {
      const change = await this.find(id);
      if (change) yield change;
    }
  }

  async save(id: string, version: Version, content: Chunks): Promise<string> {
    const file = join(this.#changes, `${id}.${version}`);
    try {
      await makeFolders(this.#changes);
      await rm(file, { force: true });
      return await writeNew(file, 0o600, content, async (handle) => {
        const { size } = await handle.stat();
        this.#sinceTidy.bytes += size;
      });
    } catch (error) {
      await rm(file, { force: true }).catch(ignore);
      throw new Failure(
        "The file was left as it is, because its present version can't be saved first: " +
          `${messageOf(explain(error, this.#changes))}`,
      );
    }
  }

  async *saved(id: string): AsyncGenerator<Uint8Array> {
    const file = join(this.#changes, `${id}.before`);
    try {
      yield* createReadStream(file) as AsyncIterable<Uint8Array>;
    } catch (error) {
      throw new Failure(`The saved version can't be read: ${messageOf(explain(error, file))}`);
    }
  }

  locate({ id, kind, path }: Change): string {
    return kind === "trash" ? join(this.#trash, id, basename(path)) : join(this.#changes, `${id}.before`);
  }

  async strayTrash(): Promise<StrayTrash[]> {
    const stray: StrayTrash[] = [];
    for (const id of await namesIn(this.#trash)) {
      const folder = join(this.#trash, id);
      const stats = await lstat(folder).catch(ignore);
      if (!stats?.isDirectory() || (await this.find(id))) continue;
      for (const name of await namesIn(folder))
        stray.push({ id, at: stats.mtime.toISOString(), location: join(folder, name) });
    }
    return stray;
  }

  async tidy(): Promise<void> {
    const { clock, log, machine } = this.#deps;
    const { at, bytes, changes } = this.#sinceTidy;
    if (
      clock.now() - at < TIDY_EVERY_MS &&
      bytes < this.#retention.bytes * TIDY_SHARE &&
      changes < this.#retention.changes * TIDY_SHARE
    )
      return;
    this.#sinceTidy = { at: clock.now(), bytes: 0, changes: 0 };
    try {
      await Promise.all([recover(machine.stateDir), this.#prune()]);
    } catch (error) {
      log(`Tidying ${quoted(this.#changes)} failed: ${messageOf(error)}`);
    }
  }

  async #prune(): Promise<void> {
    const oldest = this.#deps.clock.now() - this.#retention.days * 24 * 3600_000;
    const filesById = new Map<string, string[]>();
    for (const name of (await namesIn(this.#changes)).sort().reverse()) {
      if (ID.test(idOf(name)))
        filesById.set(idOf(name), [...(filesById.get(idOf(name)) ?? []), join(this.#changes, name)]);
    }
    let bytes = 0;
    for (const [index, [id, files]] of [...filesById].entries()) {
      for (const file of files) if (!file.endsWith(".json")) bytes += (await lstat(file).catch(ignore))?.size ?? 0;
      // The newest change can be undone however large it is.
      if (timeOf(id) >= oldest && index < this.#retention.changes && (index === 0 || bytes <= this.#retention.bytes))
        continue;
      for (const file of files) await rm(file, { force: true });
    }
  }

  async #ids(): Promise<string[]> {
    const names = [...(await namesIn(this.#changes)), ...(await namesIn(this.#trash))];
    return [...new Set(names.filter((name) => name.endsWith(".json")).map(idOf))]
      .filter((id) => ID.test(id))
      .sort()
      .reverse();
  }

  async #dropTrashRecord(id: string): Promise<void> {
    const emptied = await rmdir(join(this.#trash, id))
      .catch(ifMissing)
      .then(
        () => true,
        () => false,
      );
    if (emptied) await rm(join(this.#trash, `${id}.json`), { force: true });
  }
}
