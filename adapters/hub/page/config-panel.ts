import type { ComputerView } from "../api/owner-api.js";
import * as api from "./api.js";
import * as dom from "./dom.js";

export interface ConfigPanel {
  update(computer: ComputerView, bridgeToken: string | null): void;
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

  function update(computer: ComputerView, bridgeToken: string | null): void {
    const client = clients[choice.value] as Client;
    dom.setText(part("destination"), client.destination);
    // In TOML a dot would start a nested table.
    dom.setText(
      part("config"),
      client.config(computer.id.replaceAll(".", "-"), computer.mcpUrl, `Bearer ${bridgeToken ?? "YOUR_BRIDGE_TOKEN"}`),
    );
    dom.setText(
      part("token-note"),
      bridgeToken
        ? "This token reaches every computer here. It is shown until the hub restarts."
        : "The hub keeps only a hash of the token. Put in the one you saved, or make a new one.",
    );
    choice.onchange = () => update(computer, bridgeToken);
  }

  part("new-token").onclick = () =>
    dom.attempt(part("config-note"), async () => {
      const consequence = "The old token stops working at once, for every client and every computer.";
      if (await dom.confirm({ question: "Replace the bridge token?", consequence, yes: "Replace" }))
        await queueChange(() => api.ask({ action: "newBridgeToken" }));
    });
  choice.append(...Object.keys(clients).map((name) => new Option(name)));
  dom.copyOnClick(part("copy-config"), part("config"));
  return { update };
}
