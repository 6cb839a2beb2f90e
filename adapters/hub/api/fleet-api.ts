// What the page asks about a computer's sandboxes. Each request is answered at once, with a FleetView.
import * as z from "zod/mini";
import type { sandboxRows } from "../../protocol/fleet.js";

export const KEPT_FLOW_LINES = 2000;

const name = z.string().check(z.maxLength(256));
const flow = z.object({ op: name, slug: name, hash: z.optional(name) });

/** The body of `/owner/flow`. */
export const flowRequest = z.object({ id: z.string(), flow });

export const fleetRequest = z.object({
  action: z.literal("fleet"),
  id: z.string(),
  /** How many lines the page has of each flow, by the flow's id. */
  known: z.optional(z.record(z.string(), z.int())),
  refresh: z.optional(z.boolean()),
  start: z.optional(flow),
  /** The id of a flow that is not running. */
  dismiss: z.optional(z.string()),
});

export type FleetRequest = z.infer<typeof fleetRequest>;
export type Flow = z.infer<typeof flow>;
export type Sandbox = z.infer<typeof sandboxRows>[number];

export interface FlowView {
  id: string;
  op: string;
  slug: string;
  /** Whether an MCP client started it. */
  byTool: boolean;
  startedMsAgo: number;
  state: "running" | "ok" | "failed" | "unknown";
  message: string;
  /** How many lines there have been, and how many of the last the hub still has. */
  count: number;
  kept: number;
  /** Those of them that the page lacks. */
  lines: string[];
}

export interface FleetView {
  /** `null` until there has been a listing. */
  listing: { sandboxes: Sandbox[]; msAgo: number } | null;
  /** Whether the list keeps itself current. */
  follows: boolean;
  /** Whether a listing is under way that is more than routine: the first, a Refresh, or one after a change. */
  looking: boolean;
  problem: string | null;
  flows: FlowView[];
}
