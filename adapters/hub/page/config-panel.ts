import type { ComputerView } from "../api/owner-api.js";
import type * as api from "./api.js";
import * as tokens from "./client-tokens.js";
import * as dom from "./dom.js";

export interface ConfigPanel {
  update(computer: ComputerView): void;
}

interface Client {
  destination: string;
  config(name: string, url: string, authorization: string): string;
}

/** The part of a card that gives each AI client's config for this computer. */
export function createConfigPanel(card: HTMLElement, queueChange: api.QueueChange): ConfigPanel {
  const part = (name: string): HTMLElement => dom.part(card, name);
  const choice = dom.part<HTMLSelectElement>(card, "client");
  const json = (value: unknown): string => JSON.stringify(value, null, 2);
  const clients: Record<string, Client> = {
    "Claude Code": {
      destination: "Run this in a terminal.",
      config: (name, url, authorization) =>
        `claude mcp add --transport http ${name} "${url}" --header "Authorization: ${authorization}"`,
    },
    Codex: {
      destination: "Add this to ~/.codex/config.toml.",
      config: (name, url, authorization) =>
        `[mcp_servers.${name}]\nurl = "${url}"\n` +
        `http_headers = { Authorization = "${authorization}" }\ntool_timeout_sec = 900`,
    },
    Cursor: {
      destination: "Add this to ~/.cursor/mcp.json.",
      config: (name, url, Authorization) => json({ mcpServers: { [name]: { url, headers: { Authorization } } } }),
    },
    "VS Code": {
      destination: "Run “MCP: Open User Configuration” and add this.",
      config: (name, url, Authorization) =>
        json({ servers: { [name]: { type: "http", url, headers: { Authorization } } } }),
    },
  };

  let shown: ComputerView;
  /** Each kind of client gets a token of its own. */
  const clientIds = new Map<string, string>();

  function update(computer: ComputerView): void {
    shown = computer;
    const fresh = tokens.fresh(clientIds.get(choice.value));
    const client = clients[choice.value] as Client;
    dom.setText(part("destination"), client.destination);
    // In TOML a dot would start a nested table.
    dom.setText(
      part("config"),
      client.config(computer.id.replaceAll(".", "-"), computer.mcpUrl, `Bearer ${fresh?.token ?? "YOUR_TOKEN"}`),
    );
    dom.setText(
      part("token-note"),
      fresh
        ? `The token “${fresh.client.name}” opens only ${computer.id}. Copy it now: it is shown once.`
        : "Or put in a token that you saved.",
    );
    part("copy-config").classList.toggle("primary", fresh !== undefined);
    dom.setHidden(part("make-token"), fresh !== undefined, part("copy-config"));
  }

  choice.onchange = () => update(shown);
  dom.onPress(part("make-token"), part("config-note"), async () => {
    const kind = choice.value;
    const name = tokens.unusedName(`${kind} for ${shown.id}`);
    await queueChange(async () => clientIds.set(kind, await tokens.make(name, [shown.id])));
  });
  choice.append(...Object.keys(clients).map((name) => new Option(name)));
  dom.copyOnClick(part("copy-config"), part("config"));
  return { update };
}
