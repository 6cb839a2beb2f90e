import * as z from "zod/mini";
import { SWITCHES } from "../../ports/switches.js";

const texts = z.readonly(z.array(z.string()));

/** What really holds for one link. Reasons and names are plain text, so that a newer computer can add some. */
export const accessFrame = z.object({
  paused: z.boolean(),
  pausedUntil: z.optional(z.iso.datetime()),
  limits: z.object({
    deny: texts,
    folders: texts,
    hide: texts,
    confine: z.boolean(),
    network: z.optional(texts),
    ask: z.optional(texts),
    allowCommands: z.optional(texts),
    checkpoints: z.optional(z.literal(false)),
    damaged: z.optional(z.string()),
  }),
  switches: z.object(
    Object.fromEntries(SWITCHES.map((key) => [key, z.enum(["on", "off"])])) as Record<
      (typeof SWITCHES)[number],
      z.ZodMiniEnum<{ on: "on"; off: "off" }>
    >,
  ),
  folders: texts,
  folderProblems: z.readonly(z.array(z.object({ line: z.string(), reason: z.string(), path: z.optional(z.string()) }))),
  held: z.optional(z.object({ switches: texts, folders: texts, denied: z.boolean() })),
  approvals: z.readonly(z.array(z.object({ id: z.string(), tool: z.string(), summary: z.string() }))),
});

export type Access = z.infer<typeof accessFrame>;
