import { setTimeout as sleep } from "node:timers/promises";
import { SWITCHES } from "../../protocol/contract.js";
import { type OwnerAnswers, ownerRequest } from "../api/owner-api.js";
import { setupCommand, signInUrl } from "./addresses.js";
import type { Clients } from "./clients.js";
import type { Computers } from "./computers.js";
import type { Connection } from "./connection.js";
import type { Credentials } from "./credentials.js";
import { HubError } from "./errors.js";
import { listSandboxes } from "./fleet-calls.js";
import type { Fleets } from "./fleet.js";
import type { Deadlines } from "./limits.js";
import type { Links } from "./links.js";
import { viewOf } from "./view.js";

const PROMPT_ANSWER_MS = 500;

export interface HubParts {
  url: string;
  computers: Computers;
  credentials: Credentials;
  clients: Clients;
  links: Links;
  fleets: Fleets;
  deadlines: Deadlines;
  log: (line: string) => void;
}

/** What the owner can do, from the page or from the CLI. The caller has checked who is asking. */
export async function answerOwner(hub: HubParts, input: unknown): Promise<OwnerAnswers[keyof OwnerAnswers]> {
  const request = ownerRequest.safeParse(input).data;
  if (!request)
    throw new HubError(
      400,
      "The hub did not understand the request. After an upgrade, restart the hub and reload the page.",
    );
  const { computers, credentials, links, log } = hub;
  switch (request.action) {
    case "list":
      await links.freshen();
      return {
        computers: computers.all.map((computer) => viewOf(hub, computer)),
        bridgeToken: hub.clients.bridgeToken ?? null,
        clients: hub.clients.all,
      };
    case "pair": {
      const command = setupCommand(hub.url, computers.pair(request.id));
      return { computer: viewOf(hub, computers.get(request.id)), command, minutes: hub.deadlines.pairingMs / 60_000 };
    }
    case "grant": {
      const pushing = links.grant(request.id, request);
      const pushed = await (request.promptly ? Promise.race([pushing, sleep(PROMPT_ANSWER_MS, false)]) : pushing);
      const computer = viewOf(hub, computers.get(request.id));
      const granted = SWITCHES.filter((key) => computer.switches[key] === "on").join(", ") || "no switch";
      log(`${computer.id} is granted: ${granted}; folders ${JSON.stringify(computer.folders)}`);
      return { computer, pushed };
    }
    case "revoke": {
      const computer = computers.get(request.id);
      await links.revoke(computer.id);
      log(`${computer.id} is revoked`);
      return { id: computer.id };
    }
    case "sandboxes":
      return { sandboxes: await listSandboxes(connectionTo(hub, request.id), hub.deadlines) };
    case "fleet":
      return hub.fleets.answer(request);
    case "newBridgeToken": {
      const token = hub.clients.replaceBridgeToken();
      log("the bridge token was replaced");
      return { token };
    }
    case "newOwnerToken": {
      const pageUrl = signInUrl(hub.url, credentials.reset());
      log("the owner's token was replaced");
      return { pageUrl };
    }
    case "newSignInLink":
      return { pageUrl: signInUrl(hub.url, credentials.newLink()), minutes: hub.deadlines.pairingMs / 60_000 };
    case "listClients":
      return { clients: hub.clients.all };
    case "addClient": {
      const added = hub.clients.add(request.name, request.computers);
      log(`the client "${added.client.name}" has a token for ${added.client.computers.join(", ")}`);
      return added;
    }
    case "revokeClient": {
      const client = hub.clients.revoke(request.name);
      log(`the client "${client.name}" is revoked`);
      return { client };
    }
  }
}

export function connectionTo({ computers, links }: HubParts, name: string): Connection {
  const computer = computers.get(name);
  const connection = links.online(computer.id);
  if (!connection) throw new HubError(409, `"${computer.id}" is offline.`);
  return connection;
}
