import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { WHY_UNCOVERED } from "../../../ports/checkpoints.js";
import { type Change, CHANGE_KINDS } from "../../../ports/history.js";
import { validate } from "../../state/state-file.js";

const stored = z.object({
  version: z.literal(1),
  id: z.string(),
  at: z.string(),
  link: z.string(),
  kind: z.enum(CHANGE_KINDS),
  path: z.string(),
  to: z.optional(z.string()),
  from: z.optional(z.string()),
  moves: z.optional(
    z.array(
      z.object({
        path: z.string(),
        to: z.string(),
        after: z.optional(z.string()),
        madeFolders: z.optional(z.number()),
      }),
    ),
  ),
  entries: z.optional(z.number()),
  savedBytes: z.optional(z.number()),
  before: z.optional(z.string()),
  after: z.optional(z.string()),
  keptBytes: z.optional(z.number()),
  added: z.optional(z.string()),
  addedBytes: z.optional(z.number()),
  madeFolders: z.optional(z.number()),
  command: z.optional(
    z.object({
      text: z.string(),
      call: z.string(),
      entries: z.number(),
      savedBytes: z.number(),
      overlapped: z.optional(z.boolean()),
      unsure: z.optional(z.boolean()),
      head: z.optional(z.object({ from: z.string(), to: z.string() })),
      uncovered: z.optional(z.array(z.object({ path: z.string(), why: z.enum(WHY_UNCOVERED) }))),
      uncoveredCount: z.optional(z.number()),
    }),
  ),
  undo: z.optional(
    z.object({
      parts: z.array(z.object({ id: z.string(), entries: z.optional(z.array(z.number())) })),
      of: z.optional(z.string()),
      redo: z.optional(z.boolean()),
      unfinished: z.optional(z.boolean()),
    }),
  ),
  undoneAt: z.optional(z.string()),
  by: z.optional(z.string()),
  left: z.optional(z.array(z.number())),
  withheld: z.optional(z.boolean()),
  asideFor: z.optional(z.string()),
});

export function readRecord(file: string): Change {
  const json = readFileSync(file, "utf8").replace(/^\ufeff/, "");
  const { version: _version, ...change } = validate(file, stored, JSON.parse(json));
  return change;
}
