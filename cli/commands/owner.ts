import { Command, type CommandClass, Option } from "clipanion";
import { endOfPause, sinceOf } from "../flags/values.js";
import { localTime, say } from "../print/output.js";
import { loadIdleHost, loadOwner } from "./load.js";

export const category = "Watch and restrict";

class StatusCommand extends Command {
  static override paths = [["status"]];
  static override usage = Command.Usage({
    category,
    description: "Show each link's state, switches and folders",
    examples: [
      ["For a person", "$0 status"],
      ["For a script", "$0 status --json"],
    ],
  });

  json = Option.Boolean("--json", false, { description: "Print one JSON object" });

  async execute(): Promise<void> {
    const { readStatus } = await import("../../domain/owner/status.js");
    const { printStatus } = await import("../print/status.js");
    const owner = await loadOwner();
    printStatus(await readStatus(owner, await loadIdleHost(owner)), this.json);
  }
}

export abstract class LinkCommand extends Command {
  sandbox = Option.String("--sandbox", { description: "Only this link: its URL, its name in `status`, or `stdio`" });
}

class PauseCommand extends LinkCommand {
  static override paths = [["pause"]];
  static override usage = Command.Usage({
    category,
    description: "End running commands, jobs and input, and refuse new calls",
    examples: [
      ["Until `resume`", "$0 pause"],
      ["For half an hour", "$0 pause --for 30m"],
    ],
  });

  duration = Option.String("--for", { description: "How long, such as 30m or 2h" });

  async execute(): Promise<void> {
    const iso = endOfPause(this.duration);
    const end = iso === undefined ? undefined : { iso, shown: localTime(iso) };
    const { pause } = await import("../../domain/owner/pause.js");
    await pause(await loadOwner(), this.sandbox, end, say);
  }
}

class ResumeCommand extends LinkCommand {
  static override paths = [["resume"]];
  static override usage = Command.Usage({
    category,
    description: "End a pause",
    examples: [["For every link", "$0 resume"]],
  });

  async execute(): Promise<void> {
    const { resume } = await import("../../domain/owner/pause.js");
    await resume(await loadOwner(), this.sandbox, say);
  }
}

class AuditCommand extends LinkCommand {
  static override paths = [["audit"]];
  static override usage = Command.Usage({
    category,
    description: "Show what was done here, one line a call",
    examples: [
      ["The last hour", "$0 audit --since 1h"],
      ["Refusals, as they happen", "$0 audit --refused --follow"],
    ],
  });

  since = Option.String("--since", { description: "How far back, such as 1h or 7d, or a date" });
  tool = Option.String("--tool", { description: "Only this tool" });
  refused = Option.Boolean("--refused", false, { description: "Only refusals" });
  follow = Option.Boolean("--follow,-f", false, { description: "Keep printing new calls" });
  json = Option.Boolean("--json", false, { description: "Print one JSON object a line" });

  async execute(): Promise<void> {
    const { sandbox, tool, refused, follow } = this;
    const query = { sandbox, tool, refused, follow, since: sinceOf(this.since) };
    const { readAudit } = await import("../../domain/owner/audit.js");
    const { printAudit } = await import("../print/audit.js");
    await printAudit(readAudit(await loadOwner(), query), this.json);
  }
}

class DoctorCommand extends Command {
  static override paths = [["doctor"]];
  static override usage = Command.Usage({
    category,
    description: "Check each link, hop by hop, and the programs that the grants need",
    details: "It leaves live links alone, and exits 1 if something that a grant needs is broken.",
    examples: [["Find out why a link is offline", "$0 doctor"]],
  });

  async execute(): Promise<number> {
    const { diagnose } = await import("../../domain/owner/doctor.js");
    const { printDiagnosis } = await import("../print/doctor.js");
    const owner = await loadOwner();
    const diagnosis = await diagnose(owner, await loadIdleHost(owner));
    printDiagnosis(diagnosis);
    await owner.runner.endAll();
    return diagnosis.failures === 0 ? 0 : 1;
  }
}

export const ownerCommands: CommandClass[] = [StatusCommand, AuditCommand, PauseCommand, ResumeCommand, DoctorCommand];
