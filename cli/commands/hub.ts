import { Command, Option, type CommandClass } from "clipanion";
import { SWITCHES } from "../../ports/switches.js";
import { category, HubCommand } from "../hub/command.js";
import { DEFAULT_PORT, parseHost, parsePort, parseSwitches, stateFolder } from "../hub/flags.js";
import { computerLines, grantLines } from "../hub/text.js";
import { hubClientCommands } from "./hub-clients.js";

class ServeCommand extends HubCommand {
  static override paths = [["hub"]];
  static override usage = Command.Usage({
    category,
    description: "Run a hub, through which MCP clients can reach your computers",
    details:
      "Runs until it is stopped. `hub pair`, `hub list`, `hub grant`, `hub revoke` and `hub token` talk to it, " +
      "so run them as the same user and with the same `--state`.",
    examples: [
      ["On this machine only", "$0 hub"],
      ["Behind a TLS reverse proxy", "$0 hub --public-url https://hub.example.com"],
    ],
  });

  host = Option.String("--host", "127.0.0.1", { description: "The address to listen on (default: 127.0.0.1)" });
  port = Option.String("--port", String(DEFAULT_PORT), {
    description: `The port to listen on (default: ${DEFAULT_PORT}; 0 picks a free one)`,
  });
  publicUrl = Option.String("--public-url", {
    description: "The address at which computers, clients and browsers reach the hub",
  });

  async execute(): Promise<number> {
    const settings = {
      host: parseHost(this.host),
      port: parsePort(this.port),
      publicUrl: this.publicUrl,
      stateDir: stateFolder(this.state),
    };
    const { serveHub } = await import("../hub/serve.js");
    return serveHub(settings, this.context.stdout);
  }
}

class PairCommand extends HubCommand {
  static override paths = [["hub", "pair"]];
  static override usage = Command.Usage({
    category,
    description: "Print the setup command that connects a computer to the hub",
    details:
      "A new computer starts with every switch off. Pairing a known name again keeps its grant and its " +
      "clients, and replaces its token.",
    examples: [["Add a computer called laptop", "$0 hub pair laptop"]],
  });

  name = Option.String({ name: "NAME" });

  async execute(): Promise<void> {
    const { computer, command, minutes } = await this.ask({ action: "pair", id: this.name });
    this.remark(`Run this on "${computer.id}" within ${minutes} minutes. It works once.`);
    this.print(command);
    const on = SWITCHES.filter((key) => computer.switches[key] === "on");
    this.remark(
      on.length > 0
        ? `It keeps its grant: ${on.join(", ")}.`
        : `Every switch is off. To turn one on: intentic-host hub grant ${computer.id} --allow shell`,
      `MCP URL: ${computer.mcpUrl}`,
    );
  }
}

class ListCommand extends HubCommand {
  static override paths = [["hub", "list"]];
  static override usage = Command.Usage({
    category,
    description: "Show the hub's computers and their grants",
    examples: [
      ["For reading", "$0 hub list"],
      ["For a script", "$0 hub list --json"],
    ],
  });

  json = Option.Boolean("--json", false, { description: "Print one line of JSON" });

  async execute(): Promise<void> {
    const { computers } = await this.ask({ action: "list" });
    if (this.json) this.print(JSON.stringify({ computers }));
    else if (computers.length === 0) this.print("No computers yet. Add one with: intentic-host hub pair NAME");
    else this.print(...computers.flatMap((computer) => ["", ...computerLines(computer)]).slice(1));
  }
}

class GrantCommand extends HubCommand {
  static override paths = [["hub", "grant"]];
  static override usage = Command.Usage({
    category,
    description: "Change what a computer allows",
    details: `What is not named stays as it is. The switches are ${SWITCHES.join(", ")}.`,
    examples: [
      [
        "Allow commands and file changes in one folder",
        "$0 hub grant laptop --allow shell --allow write --folder '~/code'",
      ],
      ["Turn commands off again", "$0 hub grant laptop --deny shell"],
      ["Clear the list of folders", "$0 hub grant laptop --folder ''"],
    ],
  });

  name = Option.String({ name: "NAME" });
  allow = Option.Array("--allow", [], { description: "Turn a switch on (repeatable)" });
  deny = Option.Array("--deny", [], { description: "Turn a switch off (repeatable)" });
  folders = Option.Array("--folder", {
    description: "A folder on that computer; those given replace the list (repeatable)",
  });

  async execute(): Promise<void> {
    const switches = parseSwitches(this.allow, this.deny);
    if (Object.keys(switches).length === 0 && !this.folders)
      throw new Error("Say what to change, with --allow SWITCH, --deny SWITCH or --folder DIR.");
    const { computer, pushed } = await this.ask({
      action: "grant",
      id: this.name,
      switches,
      roots: this.folders?.join("\n"),
    });
    this.print(...grantLines(computer, pushed));
  }
}

class RevokeCommand extends HubCommand {
  static override paths = [["hub", "revoke"]];
  static override usage = Command.Usage({
    category,
    description: "Disconnect a computer and forget its token and grant",
    examples: [["Revoke the computer called laptop", "$0 hub revoke laptop"]],
  });

  name = Option.String({ name: "NAME" });

  async execute(): Promise<void> {
    const { id } = await this.ask({ action: "revoke", id: this.name });
    this.print(`Revoked "${id}". It must be paired again to come back, and then needs new client tokens.`);
  }
}

class TokenCommand extends HubCommand {
  static override paths = [["hub", "token"]];
  static override usage = Command.Usage({
    category,
    description: "Replace the owner's sign-in link or the bridge token, and print the new one",
    details: "Tokens are stored hashed, so a lost one can only be replaced. The old one stops working at once.",
    examples: [
      ["A sign-in link for the Computers page", "$0 hub token owner"],
      ["A link for one more browser, which signs none out", "$0 hub token link"],
      ["A token that opens every computer", "$0 hub token bridge"],
    ],
  });

  role = Option.String({ name: "owner|link|bridge" });

  async execute(): Promise<void> {
    const role = this.role.trim().toLowerCase();
    if (role === "owner") {
      this.print((await this.ask({ action: "newOwnerToken" })).pageUrl);
      this.remark("This link signs one browser in to the Computers page. Every other browser is signed out.");
    } else if (role === "link") {
      const { pageUrl, minutes } = await this.ask({ action: "newSignInLink" });
      this.print(pageUrl);
      this.remark(`This link signs one more browser in, within ${minutes} minutes.`);
    } else if (role === "bridge") {
      this.print((await this.ask({ action: "newBridgeToken" })).token);
      this.remark("This opens every computer. Any older bridge token no longer works.");
    } else {
      throw new Error(
        `Say which token to replace, "owner" or "bridge", not ${JSON.stringify(this.role)}. ` +
          `"link" signs one more browser in.`,
      );
    }
  }
}

export const hubCommands: CommandClass[] = [
  ServeCommand,
  PairCommand,
  ListCommand,
  GrantCommand,
  RevokeCommand,
  TokenCommand,
  ...hubClientCommands,
];
