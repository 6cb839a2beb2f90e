import { Failure, messageOf } from "../../ports/failure.js";
import type { Change, UndoPart } from "../../ports/history.js";
import type { PathPermit } from "../../ports/permit.js";
import { quote } from "../common/text.js";
import { isoTime } from "../common/time.js";
import { type Permitter, requireSamePlace, reverse } from "../files/undo.js";
import { asideOf, type CommandPlan, isOnlyCopy, type Step } from "./foresee-command.js";
import type { Part } from "./plan.js";
import type { Undoer } from "./request.js";

/** A step failed, and so did taking back the ones before it. */
export class HalfDone extends Failure {}

/** Takes planned parts on the disk, and keeps the way back. */
export class Run {
  /** What really changed, and a sentence for each file tool's change. */
  readonly parts: UndoPart[] = [];
  readonly said: Map<string, string> = new Map();
  readonly #undoer: Undoer;
  readonly #redo: boolean;
  readonly #permits = new Map<string, PathPermit<"place">>();
  readonly #back: ((undoer: Undoer) => Promise<unknown>)[] = [];

  constructor(undoer: Undoer, redo: boolean) {
    this.#undoer = undoer;
    this.#redo = redo;
  }

  async authorize(paths: readonly string[]): Promise<void> {
    const wanted = [...new Set(paths)].filter((path) => !this.#permits.has(path));
    const permits = wanted.length > 0 ? await this.#undoer.permitAll(wanted, "place") : [];
    for (const [index, path] of wanted.entries())
      this.#permits.set(path, requireSamePlace(this.#undoer, path, permits[index] as PathPermit<"place">));
  }

  /** All or nothing. `id` is the undo's own. */
  async take(parts: readonly Part[], id: string | undefined): Promise<void> {
    try {
      for (const { change, command } of parts) {
        this.#undoer.signal.throwIfAborted();
        await (command ? this.#takeCommand(change, command, id) : this.#takeFileChange(change, id));
      }
    } catch (error) {
      // What ended the call must not also end the way back.
      const patient = { ...this.#undoer, signal: new AbortController().signal };
      try {
        for (const back of this.#back.toReversed()) await back(patient);
      } catch (second) {
        throw new HalfDone(
          `${messageOf(error)} The undo stopped half way, and could not be taken back: ${messageOf(second)} ` +
            "Nothing is lost. Run it again to finish it.",
        );
      }
      throw error;
    }
  }

  async #takeFileChange(change: Change, by: string | undefined): Promise<void> {
    const { ports, permit, permitter } = this.#undoer;
    const redo = this.#redo;
    // An undo must work on a full disk too, and without this note it is still harmless to repeat.
    if (!redo) await ports.history.begin?.(change.id, "undo", permit).catch(() => undefined);
    let recorded = true;
    try {
      const { said, idle } = await reverse(this.#undoer, change, redo, permitter);
      this.said.set(change.id, said);
      if (!idle) this.parts.push({ id: change.id });
      recorded = await this.#mark(change, { by });
      this.#back.push(async (undoer) => {
        if (!idle) await reverse(undoer, change, !redo, permitter);
        await ports.history.record(change, permit);
      });
    } finally {
      await ports.history.end?.(change.id, recorded, permit);
    }
  }

  async #takeCommand(
    change: Change,
    { steps, moves = [], places, left, withheld }: CommandPlan,
    by: string | undefined,
  ): Promise<void> {
    const { ports, permit, permitter, signal, onNote } = this.#undoer;
    await this.authorize(steps.map(({ top }) => top));
    for (const step of steps) {
      signal.throwIfAborted();
      if (!change.command && step.to && this.#undoer.isAskedInTurn?.(step.path)) await permitter(step.path, "place");
      if (await this.#step(this.#undoer, change, step))
        this.#back.push((undoer) => this.#step(undoer, change, { ...step, from: step.to, to: step.from }));
      else onNote?.(`${quote(step.path)} stays, since something was put in it meanwhile.`);
    }
    const ahead = await this.#permitterFor(moves);
    for (const move of moves) {
      signal.throwIfAborted();
      const { idle } = await reverse(this.#undoer, move, this.#redo, ahead);
      if (!idle) this.#back.push((undoer) => reverse(undoer, move, !this.#redo, permitter));
    }
    if (steps.length + moves.length > 0) this.parts.push({ id: change.id, entries: places });
    await this.#mark(change, { by, ...(!this.#redo && left.length > 0 && { left, ...(withheld && { withheld }) }) });
    this.#back.push(() => ports.history.record(change, permit));
  }

  /** Asks for the ends of all moves at once, since each question costs a fresh look at the protected places. */
  async #permitterFor(moves: readonly Change[]): Promise<Permitter> {
    const { permitAll, permitter, isAskedInTurn } = this.#undoer;
    const starts = moves.map(({ path, to = path }) => (this.#redo ? path : to));
    await this.authorize(moves.map(({ path, to = path }) => (this.#redo ? to : path)));
    const removals = new Map((await permitAll(starts, "remove")).map((permit, index) => [starts[index], permit]));
    return (async (path, access) =>
      (!isAskedInTurn?.(path) && (access === "remove" ? removals : this.#permits).get(path)) ||
      permitter(path, access)) as Permitter;
  }

  async #step(undoer: Undoer, { id, link }: Change, step: Step): Promise<boolean> {
    const { ports, permit, permitter, signal, onNote } = undoer;
    const { fs, history, clock } = ports;
    const { path, top, from, to } = step;
    if (!isOnlyCopy(from) && !isOnlyCopy(to)) {
      const content = (to?.kind === "file" && history.content?.(id, to, permit)) || [];
      return (await fs.tree?.set(this.#permits.get(top) as PathPermit<"place">, path, step, content)) ?? false;
    }
    const entry = requireSamePlace(undoer, path, await permitter(path, "remove"));
    if (to) {
      const aside = await asideOf(undoer, id, path);
      if (!aside) throw new Failure(`${quote(path)} is no longer in the trash.`);
      await fs.restore(entry, aside.id, signal, onNote);
      await history.record({ ...aside, undoneAt: isoTime(clock) }, permit);
      return true;
    }
    const aside: Change = {
      id: await history.newId(permit),
      at: isoTime(clock),
      link,
      kind: "trash",
      path,
      asideFor: id,
    };
    await history.record(aside, permit);
    await fs.trash(entry, aside.id, signal, onNote).catch(async (error: unknown) => {
      await history.forget(aside.id, permit);
      throw error;
    });
    return true;
  }

  async #mark(change: Change, marks: Pick<Change, "by" | "left" | "withheld">): Promise<boolean> {
    const { ports, permit, onNote } = this.#undoer;
    const { undoneAt: _undoneAt, left: _left, withheld: _withheld, ...plain } = change;
    try {
      await ports.history.record(
        { ...plain, ...marks, ...(!this.#redo && { undoneAt: isoTime(ports.clock) }) },
        permit,
      );
      return true;
    } catch (error) {
      onNote?.(`It may still be listed as it was, and repeating this is harmless: ${messageOf(error)}`);
      return false;
    }
  }
}
