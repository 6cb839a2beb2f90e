import { Builtins, Cli } from "clipanion";
import { VERSION } from "../adapters/system/program.js";
import { agentCommands } from "./commands/agent.js";
import { CachesCommand } from "./commands/caches.js";
import { approvalCommands } from "./commands/approvals.js";
import { changeCommands } from "./commands/changes.js";
import { CopyCommand } from "./commands/cp.js";
import { diffCommands } from "./commands/diff.js";
import { hubCommands } from "./commands/hub.js";
import { LimitCommand } from "./commands/limit.js";
import { localCommands } from "./commands/local.js";
import { ownerCommands } from "./commands/owner.js";
import { runningCommands } from "./commands/running.js";
import { EXAMPLES, explainUsageError, joinDashedValues, withValueNames } from "./print/usage.js";

const COMMANDS = [
  ...agentCommands,
  ...ownerCommands,
  ...runningCommands,
  LimitCommand,
  ...approvalCommands,
  CachesCommand,
  ...changeCommands,
  ...diffCommands,
  ...localCommands,
  ...hubCommands,
  CopyCommand,
];

/** The newer generation's installer asks this way. */
class VersionCommand extends Builtins.VersionCommand {
  static override paths = [["version"], ...Builtins.VersionCommand.paths];
}

export async function runCommandLine(typed: string[]): Promise<number> {
  const enableColors = process.stdout.isTTY && !process.env["NO_COLOR"];
  const cli = Cli.from([...COMMANDS, VersionCommand], {
    binaryName: "intentic-host",
    binaryLabel: "intentic-host",
    binaryVersion: VERSION,
    enableColors: Boolean(enableColors),
  });
  const usage = cli.usage.bind(cli);
  cli.usage = (...given) => withValueNames(usage(...given));
  const args = joinDashedValues(typed[0] === "help" ? [...typed.slice(1), "--help"] : typed);
  if (args.length === 0 || (args.length === 1 && ["--help", "-h"].includes(args[0] ?? ""))) {
    process.stdout.write(cli.usage() + EXAMPLES);
    return 0;
  }
  let command;
  try {
    command = cli.process(args, Cli.defaultContext);
  } catch (error) {
    throw new Error(explainUsageError(error, args, COMMANDS), { cause: error });
  }
  // Left to clipanion, a failing command would print a stack trace, and on stdout.
  let failure: { error: unknown } | undefined;
  command.catch = async (error: unknown) => void (failure = { error });
  const code = await cli.run(command, Cli.defaultContext);
  if (failure) throw failure.error;
  return code;
}
