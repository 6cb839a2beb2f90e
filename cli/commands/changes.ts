import { Command, type CommandClass, Option } from "clipanion";
import { sinceOf } from "../flags/values.js";
import { printChanges } from "../print/changes.js";
import { say, sayNote } from "../print/output.js";
import { loadOwner } from "./load.js";
import { category } from "./owner.js";

class ChangesCommand extends Command {
  static override paths = [["changes"]];
  static override usage = Command.Usage({
    category,
    description: "List the files that sandboxes changed, moved or trashed",
    details: "Newest first, with what commands changed and every undo.",
    examples: [
      ["For a person", "$0 changes"],
      ["For a script", "$0 changes --json"],
    ],
  });

  json = Option.Boolean("--json", false, { description: "Print one JSON array" });

  async execute(): Promise<void> {
    const { catchUpHistory, listChanges } = await import("../../domain/owner/changes.js");
    const owner = await loadOwner();
    await catchUpHistory(owner);
    printChanges(await listChanges(owner), this.json);
  }
}

class UndoCommand extends Command {
  static override paths = [["undo"]];
  static override usage = Command.Usage({
    category,
    description: "Reverse what file tools and commands changed",
    details:
      "It works whatever the grant, and whether or not the agent is running. " +
      "It is all or nothing, and refuses if someone else has changed a file since.",
    examples: [
      ["The latest change of any sandbox", "$0 undo"],
      ["One from `changes`", "$0 undo 0mjkx1a2b3cd"],
      ["See what undoing the last hour would do", "$0 undo --since 1h --dry-run"],
    ],
  });

  id = Option.String({ name: "ID", required: false });
  since = Option.String("--since", { description: "Every change this far back, such as 1h, or since a date" });
  sandbox = Option.String("--sandbox", { description: "Only this link: its URL, its name in `status`, or `stdio`" });
  dryRun = Option.Boolean("--dry-run", { description: "Say what would happen, and change nothing" });
  skipChanged = Option.Boolean("--skip-changed", { description: "Go on without what someone else may have changed" });
  includeUnsure = Option.Boolean("--include-unsure", {
    description: "Also undo what changed beside an unattended job",
  });

  async execute(): Promise<void> {
    const { id, dryRun, skipChanged, includeUnsure } = this;
    const since = this.since === undefined ? undefined : sinceOf(this.since);
    const { catchUpHistory, linkInHistory, undoAsOwner } = await import("../../domain/owner/changes.js");
    const { unrecordedWork } = await import("../../domain/owner/unrecorded.js");
    const owner = await loadOwner();
    await catchUpHistory(owner);
    const link = this.sandbox === undefined ? undefined : await linkInHistory(owner, this.sandbox);
    if (since !== undefined) sayNote(...(await unrecordedWork(owner, since, link)));
    say(...(await undoAsOwner(owner, { id, since, link, dryRun, skipChanged, includeUnsure })));
  }
}

export const changeCommands: CommandClass[] = [ChangesCommand, UndoCommand];
