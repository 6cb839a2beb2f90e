import { Command, type CommandClass, Option } from "clipanion";
import { printChanges } from "../print/changes.js";
import { say } from "../print/output.js";
import { loadOwner } from "./load.js";

const category = "Watch and restrict";

class ChangesCommand extends Command {
  static override paths = [["changes"]];
  static override usage = Command.Usage({
    category,
    description: "List the files that sandboxes changed, moved or trashed",
    details: "Newest first. What a command changed is not recorded.",
    examples: [
      ["For a person", "$0 changes"],
      ["For a script", "$0 changes --json"],
    ],
  });

  json = Option.Boolean("--json", false, { description: "Print one JSON array" });

  async execute(): Promise<void> {
    const { listChanges } = await import("../../domain/owner/changes.js");
    printChanges(await listChanges(await loadOwner()), this.json);
  }
}

class UndoCommand extends Command {
  static override paths = [["undo"]];
  static override usage = Command.Usage({
    category,
    description: "Reverse a file change, or restore from the trash",
    details:
      "It works whatever the grant, and whether or not the agent is running. It refuses if the file has changed since.",
    examples: [
      ["The latest change of any sandbox", "$0 undo"],
      ["One from `changes`", "$0 undo 0mjkx1a2b3cd"],
    ],
  });

  id = Option.String({ name: "ID", required: false });

  async execute(): Promise<void> {
    const { undoAsOwner } = await import("../../domain/owner/changes.js");
    say(await undoAsOwner(await loadOwner(), this.id));
  }
}

export const changeCommands: CommandClass[] = [ChangesCommand, UndoCommand];
