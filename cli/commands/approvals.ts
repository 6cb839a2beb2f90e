import { Command, type CommandClass, Option } from "clipanion";
import { quote } from "../../domain/common/text.js";
import type { OwnerAnswer, OwnerRequest } from "../../ports/asking.js";
import { Failure } from "../../ports/failure.js";
import { typedDuration } from "../../domain/common/typed-time.js";
import { requestLines } from "../print/approvals.js";
import { localTime, say, sayJson } from "../print/output.js";
import { loadOwner } from "./load.js";
import { category } from "./owner.js";

class ApprovalsCommand extends Command {
  static override paths = [["approvals"]];
  static override usage = Command.Usage({
    category,
    description: "List what waits for your approval",
    details: "`limit --ask` sets what you are asked about. With an ID, that one request is shown at full length.",
    examples: [
      ["What waits now", "$0 approvals"],
      ["Answer each as it comes", "$0 approvals --follow"],
    ],
  });

  id = Option.String({ name: "ID", required: false });
  follow = Option.Boolean("--follow,-f", false, { description: "Keep showing requests; on a terminal, answer them" });
  json = Option.Boolean("--json", false, { description: "Print one JSON array; with --follow, one object a line" });

  async execute(): Promise<void> {
    const ports = await loadOwner();
    if (this.follow && this.id !== undefined) throw new Failure("Give an ID or --follow, not both.");
    if (this.follow) return (await import("../follow-approvals.js")).followApprovals(ports, this.json);
    const { findRequest, listApprovals } = await import("../../domain/owner/approvals.js");
    const { waiting, gaps } =
      this.id === undefined ? await listApprovals(ports) : { waiting: [await findRequest(ports, this.id)], gaps: [] };
    for (const gap of gaps) process.stderr.write(`warning: ${gap}\n`);
    if (this.json) return sayJson(waiting);
    if (waiting.length === 0) return say("Nothing is waiting for you.");
    for (const request of waiting) for (const line of [...requestLines(request), ""]) say(line);
    say("Answer with `intentic-host approve ID` or `deny ID`, or as they come with `approvals --follow`.");
  }
}

abstract class AnswerCommand extends Command {
  id = Option.String({ name: "ID", required: false });

  protected async send(answer: Omit<OwnerAnswer, "id">): Promise<OwnerRequest> {
    if (this.id === undefined) throw new Failure("Give an ID from `intentic-host approvals`.");
    const { answerRequest } = await import("../../domain/owner/approvals.js");
    const request = await answerRequest(await loadOwner(), { ...answer, id: this.id });
    say(`${answer.allow ? "Approved" : "Denied"} ${request.id}, ${request.tool}: ${request.summary}`);
    return request;
  }
}

class ApproveCommand extends AnswerCommand {
  static override paths = [["approve"]];
  static override usage = Command.Usage({
    category,
    description: "Let a waiting request go through, once",
    examples: [
      ["This call alone", "$0 approve 0k3x9ab-12"],
      ["And all like it for half an hour", "$0 approve 0k3x9ab-12 --for 30m"],
    ],
  });

  duration = Option.String("--for", { description: "Don't ask about that link and switch for this long" });

  async execute(): Promise<void> {
    const forMs = this.duration === undefined ? undefined : typedDuration(this.duration);
    if (this.duration !== undefined && forMs === undefined)
      throw new Failure(
        `--for takes a time with its unit, such as 90s, 30m or 2h, not ${quote(this.duration)}. Nothing was approved.`,
      );
    const { sandbox, switches } = await this.send({ allow: true, forMs });
    if (forMs === undefined) return;
    const until = localTime(new Date(Date.now() + forMs).toISOString());
    say(`${sandbox} may use ${switches.join(" and ")} unasked until ${until}. \`intentic-host pause\` ends that.`);
  }
}

class DenyCommand extends AnswerCommand {
  static override paths = [["deny"]];
  static override usage = Command.Usage({
    category,
    description: "Refuse a waiting request",
    examples: [["With a word to the model", '$0 deny 0k3x9ab-12 --reason "Use the staging database"']],
  });

  reason = Option.String("--reason", { description: "What the model is told" });

  async execute(): Promise<void> {
    await this.send({ allow: false, reason: this.reason });
  }
}

export const approvalCommands: CommandClass[] = [ApprovalsCommand, ApproveCommand, DenyCommand];
