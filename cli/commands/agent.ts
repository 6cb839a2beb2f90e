import { Command, type CommandClass, Option } from "clipanion";
import { Failure } from "../../ports/failure.js";
import { say } from "../print/output.js";
import { setupProgress } from "../print/setup-progress.js";
import { loadOwner } from "./load.js";

const category = "Connect";

class SetupCommand extends Command {
  // The second is how the newer generation's installer says it.
  static override paths = [["setup"], ["device", "setup"]];
  static override usage = Command.Usage({
    category,
    description: "Link this computer to a sandbox, and start the agent",
    details: "Adds a link, or replaces the one for the same URL. It succeeds only once the link is online.",
    examples: [["Paste the command that the sandbox shows", "$0 setup --url https://sandbox.example.com --pair TOKEN"]],
  });

  url = Option.String("--url", { description: "The sandbox's URL" });
  pair = Option.String("--pair", { description: "The single-use pairing token" });
  allowHttp = Option.Boolean("--allow-http", false, {
    description: "Accept an unencrypted URL that is not on this computer",
  });
  autostart = Option.Boolean("--autostart", true, { description: "Do not register the agent to start at login" });
  launchAgent = Option.Boolean("--launch-agent", false, {
    description: "On macOS, register a launch agent (never tried on a real Mac)",
  });

  async execute(): Promise<void> {
    const { url, pair, allowHttp, autostart, launchAgent } = this;
    if (url === undefined || pair === undefined)
      throw new Failure("setup needs --url and --pair. Copy the whole command from the sandbox.");
    if (launchAgent && !autostart) throw new Failure("Give --launch-agent or --no-autostart, not both.");
    const { setup } = await import("../../domain/owner/setup.js");
    const options = { url, pair, allowHttp, autostart, launchAgent };
    await setup(await loadOwner(), options, () => setupProgress(process.env, process.stdout));
  }
}

class RunCommand extends Command {
  static override paths = [["run"]];
  static override usage = Command.Usage({
    category,
    description: "Start or stop the agent",
    examples: [
      ["Start it in the background", "$0 run"],
      ["Run it under a supervisor", "$0 run --foreground"],
      ["Stop it, with its commands", "$0 run --stop"],
    ],
  });

  foreground = Option.Boolean("--foreground", false, { description: "Stay in this process" });
  stop = Option.Boolean("--stop", false, { description: "Stop the running agent" });
  restoreLinks = Option.Boolean("--restore-links", false, { description: "Bring back what the stock agent dropped" });
  stateDir = Option.String("--state-dir", { description: "The state folder, in place of INTENTIC_HOST_HOME" });

  async execute(): Promise<number | void> {
    if (this.foreground && this.stop) throw new Failure("Give --foreground or --stop, not both.");
    if (this.stateDir !== undefined) process.env["INTENTIC_HOST_HOME"] = this.stateDir;
    if (this.restoreLinks)
      say(...(await (await import("../../domain/owner/other-agents.js")).restoreLinks(await loadOwner())));
    if (this.foreground) return (await import("../foreground.js")).runInForeground();
    const owner = await loadOwner();
    if (this.stop) return say((await owner.daemon.stop()) ? "The agent has stopped." : "The agent was not running.");
    const { startInBackground } = await import("../../domain/owner/setup.js");
    say(...(await startInBackground(owner)));
  }
}

class UninstallCommand extends Command {
  static override paths = [["uninstall"]];
  static override usage = Command.Usage({
    category,
    description: "Remove one link, or all of them",
    details:
      "Removing the last link also stops the agent and removes its autostart entry. The audit log and the trash stay.",
    examples: [
      ["Remove one link", "$0 uninstall --sandbox https://sandbox.example.com"],
      ["Remove all, and stop the agent", "$0 uninstall"],
    ],
  });

  sandbox = Option.String("--sandbox", { description: "The URL of the one link to remove" });

  async execute(): Promise<void> {
    const { uninstall } = await import("../../domain/owner/uninstall.js");
    await uninstall(await loadOwner(), this.sandbox, say);
  }
}

export const agentCommands: CommandClass[] = [SetupCommand, RunCommand, UninstallCommand];
