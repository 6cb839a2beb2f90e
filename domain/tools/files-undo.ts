import * as z from "zod";
import { Failure, orRefused, Refused } from "../../ports/failure.js";
import { type Change, placesIn } from "../../ports/history.js";
import type { Access, PathPermit } from "../../ports/permit.js";
import { defineTool, text, type ToolCall } from "../calls/tool.js";
import { PAGE_CHARS } from "../files/lines.js";
import { dataWithNotes } from "../files/reading.js";
import { createPathLocks } from "../files/path-locks.js";
import { describeChange } from "../files/undo.js";
import { quote } from "../common/text.js";
import { typedMoment } from "../common/typed-time.js";
import { sees, type Undoer, type UndoRequest } from "../undo/request.js";
import { entriesOf, isShown, select } from "../undo/selection.js";
import { undo } from "../undo/undo.js";
import { describeMany, describeUndo } from "../undo/wording.js";
import { createPace } from "../files/pace.js";
import { mayMakeGitFolder, PATHS_AT_ONCE } from "./files-arrange.js";
import { changeDeadlineMs, fileContextOf } from "./files-change.js";

const DEFAULT_CHANGES = 20;
const WAYS_ON =
  "The owner can undo it with `intentic-host undo`. If a repository that the change made is in the way, " +
  "trash_file its folder, and then undo the change by its id.";

async function describe(reader: Pick<Undoer, "ports" | "permit" | "sight">, change: Change): Promise<string> {
  if (change.undo) return `undo ${describeUndo(change.undo)}`;
  if (placesIn(change) === undefined) return describeChange(change);
  const all: readonly Pick<Change, "path" | "to">[] = change.moves ?? (await entriesOf(reader, change));
  const named = all.filter(({ path, to = path }) => sees(reader, path) && sees(reader, to));
  return describeMany(change, named) + (change.command?.unsure ? " (may be the owner's)" : "");
}

async function undoerOf(call: ToolCall<"write">): Promise<Undoer> {
  return {
    ...fileContextOf(call),
    sight: await call.sight(),
    permitter: async (path, access) =>
      (await call.authorize({ switches: ["write"], paths: { entry: { path, access } } })).paths.entry,
    isAskedInTurn: (path) => mayMakeGitFolder(call, path),
    async permitAll<A extends Access>(all: readonly string[], access: A) {
      const permits: PathPermit<A>[] = [];
      const pace = createPace(call.ports.clock, call.signal);
      for (let at = 0; at < all.length; at += PATHS_AT_ONCE) {
        const needs = all.slice(at, at + PATHS_AT_ONCE).map((path, index) => [index, { path, access }] as const);
        const given = await orRefused(call.authorize({ switches: ["write"], paths: Object.fromEntries(needs) }));
        if (given instanceof Refused) throw new Refused(`${given.message} ${WAYS_ON}`);
        permits.push(...Object.values(given.paths));
        await pace();
      }
      return permits;
    },
    words: {
      skip: "skipChanged",
      unsure: "giving its id",
      missing: async (missing) =>
        `You have no change ${quote(missing)} within the present grant, or it is too old to undo. ` +
        "list_changes shows the ids.",
    },
  };
}

const undoInput = z.strictObject({
  id: z.string().optional(),
  since: z.string().optional(),
  dryRun: z.boolean().optional(),
  skipChanged: z.boolean().optional(),
});

/** Several calls at once without an id then undo as many changes, instead of all picking the latest. */
function inTurn<T>(
  { id, since: typed, ...rest }: z.output<typeof undoInput>,
  call: ToolCall<"write">,
  act: (undoer: Undoer, request: UndoRequest) => Promise<T>,
): Promise<T> {
  const since = typed ? typedMoment(typed, call.ports.clock.now()) : undefined;
  if (typed && since === undefined)
    throw new Failure(`since takes a time with its unit, such as "10m" or "1h", or an ISO time, not ${quote(typed)}.`);
  const request = { ...rest, id: id || undefined, since };
  return call
    .perLink(createPathLocks)
    .hold([call.ports.machine.stateDir], call.signal, async () => act(await undoerOf(call), request));
}

/** An approval holds for these changes alone, whatever has become the latest by then. */
async function selected(undoer: Undoer, request: UndoRequest): Promise<[string, string][]> {
  const { chosen, redo } = await select(undoer, request);
  const facts: [string, string][] = [];
  for (const { change } of chosen)
    if (await isShown(undoer, change))
      facts.push([`${redo ? "redoes" : "undoes"} ${change.id}`, await describe(undoer, change)]);
  return facts.length > 0 ? facts : [["undoes", "nothing"]];
}

export const listChanges = defineTool({
  name: "list_changes",
  title: "List file changes",
  description:
    "Lists your file changes, undos and what your commands changed, newest first, " + "with ids for undo_change.",
  effect: "read",
  input: z.strictObject({ limit: z.int().min(1).optional() }),
  audit: { limit: "text" },
  switches: ["write"],
  async run({ limit = DEFAULT_CHANGES }, call) {
    const { ports, permit, signal } = call;
    const reader = { ports, permit, sight: await call.sight() };
    const rows: string[] = [];
    let chars = 0;
    for await (const change of ports.history.newestFirst(permit)) {
      signal.throwIfAborted();
      if (!(await isShown(reader, change))) continue;
      const undone = change.undoneAt === undefined ? "" : change.left ? " (partly undone)" : " (undone)";
      const row = `${change.id} ${change.at.replace(/\.\d+Z$/, "Z")} ` + `${await describe(reader, change)}${undone}`;
      if (rows.length === limit)
        return dataWithNotes(rows.join("\n"), ["There are older changes. Raise limit to see them."]);
      if ((chars += row.length + 1) > PAGE_CHARS)
        return dataWithNotes(rows.join("\n"), [
          "Older changes don't fit in an answer. The owner sees them with `intentic-host changes`.",
        ]);
      rows.push(row);
    }
    return rows.length > 0 ? rows.join("\n") : "No changes are recorded.";
  },
});

export const undoChangeTool = defineTool({
  name: "undo_change",
  title: "Undo changes",
  description:
    "Reverses a change from list_changes (a command's or an undo too), by default your latest, " +
    'or all of yours since "10m", "1h" or an ISO time. All or nothing: refuses if someone else changed a file since, ' +
    "unless skipChanged.",
  effect: "destroy",
  input: undoInput,
  audit: { id: "text", since: "text", dryRun: "text", skipChanged: "text" },
  switches: ["write"],
  deadlineMs: changeDeadlineMs,
  harmless: ({ dryRun }) => dryRun === true,
  foresee: (args, call) => inTurn(args, call, selected),
  async run(args, call) {
    const { lines } = await inTurn(args, call, undo);
    const detail = lines.join("\n");
    return { content: [text(detail)], detail };
  },
});
