import { existsSync } from "node:fs";
import { lstat, rm, rmdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Log } from "../../../ports/audit.js";
import type { Clock } from "../../../ports/clock.js";
import type { Machine } from "../../../ports/machine.js";
import { messageOf } from "../../../ports/failure.js";
import {
  type Change,
  type HistoryPort,
  isSettled,
  RETENTION,
  type Step,
  type StrayTrash,
} from "../../../ports/history.js";
import { covers, type Permit } from "../../../ports/permit.js";
import { makeFolders } from "../../state/make-folders.js";
import { writeJson } from "../../state/state-file.js";
import { explained, ifMissing, ignore, quoted } from "../disk/failures.js";
import { isAbandoned, releaseMark, takeMark } from "../disk/marks.js";
import { recover } from "../disk/mending.js";
import { trashFolder } from "../disk/node-fs.js";
import { isAsBefore, movesMade, removeMadeFolders } from "./interrupted.js";
import { LinkIndex } from "./link-index.js";
import { FILES_PER_TURN, ID, idOf, namesIn, touch } from "./names.js";
import { Order } from "./order.js";
import { prune, type Retention } from "./pruning.js";
import { readRecord } from "./record.js";
import { SavedContents } from "./saved-contents.js";

const TIDY_EVERY_MS = 3600_000;
/** Tidying is also due once this share of either limit has been added. */
const TIDY_SHARE = 1 / 20;

interface Deps {
  readonly machine: Machine;
  readonly clock: Clock;
  readonly log: Log;
}

/**
 * One small file a change, each replaced whole, so processes share the journal without a lock and damage to one record
 * costs only that record.
 */
export class Journal extends SavedContents implements HistoryPort {
  readonly #deps: Deps;
  readonly #retention: Retention;
  readonly #changes: string;
  readonly #trash: string;
  readonly #order: Order;
  /** The steps that this journal has begun, by change. */
  readonly #begun = new Map<string, { file: string; mark: string }>();
  /** When changes were undone, where the disk would take no word of it. */
  readonly #undone = new Map<string, string>();
  #settling: Promise<void> = Promise.resolve();
  #sinceTidy = { at: -Infinity, changes: 0 };

  constructor(deps: Deps, retention: Retention = RETENTION) {
    super(join(deps.machine.stateDir, "changes"));
    this.#deps = deps;
    this.#retention = retention;
    this.#changes = join(deps.machine.stateDir, "changes");
    this.#trash = trashFolder(deps.machine.stateDir);
    this.#order = new Order(this.#own("latest"), async () => (await this.#ids())[0]);
  }

  async newId(): Promise<string> {
    // What a kill left can be judged only until the next change.
    await this.#settle();
    return explained(this.#own(), this.#order.next(this.#deps.clock.now()));
  }

  async begin(id: string, step: Step): Promise<void> {
    const mark = takeMark();
    const file = this.#own("pending", `${id}.${step}.${mark}`);
    this.#begun.set(id, { file, mark });
    await explained(this.#own(), touch(file));
  }

  async end(id: string, recorded: boolean): Promise<void> {
    const begun = this.#begun.get(id);
    if (!begun) return;
    if (recorded) await rm(begun.file, { force: true }).catch(ignore);
    this.#begun.delete(id);
    releaseMark(begun.mark);
  }

  async record(change: Change): Promise<void> {
    const { id, kind, undoneAt } = change;
    // Kept beside its item, a trash record is out of pruning's way.
    const inTrash = kind === "trash" && undoneAt === undefined;
    this.#sinceTidy.changes++;
    const folder = inTrash ? this.#trash : this.#changes;
    const earlier = await this.#read(id);
    if (!earlier) this.addedBytes += change.command?.savedBytes ?? 0;
    try {
      await explained(folder, makeFolders(folder));
      await writeJson(join(folder, `${id}.json`), { version: 1, ...change });
    } catch (error) {
      if (undoneAt === undefined) throw error;
      this.#undone.set(id, undoneAt);
      return touch(join(this.#changes, `${id}.reversed`));
    }
    if (kind === "trash" && !inTrash) await this.#dropTrashRecord(id);
    if (earlier && isSettled(earlier) && !isSettled(change)) await rm(this.#own("index.json"), { force: true });
    if (earlier?.undoneAt === undefined || undoneAt !== undefined) return;
    this.#undone.delete(id);
    for (const ending of inTrash ? ["reversed", "json"] : ["reversed"])
      await rm(join(this.#changes, `${id}.${ending}`), { force: true });
  }

  async forget(id: string): Promise<void> {
    await Promise.all(
      ["json", "before", "after", "entries", "files"].map((ending) =>
        rm(join(this.#changes, `${id}.${ending}`), { force: true }),
      ),
    );
    await this.#dropTrashRecord(id);
  }

  async find(id: string, permit?: Permit): Promise<Change | undefined> {
    await this.#settle();
    const change = await this.#read(id);
    return change && (!permit || covers(permit, change.link)) ? change : undefined;
  }

  newestFirst(permit?: Permit): AsyncGenerator<Change> {
    return this.#list(permit, true);
  }

  notUndone(permit?: Permit): AsyncGenerator<Change> {
    return this.#list(permit, false);
  }

  locate({ id, kind, path }: Change): string {
    return kind === "trash" ? join(this.#trash, id, basename(path)) : join(this.#changes, `${id}.before`);
  }

  async strayTrash(): Promise<StrayTrash[]> {
    const stray: StrayTrash[] = [];
    for (const id of await namesIn(this.#trash)) {
      const folder = join(this.#trash, id);
      const stats = await lstat(folder).catch(ignore);
      if (!stats?.isDirectory() || (await this.#read(id))) continue;
      for (const name of await namesIn(folder))
        stray.push({ id, at: stats.mtime.toISOString(), location: join(folder, name) });
    }
    return stray;
  }

  async tidy(): Promise<void> {
    await this.makeRoom();
  }

  async makeRoom(): Promise<number> {
    const { clock, log, machine } = this.#deps;
    const { at, changes } = this.#sinceTidy;
    if (
      Math.abs(clock.now() - at) < TIDY_EVERY_MS &&
      this.addedBytes < this.#retention.bytes * TIDY_SHARE &&
      changes < this.#retention.changes * TIDY_SHARE
    )
      return 0;
    this.#sinceTidy = { at: clock.now(), changes: 0 };
    this.addedBytes = 0;
    try {
      await this.#settle();
      await recover(machine.stateDir);
      const lost = await prune(this.#changes, this.#own("days.json"), clock.now(), this.#retention);
      await this.#catchUpIndex();
      return lost;
    } catch (error) {
      log(`Tidying ${quoted(this.#changes)} failed: ${messageOf(error)}`);
      return 0;
    }
  }

  #own(...names: string[]): string {
    return join(this.#deps.machine.stateDir, "history", ...names);
  }

  /** The two places where a record can be. */
  #filesOf(id: string): string[] {
    return [this.#changes, this.#trash].map((folder) => join(folder, `${id}.json`));
  }

  async #read(id: string): Promise<Change | undefined> {
    if (!ID.test(id)) return undefined;
    for (const file of this.#filesOf(id)) {
      try {
        if (!existsSync(file)) continue;
        const change = readRecord(file);
        const reversed = join(this.#changes, `${id}.reversed`);
        const undoneAt = existsSync(reversed) ? (await lstat(reversed)).mtime.toISOString() : this.#undone.get(id);
        return { ...(undoneAt === undefined ? {} : { undoneAt }), ...change, id };
      } catch (error) {
        this.#deps.log(`The change record ${file} was skipped: ${messageOf(error)}`);
      }
    }
    return undefined;
  }

  async *#list(permit: Permit | undefined, withUndone: boolean): AsyncGenerator<Change> {
    await this.#settle();
    const [ids, index] = await Promise.all([this.#ids(), LinkIndex.load(this.#own("index.json"))]);
    const underWay = new Set((await namesIn(this.#own("pending"))).filter((name) => name.includes(".do.")).map(idOf));
    const wanted = (link: string | undefined, undone: boolean): boolean =>
      (withUndone || !undone) && (!permit || link === undefined || covers(permit, link));
    let opened = 0;
    try {
      for (const id of ids) {
        if (underWay.has(id) || !wanted(index.linkOf(id), index.isUndone(id))) continue;
        if (++opened % FILES_PER_TURN === 0) await nextTurn();
        const change = await this.#read(id);
        if (change && wanted(change.link, isSettled(change))) yield change;
        else if (change) index.learn(change);
      }
    } finally {
      await index.save(ids);
    }
  }

  /** So that the first listing after another link's many changes does not pay for them. */
  async #catchUpIndex(): Promise<void> {
    const [ids, index] = await Promise.all([this.#ids(), LinkIndex.load(this.#own("index.json"))]);
    for (const [opened, id] of ids.filter((each) => index.linkOf(each) === undefined).entries()) {
      if (opened % FILES_PER_TURN === 0) await nextTurn();
      const change = await this.#read(id);
      if (change) index.learn(change);
    }
    await index.save(ids);
  }

  /** Brings the records of steps that were cut short into line with the disk. */
  #settle(): Promise<void> {
    const { log } = this.#deps;
    const failed = (error: unknown): void => log(`An interrupted change could not be settled: ${messageOf(error)}`);
    return (this.#settling = this.#settling
      .then(async () => {
        for (const name of await namesIn(this.#own("pending"))) await this.#settleStep(name).catch(failed);
      })
      .catch(failed));
  }

  async #settleStep(name: string): Promise<void> {
    const { clock, machine } = this.#deps;
    const [id = "", step, mark = ""] = name.split(".");
    const file = this.#own("pending", name);
    // A step of this process may have ended since the folder was read.
    if (!ID.test(id) || !(await isAbandoned(mark, file)) || !existsSync(file)) return;
    try {
      await recover(machine.stateDir);
      const change = await this.#read(id);
      // A version is saved before its record is written.
      if (step === "do" && !this.#filesOf(id).some((record) => existsSync(record))) return await this.forget(id);
      if (change?.moves) {
        const moves = await movesMade(change.moves);
        return await (moves.length > 0 ? this.record({ ...change, moves }) : this.forget(id));
      }
      if (!change || change.undoneAt !== undefined || !(await isAsBefore(change, this.locate(change)))) return;
      await removeMadeFolders(change);
      if (step === "do") await this.forget(id);
      else await this.record({ ...change, undoneAt: new Date(clock.now()).toISOString() });
    } finally {
      await rm(file, { force: true });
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
