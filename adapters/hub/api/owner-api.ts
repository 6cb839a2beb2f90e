// What the owner can ask of a hub, and its answers. The server, its page and the command line all use these.
import * as z from "zod/mini";
import type { Access } from "../../protocol/access.js";
import { SWITCHES, type Switch } from "../../protocol/contract.js";
import { fleetRequest, type FleetView, type Sandbox } from "./fleet-api.js";
import type { ClientView } from "./clients.js";

export const switchValue = z.enum(["on", "off"]);
export const factsSchema = z.object({
  os: z.string(),
  arch: z.string(),
  shell: z.string(),
  home: z.string(),
  roots: z.array(z.string()),
});

export type Facts = z.infer<typeof factsSchema>;
type Switches = Record<Switch, z.infer<typeof switchValue>>;

export interface GrantChange {
  switches?: Partial<Switches>;
  roots?: string;
}

export interface ComputerView {
  id: string;
  state: "online" | "offline" | "unpaired";
  lastSeen: string | null;
  agentVersion: string | null;
  facts: Facts | null;
  switches: Switches;
  folders: string[];
  mcpUrl: string;
  /** What was changed, and the computer has not confirmed. */
  pending: (Switch | "folders")[];
  /** Names the one setup command that works, by its end. */
  setupExpiresAt: string | null;
  folderProblems: Access["folderProblems"];
  /** From here to `approvals` is the computer's own word: the last known while offline, `null` if it does not say. */
  paused: boolean | null;
  pausedUntil: string | null;
  limits: Access["limits"] | null;
  /** After the owner's limits, and without what awaits their approval. A pause does not show here. */
  effectiveSwitches: Switches | null;
  held: NonNullable<Access["held"]> | null;
  approvals: Access["approvals"] | null;
}

const id = z.string();

export const ownerRequest = z.discriminatedUnion("action", [
  z.object({ action: z.literal("list") }),
  z.object({ action: z.literal("pair"), id }),
  z.object({
    action: z.literal("grant"),
    id,
    switches: z.optional(z.partialRecord(z.enum(SWITCHES), switchValue)),
    roots: z.optional(z.string()),
    /** Answer without waiting long for the computer. */
    promptly: z.optional(z.boolean()),
  }),
  z.object({ action: z.literal("revoke"), id }),
  z.object({ action: z.literal("sandboxes"), id }),
  fleetRequest,
  z.object({ action: z.literal("newBridgeToken") }),
  z.object({ action: z.literal("newOwnerToken") }),
  z.object({ action: z.literal("newSignInLink") }),
  z.object({ action: z.literal("listClients") }),
  z.object({ action: z.literal("addClient"), name: z.string(), computers: z.array(id) }),
  z.object({ action: z.literal("revokeClient"), name: z.string() }),
]);

export type OwnerRequest = z.infer<typeof ownerRequest>;

export interface OwnerAnswers {
  list: { computers: ComputerView[]; clients: ClientView[]; bridgeToken: string | null };
  pair: { computer: ComputerView; command: string; minutes: number };
  grant: { computer: ComputerView; pushed: boolean };
  revoke: { id: string };
  sandboxes: { sandboxes: Sandbox[] };
  fleet: FleetView;
  newBridgeToken: { token: string };
  newOwnerToken: { pageUrl: string };
  newSignInLink: { pageUrl: string; minutes: number };
  listClients: { clients: ClientView[] };
  addClient: { client: ClientView; token: string };
  revokeClient: { client: ClientView };
}
