import { join } from "node:path";
import * as z from "zod/mini";

export const FLOW_FILES = {
  /** Whatever runs the flow touches this file each second (its pulse), to show that it is still alive. */
  ticket: "flow.json",
  output: "output.log",
  ending: "ending.json",
  openerPid: "opener.pid",
  keeperPid: "keeper.pid",
  icPid: "ic.pid",
  keeper: "keeper.cjs",
  claimed: "audited",
} as const;

export const FLOW_FORMAT = 1;
export const PULSE_MS = 1000;
export const MAX_OUTPUT_BYTES = 128 * 1024 * 1024;

export const flowsFolder = (stateDir: string): string => join(stateDir, "flows");

export const ticketSchema = z.object({
  version: z.literal(FLOW_FORMAT),
  op: z.enum(["start", "stop", "restart", "prepare", "update", "rebuild", "rollback", "remove"]),
  slug: z.string(),
  hash: z.optional(z.string()),
  startedAt: z.number(),
  caller: z.object({
    tool: z.string(),
    sandbox: z.string(),
    door: z.enum(["mcp", "flow", "stdio", "cli", "link"]),
    call: z.string(),
    args: z.record(z.string(), z.unknown()),
  }),
});

export const endSchema = z.object({
  at: z.number(),
  ending: z.union([
    z.object({ kind: z.enum(["done", "deadline", "lost"]) }),
    z.object({ kind: z.literal("exit"), code: z.number() }),
    z.object({ kind: z.enum(["failed", "ended"]), reason: z.string() }),
  ]),
});
