import { Command, type CommandClass, Option } from "clipanion";
import { Failure } from "../../ports/failure.js";
import { sinceOf } from "../flags/values.js";
import { sayNote } from "../print/output.js";
import { loadOwner } from "./load.js";
import { category } from "./owner.js";

class DiffCommand extends Command {
  static override paths = [["diff"]];
  static override usage = Command.Usage({
    category,
    description: "Show what sandboxes changed, as a unified diff",
    details: "It covers commands and the file tools. Without an ID or `--since`, it shows the latest change.",
    examples: [
      ["One from `changes`", "$0 diff 0mjkx1a2b3cd"],
      ["The net change of each file in the last hour", "$0 diff --since 1h"],
    ],
  });

  id = Option.String({ name: "ID", required: false });
  since = Option.String("--since", { description: "How far back, such as 1h or 7d, or a date" });
  stat = Option.Boolean("--stat", false, { description: "Only count each file's added and removed lines" });
  sandbox = Option.String("--sandbox", { description: "Only this link" });

  async execute(): Promise<void> {
    const { id, sandbox } = this;
    if (id !== undefined && this.since !== undefined) throw new Failure("Give either an ID or --since, not both.");
    const since = this.since === undefined ? undefined : sinceOf(this.since);
    const { diffAsOwner } = await import("../../domain/owner/diff.js");
    const { printDiff, projectOf } = await import("../print/diff.js");
    const { hashOf } = await import("../../adapters/checkpoints/pack.js");
    const { unrecordedWork } = await import("../../domain/owner/unrecorded.js");
    const owner = await loadOwner();
    const query = { id, since, sandbox, hashOf, projectOf: (path: string) => projectOf(path, owner.machine) };
    await printDiff(diffAsOwner(owner, query), this.stat);
    if (since !== undefined) sayNote(...(await unrecordedWork(owner, since, sandbox)));
  }
}

export const diffCommands: CommandClass[] = [DiffCommand];
