import { Failure } from "../../ports/failure.js";
import { type Change, singly, type UndoFacts } from "../../ports/history.js";
import { count } from "../common/bytes.js";
import { quote } from "../common/text.js";
import { isoTime } from "../common/time.js";
import { tidyHistory } from "../files/changes.js";
import { describeChange } from "../files/undo.js";
import { isOnlyCopy } from "./foresee-command.js";
import { type Part, plan, type Plan } from "./plan.js";
import type { Undoer, UndoRequest } from "./request.js";
import { HalfDone, Run } from "./run.js";
import { select, type Selection } from "./selection.js";
import { describeCommand, describeMany, limitsOf, some, UNSURE } from "./wording.js";

const MAX_LINES = 20;
const MAX_CONFLICTS_NAMED = 20;

export interface Undone {
  readonly lines: readonly string[];
  /** The paths that changed, or a command's project where they are very many. */
  readonly paths: readonly string[];
  readonly links: readonly string[];
}

const MAX_PATHS_EACH = 500;

const endsOf = (change: Change): string[] => singly(change).flatMap(({ path, to }) => [path, to ?? path]);

const pathsOf = ({ change, command }: Part): string[] => {
  if (!command || command.moves) return (command?.moves ?? [change]).flatMap(endsOf);
  return command.taken.length > MAX_PATHS_EACH ? [change.path] : command.taken.map((entry) => entry.path);
};

const hasWork = ({ command }: Part): boolean => !command || command.steps.length > 0 || Boolean(command.moves?.length);

const cut = (lines: readonly string[]): string[] =>
  lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES), `… and ${lines.length - MAX_LINES} more.`] : [...lines];

function obstaclesOf({ unsure }: Selection, { conflicts }: Plan): { changed: string; doubtful: string } {
  return {
    changed: some(conflicts.map(quote), MAX_CONFLICTS_NAMED),
    doubtful: some(unsure.map((change) => `${change.id} (${describeCommand(change, [])})`)),
  };
}

function requireNoObstacle({ words }: Undoer, selection: Selection, planned: Plan): void {
  const { changed, doubtful } = obstaclesOf(selection, planned);
  if (!changed && !doubtful) return;
  const lines = [
    "Nothing was undone.",
    changed && `Someone else has changed since: ${changed}. ${words.skip} goes on without those.`,
    doubtful && `Unsure of change ${doubtful}: ${UNSURE}. ${words.skip} leaves it, and ${words.unsure} undoes it.`,
  ];
  throw new Failure(lines.filter(Boolean).join(" "));
}

/** What stays as it is, and what can't be known. */
function remarksOn(undoer: Undoer, selection: Selection, planned: Plan): string[] {
  const { changed, doubtful } = obstaclesOf(selection, planned);
  const commands = planned.parts.flatMap(({ change, command }) => (command ? [{ change, ...command }] : []));
  const staying = new Set(commands.flatMap((each) => each.staying.map(quote)));
  const trashed = commands.flatMap(({ steps }) => steps.filter(({ from }) => isOnlyCopy(from)));
  const undone = selection.redo ? [] : commands;
  const overlapped = undone.filter(({ change }) => change.command?.overlapped).map(({ change }) => change.id);
  return [
    changed && `Left as someone else had changed it: ${changed}.`,
    doubtful && `Left change ${doubtful}: ${UNSURE}.`,
    staying.size > 0 && `These folders stay, as they hold other things: ${some([...staying])}.`,
    trashed.length > 0 && `To the trash, as it may be the only copy: ${some(trashed.map(({ path }) => quote(path)))}.`,
    planned.withheld && "Some of it is beyond the grant, and is left for the owner.",
    ...cut(undone.flatMap(({ change }) => limitsOf(undoer, change))),
    undone.some(({ change, steps }) => change.command && steps.length > 0) &&
      "Edits that someone else made to those files while a command ran can't be told from its own.",
    overlapped.length > 0 && `Another command ran beside ${some(overlapped)}, and some of this may be its work.`,
    ...cut(selection.notes),
  ].filter((line) => typeof line === "string" && line !== "") as string[];
}

/** The undo is on record before it starts, so that a second run can finish it. Resolves to its id, if it has one. */
async function recorded(
  undoer: Undoer,
  run: Run,
  selection: Selection,
  parts: readonly Part[],
): Promise<string | undefined> {
  const { ports, permit, onNote } = undoer;
  const { history, clock } = ports;
  const { resumed, of, redo } = selection;
  const earlier = resumed?.undo?.parts ?? [];
  const known = new Set(earlier.map(({ id }) => id));
  const factsOf = (taken: UndoFacts["parts"]): UndoFacts => ({
    parts: [...earlier, ...taken.filter(({ id }) => !known.has(id))],
    ...(of && { of: of.id }),
    ...(redo && { redo }),
  });
  const intended = factsOf(parts.map(({ change, command }) => ({ id: change.id, entries: command?.places })));
  const id = resumed?.id ?? (await history.newId(permit).catch(() => undefined));
  const path = parts[0]?.change.path ?? "";
  const write = (undo: UndoFacts): Promise<boolean> | false =>
    id !== undefined &&
    history.record({ at: isoTime(clock), link: permit.link, kind: "undo", path, ...resumed, id, undo }, permit).then(
      () => true,
      () => false,
    );
  const forget = async (): Promise<void> => {
    if (id !== undefined && !resumed) await history.forget(id, permit).catch(() => undefined);
  };
  try {
    if (id !== undefined) await history.begin?.(id, "do", permit).catch(() => undefined);
    await write({ ...intended, unfinished: true });
    await run.take(parts, id);
    if (of) {
      const closed: Change = {
        ...of,
        undo: of.undo && { ...of.undo, unfinished: undefined },
        undoneAt: isoTime(clock),
      };
      await history.record(closed, permit).catch(() => undefined);
    }
    if (run.parts.length === 0 && !resumed) {
      await forget();
      return undefined;
    }
    if (await write(factsOf(run.parts))) return id;
    onNote?.("This undo could not be recorded, so it can't be undone.");
    return undefined;
  } catch (error) {
    if (!(error instanceof HalfDone)) await forget();
    throw error;
  } finally {
    if (id !== undefined) await history.end?.(id, true, permit);
  }
}

/** Reverses what the request selects, all or nothing. */
export async function undo(given: Undoer, request: UndoRequest): Promise<Undone> {
  const notes = new Set<string>();
  const undoer = { ...given, onNote: (note: string) => void notes.add(note) };
  const selection = await select(undoer, request);
  const { chosen, redo } = selection;
  const held = chosen.flatMap(({ change }) => endsOf(change));
  return undoer.locks.hold([...new Set(held)], undoer.signal, async () => {
    const planned = await plan(undoer, selection, request);
    if (!request.skipChanged) requireNoObstacle(undoer, selection, planned);
    const { parts } = planned;
    const remarks = remarksOn(undoer, selection, planned);
    if (parts.length === 0) throw new Failure(["There is nothing to undo.", ...remarks].join(" "));
    const run = new Run(undoer, redo);
    await run.authorize(parts.filter(hasWork).flatMap(({ command }) => command?.knownTops ?? []));
    const id = request.dryRun ? undefined : await recorded(undoer, run, selection, parts);
    if (!request.dryRun) await tidyHistory(undoer);

    const verb = request.dryRun ? (redo ? "Would redo" : "Would undo") : redo ? "Redid" : "Undid";
    const rows = parts.map((part) => {
      const { change, command } = part;
      const what = command
        ? describeMany(change, command.moves ?? command.taken)
        : (run.said.get(change.id) ?? describeChange(change));
      return `${change.id}: ${what}${hasWork(part) ? "" : ", with no file to put back"}.`;
    });
    const lines = [
      ...(rows.length === 1
        ? [`${verb} change ${rows[0]}`]
        : [`${verb} ${count(rows.length, "change")}:`, ...cut(rows)]),
      ...remarks,
      ...cut([...notes]),
      ...(id === undefined ? [] : [`This undo is change ${id}, and can be undone.`]),
    ];
    const links = [...new Set(parts.map(({ change }) => change.link))];
    return { lines, paths: [...new Set(parts.flatMap(pathsOf))], links };
  });
}
