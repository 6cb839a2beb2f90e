import { Command, Option, type CommandClass } from "clipanion";
import { category, HubCommand } from "../hub/command.js";

class AddCommand extends HubCommand {
  static override paths = [["hub", "client", "add"]];
  static override usage = Command.Usage({
    category,
    description: "Print a new token that opens only the chosen computers",
    examples: [["A token for one computer", "$0 hub client add 'Cursor at work' --computer laptop"]],
  });

  name = Option.String({ name: "NAME" });
  computers = Option.Array("--computer", [], { description: "A computer that it opens (repeatable)" });

  async execute(): Promise<void> {
    const computers = this.computers.flatMap((typed) => typed.split(/[\s,]+/)).filter(Boolean);
    if (computers.length === 0) throw new Error("Say which computers the token opens, with --computer NAME.");
    const { client, token } = await this.ask({ action: "addClient", name: this.name, computers });
    this.print(token);
    this.remark(`This token for "${client.name}" opens ${client.computers.join(", ")}. It is not printed again.`);
  }
}

class ListCommand extends HubCommand {
  static override paths = [["hub", "client", "list"]];
  static override usage = Command.Usage({
    category,
    description: "Show the clients' tokens, what each opens, and its last use",
    examples: [["For a script", "$0 hub client list --json"]],
  });

  json = Option.Boolean("--json", false, { description: "Print one line of JSON" });

  async execute(): Promise<void> {
    const { clients } = await this.ask({ action: "listClients" });
    if (this.json) return this.print(JSON.stringify({ clients }));
    if (clients.length === 0) this.print("No clients. Add one with: intentic-host hub client add NAME --computer NAME");
    for (const { name, allComputers, computers, lastUsed } of clients) {
      const opens = allComputers ? "every computer" : computers.join(", ") || "nothing, as its computers were revoked";
      this.print(`${name}: opens ${opens}; ${lastUsed ? `last used ${lastUsed}` : "no use recorded"}`);
    }
  }
}

class RevokeCommand extends HubCommand {
  static override paths = [["hub", "client", "revoke"]];
  static override usage = Command.Usage({
    category,
    description: "End one client's token and its running calls",
    examples: [["End the token that opens every computer", "$0 hub client revoke bridge"]],
  });

  name = Option.String({ name: "NAME" });

  async execute(): Promise<void> {
    const { client } = await this.ask({ action: "revokeClient", name: this.name });
    this.print(`Revoked "${client.name}". Its running calls were stopped.`);
  }
}

export const hubClientCommands: CommandClass[] = [AddCommand, ListCommand, RevokeCommand];
