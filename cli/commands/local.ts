import { Command, type CommandClass, Option } from "clipanion";
import { SWITCHES } from "../../ports/switches.js";
import { STDIO_LINK } from "../../domain/common/sandbox-url.js";
import { typedSwitches } from "../flags/values.js";

const category = "Without a sandbox";

class TryCommand extends Command {
  static override paths = [["try"]];
  static override usage = Command.Usage({
    category,
    description: "See it work, with nothing installed",
    details: "Starts a hub and a paired agent on loopback, in scratch folders, makes a few calls, and keeps serving.",
    examples: [
      ["Make the calls and exit", "$0 try --once"],
      ["Serve a folder of yours", "$0 try --folder ~/project"],
    ],
  });

  once = Option.Boolean("--once", false, { description: "Exit after the calls" });
  json = Option.Boolean("--json", false, { description: "Print only {mcpUrl, token}" });
  folder = Option.String("--folder", { description: "The allowed folder (default: a scratch one)" });

  async execute(): Promise<number> {
    return (await import("../try.js")).tryIt(this);
  }
}

class McpCommand extends Command {
  static override paths = [["mcp"]];
  static override usage = Command.Usage({
    category,
    description: "Serve the tools on stdio, to an MCP client on this computer",
    details:
      "With no flags it may only read the current folder. Limits, pauses, " +
      "the audit log and undo apply as they do to a sandbox.",
    examples: [
      ["Read and change one project, and run commands", "$0 mcp --allow write --allow shell --folder ~/project"],
    ],
  });

  allow = Option.Array("--allow", [], { description: `A switch to turn on: ${SWITCHES.join(", ")}` });
  folders = Option.Array("--folder", [], { description: "An allowed folder (default: the current one)" });

  async execute(): Promise<number> {
    const { serveOnStdio } = await import("../../adapters/daemon/stdio-server.js");
    const { thisMachine } = await import("../../adapters/system/machine.js");
    const { assemble } = await import("../container.js");
    const { typedFolder } = await import("../flags/folder.js");
    const machine = thisMachine();
    const switches = typedSwitches(this.allow);
    const given = await Promise.all(this.folders.map((typed) => typedFolder(typed, machine)));
    const folders = given.length > 0 ? given : [process.cwd()];
    const { createOtherAgents } = await import("../../adapters/daemon/other-agents.js");
    const { trashedStateWarnings } = await import("../../domain/owner/other-agents.js");
    const assembly = assemble(machine);
    for (const warning of await trashedStateWarnings({ machine, otherAgents: createOtherAgents(assembly) }))
      process.stderr.write(`Warning: ${warning}\n`);
    return serveOnStdio(assembly, { link: STDIO_LINK, switches, folders });
  }
}

export const localCommands: CommandClass[] = [TryCommand, McpCommand];
