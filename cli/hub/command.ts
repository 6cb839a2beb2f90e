import { Command, Option } from "clipanion";
import type { OwnerAnswers, OwnerRequest } from "../../adapters/hub/api/owner-api.js";
import { stateFolder } from "./flags.js";
import { asLines } from "./text.js";

export const category = "Hub";

export abstract class HubCommand extends Command {
  state = Option.String("--state", { description: "The hub's state folder (default: ~/.intentic/hub)" });

  protected async ask<Request extends OwnerRequest>(request: Request): Promise<OwnerAnswers[Request["action"]]> {
    const { askHub } = await import("../../adapters/hub/server/control.js");
    return askHub(stateFolder(this.state), request);
  }

  protected print(...lines: string[]): void {
    this.context.stdout.write(asLines(lines));
  }

  /** For remarks around a value that a script captures from stdout. */
  protected remark(...lines: string[]): void {
    this.context.stderr.write(asLines(lines));
  }
}
