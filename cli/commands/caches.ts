import { Command, Option } from "clipanion";
import { say } from "../print/output.js";
import { loadOwner } from "./load.js";
import { category, LinkCommand } from "./owner.js";

export class CachesCommand extends LinkCommand {
  static override paths = [["caches"]];
  static override usage = Command.Usage({
    category,
    description: "Show or clear the private home and /tmp of confined commands",
    examples: [
      ["Their sizes", "$0 caches"],
      ["Start afresh", "$0 caches --clear"],
    ],
  });

  clear = Option.Boolean("--clear", false, { description: "Delete them" });

  async execute(): Promise<void> {
    const { caches } = await import("../../domain/owner/caches.js");
    const { limitedLink } = await import("../../domain/owner/limits.js");
    const owner = await loadOwner();
    await caches(owner, await limitedLink(owner, this.sandbox), this.clear, say);
  }
}
