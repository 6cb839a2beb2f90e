import { Failure, messageOf } from "../../ports/failure.js";
import type { Move } from "../../ports/history.js";
import type { PathPermit } from "../../ports/permit.js";
import { MIB } from "../common/bytes.js";
import { quote } from "../common/text.js";
import { joinPath, namesFolder, splitPath } from "../paths/names.js";
import { contains, type PathRules, pathRules } from "../paths/path-rules.js";
import { type FileContext, journalled, makingFolders, missing, MOVE_HASH_BYTES } from "./changes.js";
import { createPace } from "./pace.js";

const MAX_PROBLEMS = 10;
/** Once this much has been read, the other files of a call are recognised by their size. */
const HASHED_IN_ALL_BYTES = 256 * MIB;

export interface WantedMove {
  readonly from: PathPermit<"remove">;
  readonly to: PathPermit<"place">;
  /** `to` as the caller spelled it. */
  readonly typed: string;
}

type Checked = WantedMove & { readonly name: string; readonly move: Move };

export interface Moved {
  readonly id: string;
  readonly moves: readonly Move[];
  /** Why it ended early, when the moves so far could not be taken back. */
  readonly stopped?: string;
}

export function targetOf(rules: PathRules, { to, typed }: WantedMove): string {
  const onDisk = splitPath(rules, to.path);
  const spelled = typed.split(/[\\/]/).findLast(Boolean) ?? "";
  return joinPath(rules, onDisk.folder, rules.fold(spelled) === rules.fold(onDisk.name) ? spelled : onDisk.name);
}

export function wholePathHint(rules: PathRules, verb: string, from: string, folder: string): string {
  const whole = joinPath(rules, folder, splitPath(rules, from).name);
  return `To ${verb} into that folder, give the whole new path: ${quote(whole)}.`;
}

/** Throws unless the place is free. */
export async function requireFree({ ports }: FileContext, to: PathPermit, target: string, hint: string): Promise<void> {
  const there = await ports.fs.fingerprint(to, -1);
  if (there === "folder") throw new Failure(`${quote(target)} already exists. ${hint}`);
  if (there) throw new Failure(`${quote(target)} already exists, and is never overwritten. Move or trash it first.`);
}

/** `leaving` are the folded paths that the call moves away, and `budget` is what may still be read. */
async function check(
  context: FileContext,
  wanted: WantedMove,
  leaving: ReadonlySet<string>,
  budget: { bytes: number },
): Promise<Checked> {
  const { fs, machine } = context.ports;
  const rules = pathRules(machine.platform);
  const { from, to, typed } = wanted;
  const target = targetOf(rules, wanted);
  const { folder, name } = splitPath(rules, target);
  const hint = wholePathHint(rules, "move", from.path, target);
  let after = await fs.fingerprint(from, -1);
  if (after === undefined) throw await missing(context, from);
  if (target === from.path) throw new Failure(`from and to are both ${quote(target)}, so there is nothing to move.`);
  if (contains(rules, from.path, folder))
    throw new Failure(`${quote(from.path)} can't be moved into itself. Choose a place outside it.`);
  if (after !== "folder" && namesFolder(rules, typed)) throw new Failure(`${quote(typed)} names a folder. ${hint}`);
  const madeFolders = (await fs.missingFolders(to)) || undefined;
  // After a kill, the record of a move onto something would look like that of a move half done.
  if (from.path !== to.path && (rules.fold(from.path) === rules.fold(to.path) || !leaving.has(rules.fold(to.path))))
    await requireFree(context, to, target, hint);
  const size = Number(after.slice("size:".length));
  if (after.startsWith("size:") && size <= Math.min(MOVE_HASH_BYTES, budget.bytes)) {
    budget.bytes -= size;
    after = await fs.fingerprint(from, MOVE_HASH_BYTES);
  }
  return { ...wanted, name, move: { path: from.path, to: target, after, madeFolders } };
}

/** Paths that are named twice, or lie inside another move's: what those mean would depend on the order. */
function overlaps(rules: PathRules, wanted: readonly WantedMove[]): string[] {
  const problems: string[] = [];
  const named = new Map<string, WantedMove>();
  for (const [end, twice] of [
    ["from", "is moved twice"],
    ["to", "is the new path of two moves"],
  ] as const) {
    const seen = new Set<string>();
    for (const each of wanted) {
      const key = rules.fold(each[end].path);
      if (seen.has(key)) problems.push(`${quote(each[end].path)} ${twice}.`);
      seen.add(key);
      named.set(key, each);
    }
  }
  for (const each of wanted)
    for (const { path } of [each.from, each.to])
      for (let above = splitPath(rules, path); above.name !== ""; above = splitPath(rules, above.folder))
        if ((named.get(rules.fold(above.folder)) ?? each) !== each)
          problems.push(`${quote(path)} is inside ${quote(above.folder)}, which another move names. Use two calls.`);
  return problems;
}

/** A move comes after the one that frees its new place. What is left over waits in a circle. */
function inOrder(rules: PathRules, all: readonly Checked[]): Checked[] {
  const byTarget = new Map(all.map((each) => [rules.fold(each.to.path), each]));
  const waiting = new Map(all.map((each) => [each, byTarget.get(rules.fold(each.from.path))]));
  for (const [each, next] of waiting) if (next === each) waiting.delete(each);
  const later = new Set(waiting.values());
  const ordered: Checked[] = [];
  for (const first of all.filter((each) => !later.has(each)))
    for (let next: Checked | undefined = first; next; next = waiting.get(next)) ordered.push(next);
  return ordered;
}

async function checkAll(context: FileContext, wanted: readonly WantedMove[]): Promise<Checked[]> {
  const { machine, clock } = context.ports;
  const rules = pathRules(machine.platform);
  const pace = createPace(clock, context.signal);
  const leaving = new Set(wanted.map(({ from }) => rules.fold(from.path)));
  const budget = { bytes: HASHED_IN_ALL_BYTES };
  const problems = overlaps(rules, wanted);
  const checked: Checked[] = [];
  for (const each of wanted) {
    try {
      checked.push(await check(context, each, leaving, budget));
    } catch (error) {
      if (wanted.length === 1 || !(error instanceof Failure)) throw error;
      problems.push(error.message);
    }
    if (problems.length > MAX_PROBLEMS) break;
    if (wanted.length > 1) await pace();
  }
  const ordered = new Set(problems.length > 0 ? checked : inOrder(rules, checked));
  const swapped = checked.find((each) => !ordered.has(each))?.move;
  if (swapped)
    problems.push(
      `${quote(swapped.path)} to ${quote(swapped.to)} is part of a swap, in which no place is free. ` +
        "Send one of them to a spare name, and from there in a second call.",
    );
  if (problems.length === 0) return [...ordered];
  const more = problems.length > MAX_PROBLEMS ? ["There are more problems."] : [];
  throw new Failure([`Nothing was moved. ${problems[0]}`, ...problems.slice(1, MAX_PROBLEMS), ...more].join("\n"));
}

/** Takes moves off the end of `done` for as long as they can be taken back. */
async function takeBack({ ports: { fs } }: FileContext, done: Checked[]): Promise<void> {
  for (let last = done.at(-1); last; last = done.at(-1)) {
    if (!fs.moveBack) throw new Failure("This file system can't take a move back by itself.");
    await fs.moveBack(last.from, last.to);
    done.pop();
    await fs.removeEmptyFolders(last.to, last.move.madeFolders ?? 0);
  }
}

/** One change, all or nothing. `beforeEach` may refuse a move for what the earlier ones have made of the disk. */
export function moveEntries(
  context: FileContext,
  wanted: readonly WantedMove[],
  beforeEach: (move: WantedMove) => Promise<void>,
): Promise<Moved> {
  const { ports, signal, onNote } = context;
  const paths = wanted.flatMap(({ from, to }) => [from.path, to.path]);
  return context.locks.hold(paths, signal, async () => {
    const checked = await checkAll(context, wanted);
    const first = (checked[0] as Checked).move;
    const { folder } = splitPath(pathRules(ports.machine.platform), first.path);
    const done: Checked[] = [];
    let stopped: string | undefined;
    const id = await journalled(context, async (_id, record) => {
      const recordMoves = (some: Checked[]): Promise<unknown> =>
        record({ kind: "moves", path: folder, moves: some.map(({ move }) => move) });
      await (checked.length === 1 ? record({ kind: "move", ...first }) : recordMoves(checked));
      try {
        for (const each of checked) {
          const { from, to, name } = each;
          signal.throwIfAborted();
          if (done.length > 0) await beforeEach(each);
          await makingFolders(context, to, () => ports.fs.move(from, to, { name, signal, onNote }));
          done.push(each);
        }
      } catch (error) {
        await takeBack(context, done).catch((second: unknown) => {
          stopped = `${messageOf(error)} Not all of the earlier moves could be taken back: ${messageOf(second)}`;
        });
        if (done.length > 0) return recordMoves(done).catch(() => undefined);
        if (checked.length > 1 && error instanceof Failure && !signal.aborted) error.message += " Nothing was moved.";
        throw error;
      }
      return undefined;
    });
    return { id, moves: done.map(({ move }) => move), stopped };
  });
}
