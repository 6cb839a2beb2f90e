import { Command, type CommandClass, Option } from "clipanion";
import { say } from "../print/output.js";
import { printRunning } from "../print/running.js";
import { loadOwner } from "./load.js";
import { category } from "./owner.js";

class PsCommand extends Command {
  static override paths = [["ps"]];
  static override usage = Command.Usage({
    category,
    description: "List running commands, jobs, browsers and leftovers",
    details: "Oldest first. A leftover is what a finished command or job left in the background.",
    examples: [
      ["For a person", "$0 ps"],
      ["For a script", "$0 ps --json"],
    ],
  });

  json = Option.Boolean("--json", false, { description: "Print one JSON array" });

  async execute(): Promise<void> {
    const { listRunning } = await import("../../domain/owner/running.js");
    printRunning(await listRunning(await loadOwner()), this.json);
  }
}

class StopCommand extends Command {
  static override paths = [["stop"]];
  static override usage = Command.Usage({
    category,
    description: "End one thing that `ps` lists, with all that it started",
    details: "The model is told that you stopped it. `pause` ends everything, and `run --stop` stops the agent.",
    examples: [["One from `ps`", "$0 stop 0k3x9ab-12"]],
  });

  id = Option.String({ name: "ID", required: false });

  async execute(): Promise<void> {
    if (this.id === undefined)
      throw new Error("Give an ID from `intentic-host ps`. To stop the agent itself, use `intentic-host run --stop`.");
    const { stopRunning } = await import("../../domain/owner/running.js");
    await stopRunning(await loadOwner(), this.id, say);
  }
}

export const runningCommands: CommandClass[] = [PsCommand, StopCommand];
