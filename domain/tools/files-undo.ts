import * as z from "zod";
import { Failure, orRefused, Refused } from "../../ports/failure.js";
import { type Change, isSettled, placesIn } from "../../ports/history.js";
import type { PathPermit } from "../../ports/permit.js";
import { defineTool, text, type ToolCall } from "../calls/tool.js";
import { PAGE_CHARS } from "../files/lines.js";
import { dataWithNotes } from "../files/reading.js";
import { createPathLocks } from "../files/path-locks.js";
import { describeChange } from "../files/undo.js";
import { quote } from "../common/text.js";
import { typedMoment } from "../common/typed-time.js";
import { sees, type Undoer } from "../undo/request.js";
import { entriesOf, isShown } from "../undo/selection.js";
import { undo } from "../undo/undo.js";
import { describeMany, describeUndo } from "../undo/wording.js";
import { createPace } from "../files/pace.js";
import { PATHS_AT_ONCE } from "./files-arrange.js";
import { changeDeadlineMs, fileContextOf } from "./files-change.js";

const DEFAULT_CHANGES = 20;

/** A permit for any allowed path tells what the gate would read, in all folders. `preferred` are asked for first. */
async function sightOf(call: ToolCall<"write">, ...preferred: string[]): Promise<PathPermit | undefined> {
  for (const path of [...preferred, ...(await call.effectiveGrant()).folders]) {
    const given = await orRefused(call.authorize({ switches: ["write"], paths: { folder: { path, access: "read" } } }));
    if (!(given instanceof Refused)) return given.paths.folder;
  }
  return undefined;
}

/** What the gate is asked for is audited, so it is asked about the change that will most likely be undone. */
async function likelyPaths(
  { ports: { history }, permit }: ToolCall<"write">,
  id: string | undefined,
): Promise<string[]> {
  if (id !== undefined)
    return [await history.find(id.trim().toLowerCase(), permit)].flatMap((change) => change?.path ?? []);
  for await (const change of history.notUndone?.(permit) ?? history.newestFirst(permit))
    if (!isSettled(change)) return [change.path];
  return [];
}

async function describe(reader: Pick<Undoer, "ports" | "permit" | "sight">, change: Change): Promise<string> {
  if (change.undo) return `undo ${describeUndo(change.undo)}`;
  if (placesIn(change) === undefined) return describeChange(change);
  const all: readonly Pick<Change, "path" | "to">[] = change.moves ?? (await entriesOf(reader, change));
  const named = all.filter(({ path, to = path }) => sees(reader, path) && sees(reader, to));
  return describeMany(change, named) + (change.command?.unsure ? " (may be the owner's)" : "");
}

async function undoerOf(call: ToolCall<"write">, id: string | undefined): Promise<Undoer> {
  return {
    ...fileContextOf(call),
    sight: await sightOf(call, ...(await likelyPaths(call, id))),
    permitter: async (path, access) =>
      (await call.authorize({ switches: ["write"], paths: { entry: { path, access } } })).paths.entry,
    async permitAll(all) {
      const permits: PathPermit<"place">[] = [];
      const pace = createPace(call.ports.clock, call.signal);
      for (let at = 0; at < all.length; at += PATHS_AT_ONCE) {
        const needs = all
          .slice(at, at + PATHS_AT_ONCE)
          .map((path, index) => [index, { path, access: "place" }] as const);
        const given = await call.authorize({ switches: ["write"], paths: Object.fromEntries(needs) });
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
    let reader: Pick<Undoer, "ports" | "permit" | "sight"> | undefined;
    const rows: string[] = [];
    let chars = 0;
    for await (const change of ports.history.newestFirst(permit)) {
      signal.throwIfAborted();
      // The path that the gate is asked about is audited, so it is one that the answer names.
      reader ??= { ports, permit, sight: await sightOf(call, change.path) };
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
  input: z.strictObject({
    id: z.string().optional(),
    since: z.string().optional(),
    dryRun: z.boolean().optional(),
    skipChanged: z.boolean().optional(),
  }),
  audit: { id: "text", since: "text", dryRun: "text", skipChanged: "text" },
  switches: ["write"],
  deadlineMs: changeDeadlineMs,
  async run({ id, since: typed, dryRun, skipChanged }, call) {
    const since = typed ? typedMoment(typed, call.ports.clock.now()) : undefined;
    if (typed && since === undefined)
      throw new Failure(
        `since takes a time with its unit, such as "10m" or "1h", or an ISO time, not ${quote(typed)}.`,
      );
    const request = { id: id || undefined, since, dryRun, skipChanged };
    // Several calls at once without an id then undo as many changes, instead of all picking the latest.
    const { lines } = await call
      .perLink(createPathLocks)
      .hold([call.ports.machine.stateDir], call.signal, async () => undo(await undoerOf(call, request.id), request));
    const detail = lines.join("\n");
    return { content: [text(detail)], detail };
  },
});
