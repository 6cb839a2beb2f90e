import { oc } from "@orpc/contract";
import * as z from "zod/mini";

/** A row of `list_sandboxes`. Only `reportFleet` gives `fallback` and `busy`. */
export const sandboxRows = z.array(
  z.object({
    slug: z.string(),
    running: z.boolean(),
    image: z.string(),
    tunnelRunning: z.optional(z.boolean()),
    interrupted: z.optional(z.string()),
    fallback: z.optional(z.string()),
    busy: z.optional(z.string()),
  }),
);

const reportedFlow = z.object({
  id: z.string(),
  op: z.string(),
  slug: z.string(),
  byTool: z.boolean(),
  startedMsAgo: z.number(),
  end: z.optional(z.object({ state: z.enum(["ok", "failed", "unknown"]), message: z.string(), msAgo: z.number() })),
  count: z.int(),
  lines: z.array(z.string()),
});

export type ReportedFlow = z.infer<typeof reportedFlow>;

export const fleetReport = z.object({
  sandboxes: z.optional(sandboxRows),
  flows: z.optional(z.array(reportedFlow)),
  problem: z.optional(z.string()),
});

/** Optional, and called only by the hub. An agent without it answers 404. */
export const fleetContract = {
  reportFleet: oc
    .input(z.object({ known: z.record(z.string(), z.union([z.int(), z.literal("all")])) }))
    .output(fleetReport),
};
