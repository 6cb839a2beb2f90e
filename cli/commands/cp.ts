import { Command, Option } from "clipanion";
import { Failure } from "../../ports/failure.js";

const FAR_END = /^computer:/i;

export class CopyCommand extends Command {
  static override paths = [["cp"]];
  static override usage = Command.Usage({
    category: "In a sandbox",
    description: "Copy a file or folder to or from a computer",
    details:
      "`computer:PATH` is the far end, and the token comes from `INTENTIC_BRIDGE_TOKEN`. DST names the copy; " +
      "end it with `/` to copy into that folder. Repeating a copy skips what has arrived.",
    examples: [
      ["Fetch a folder", "$0 cp --url $MCP_URL computer:~/photos photos"],
      ["Send a file", "$0 cp --url $MCP_URL report.pdf computer:~/Documents/"],
    ],
  });

  url = Option.String("--url", { required: true, description: "The computer's MCP address on the bridge" });
  recursive = Option.Boolean("-r,-R,--recursive", false, { hidden: true });
  from = Option.String({ name: "SRC" });
  to = Option.String({ name: "DST" });

  async execute(): Promise<number> {
    const { from, to } = this;
    if (FAR_END.test(from) === FAR_END.test(to))
      throw new Failure("Exactly one of SRC and DST must be on the computer, written as computer:PATH.");
    if (from === "" || to === "") throw new Failure("SRC and DST can't be empty.");
    const { Bridge } = await import("../../adapters/copying/bridge.js");
    const bridge = new Bridge(this.url, process.env["INTENTIC_BRIDGE_TOKEN"]);
    const { download, upload } = await import("../../adapters/copying/copy.js");
    const { thisMachine } = await import("../../adapters/system/machine.js");
    const { reportCopy } = await import("../print/copy.js");
    (await import("../../adapters/system/jit.js")).wakeJit();
    const stop = new AbortController();
    for (const name of ["SIGINT", "SIGTERM", "SIGHUP"])
      process.once(name, () => stop.abort(new Failure("The copy was interrupted.")));
    const copying = { bridge, stateDir: thisMachine().stateDir, signal: stop.signal };
    const copy = FAR_END.test(from) ? download : upload;
    return reportCopy(from, (tally, tell) =>
      copy({ ...copying, tally, tell }, from.replace(FAR_END, ""), to.replace(FAR_END, "")),
    );
  }
}
