import * as z from "zod";
import { Failure, orRefused, Refused } from "../../ports/failure.js";
import type { Change } from "../../ports/history.js";
import { defineTool, text, type ToolCall } from "../calls/tool.js";
import { PAGE_CHARS } from "../files/lines.js";
import { dataWithNotes } from "../files/reading.js";
import { createPathLocks } from "../files/path-locks.js";
import { chooseChange, describeChange, isVisible, type Permitter, undoChange, type Viewer } from "../files/undo.js";
import { quote } from "../common/text.js";
import { changeDeadlineMs, fileContextOf } from "./files-change.js";

const DEFAULT_CHANGES = 20;

/** A permit for any allowed path tells what the gate would read, in all folders. `preferred` are asked for first. */
async function viewerOf(call: ToolCall<"write">, ...preferred: string[]): Promise<Viewer> {
  const { permit } = call;
  for (const path of [...preferred, ...(await call.effectiveGrant()).folders]) {
    const given = await orRefused(call.authorize({ switches: ["write"], paths: { folder: { path, access: "read" } } }));
    if (!(given instanceof Refused)) return { permit, reveals: (real) => given.paths.folder.reveals(real) };
  }
  return { permit, reveals: () => false };
}

/** What the gate is asked for is audited, so it is asked about the change that will most likely be undone. */
async function chooseVisible(call: ToolCall<"write">, id: string | undefined): Promise<Change | undefined> {
  const { history } = call.ports;
  const likely = await chooseChange(history, id, { permit: call.permit, reveals: () => true });
  if (!likely) return undefined;
  const viewer = await viewerOf(call, likely.path);
  return isVisible(viewer, likely) ? likely : chooseChange(history, id, viewer);
}

export const listChanges = defineTool({
  name: "list_changes",
  title: "List file changes",
  description:
    "Lists your writes, edits, moves and trashing, newest first, with ids for undo_change. " +
    "Changes by commands are not recorded.",
  effect: "read",
  input: z.strictObject({ limit: z.int().min(1).optional() }),
  audit: { limit: "text" },
  switches: ["write"],
  async run({ limit = DEFAULT_CHANGES }, call) {
    const { ports, permit, signal } = call;
    const viewer = await viewerOf(call);
    const rows: string[] = [];
    let chars = 0;
    for await (const change of ports.history.newestFirst(permit)) {
      signal.throwIfAborted();
      if (!isVisible(viewer, change)) continue;
      const row =
        `${change.id} ${change.at.replace(/\.\d+Z$/, "Z")} ` +
        `${describeChange(change)}${change.undoneAt === undefined ? "" : " (undone)"}`;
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
  title: "Undo a file change",
  description:
    "Reverses one change from list_changes, by default your latest that is not undone yet. " +
    "Refuses if the file has changed since.",
  effect: "destroy",
  input: z.strictObject({ id: z.string().optional() }),
  audit: { id: "text" },
  switches: ["write"],
  deadlineMs: changeDeadlineMs,
  async run({ id }, call) {
    const context = fileContextOf(call);
    const permitter: Permitter = async (path, access) =>
      (await call.authorize({ switches: ["write"], paths: { entry: { path, access } } })).paths.entry;
    const undo = async (): Promise<string> => {
      const change = await chooseVisible(call, id || undefined);
      if (!change)
        throw new Failure(
          id
            ? `You have no change ${quote(id)} within the present grant, or it is too old to undo. ` +
                "list_changes shows the ids."
            : "There is nothing to undo.",
        );
      return undoChange(context, change, permitter);
    };
    // Several calls at once without an id then undo as many changes, instead of all picking the latest.
    const detail = await call.perLink(createPathLocks).hold([call.ports.machine.stateDir], call.signal, undo);
    return { content: [text(detail)], detail };
  },
});
