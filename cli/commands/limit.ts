import { Command, Option } from "clipanion";
import { ANY_SWITCHES } from "../../ports/switches.js";
import { typedGlobs } from "../flags/globs.js";
import { onOrOff, typedDenials } from "../flags/values.js";
import { say } from "../print/output.js";
import { loadOwner } from "./load.js";
import { category, LinkCommand } from "./owner.js";

export class LimitCommand extends LinkCommand {
  static override paths = [["limit"]];
  static override usage = Command.Usage({
    category,
    description: "Show or set limits that no sandbox can lift",
    details:
      "What holds is the pushed grant intersected with these. Options add to the limits already set, " +
      "except that `--folder` and `--network none` replace their lists.",
    examples: [
      ["Show the limits", "$0 limit"],
      ["Keep everything inside one project", "$0 limit --folder ~/project --confine --network none --deny control"],
      ["Be asked before commands", '$0 limit --ask shell --allow-command "git status"'],
      ["Hide files by name", "$0 limit --hide '.env*'"],
      ["Take one limit away", "$0 limit --lift deny=shell"],
    ],
  });

  deny = Option.Array("--deny", [], { description: `A switch to keep off: ${ANY_SWITCHES.join(", ")}` });
  ask = Option.Array("--ask", [], { description: "A switch whose calls wait for you, or `grant` for a wider grant" });
  allowCommands = Option.Array("--allow-command", [], { description: "The start of commands not to ask about" });
  folders = Option.Array("--folder", [], { description: "A folder to stay inside" });
  hide = Option.Array("--hide", [], { description: "A glob of files to hide" });
  confine = Option.Boolean("--confine", false, { description: "Run commands, jobs and the browser under bubblewrap" });
  network = Option.Array("--network", [], { description: "A HOST[:PORT] that confined commands may reach, or `none`" });
  checkpoints = Option.String("--checkpoints", {
    description: "`off` stops saving what commands change, `on` resumes",
  });
  lift = Option.Array("--lift", [], { description: "A limit to take away, such as `confine` or `hide=.env`" });
  clear = Option.Boolean("--clear", false, { description: "Remove all the limits first" });

  async execute(): Promise<void> {
    const { limit, limitedLink } = await import("../../domain/owner/limits.js");
    const { typedFolder } = await import("../flags/folder.js");
    const { typedAsks, typedCommandRule, typedHosts, typedLift } = await import("../flags/limits.js");
    const owner = await loadOwner();
    const link = await limitedLink(owner, this.sandbox);
    const checkpoints = onOrOff("--checkpoints", this.checkpoints);
    const add = {
      deny: typedDenials(this.deny),
      ask: typedAsks(this.ask),
      allowCommands: await Promise.all(this.allowCommands.map((typed) => typedCommandRule(typed, owner.shell.name))),
      folders: await Promise.all(this.folders.map((typed) => typedFolder(typed, owner.machine))),
      hide: this.hide.flatMap(typedGlobs),
      confine: this.confine,
      network: typedHosts(this.network),
      checkpoints: checkpoints === "off" ? (false as const) : undefined,
    };
    const lifts = [...this.lift, ...(checkpoints === "on" ? ["checkpoints"] : [])];
    await limit(
      owner,
      link,
      { add, lift: lifts.map((typed) => typedLift(typed, owner.machine)), clear: this.clear },
      say,
    );
  }
}
