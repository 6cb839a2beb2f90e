import { statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import * as z from "zod/mini";
import { messageOf } from "../../ports/failure.js";
import type { LimitsPort, OwnerLimits } from "../../ports/limits.js";
import { ANY_SWITCHES, SWITCHES } from "../../ports/switches.js";
import { readJson, validate, writeJson } from "./state-file.js";

const NO_LIMITS: OwnerLimits = { all: {}, links: {} };

// Strict, because a misspelt limit that was skipped would silently allow more.
const limitSet = z.strictObject({
  pause: z.optional(
    z.strictObject({
      until: z.optional(z.string().check(z.refine((time) => !Number.isNaN(Date.parse(time)), "must be an ISO time"))),
    }),
  ),
  deny: z.optional(z.array(z.enum(ANY_SWITCHES))),
  folders: z.optional(z.array(z.string().check(z.refine(isAbsolute, "must be a full path")))),
  hide: z.optional(
    z.array(z.string().check(z.refine((glob) => glob.trim() !== "" && glob.length <= 4096, "must be a glob"))),
  ),
  confine: z.optional(z.boolean()),
  network: z.optional(z.array(z.string())),
  ask: z.optional(z.array(z.enum([...SWITCHES, "grant"]))),
  allowCommands: z.optional(z.array(z.string())),
  checkpoints: z.optional(z.literal(false)),
});

const limitsFile = z.strictObject({ version: z.literal(1), all: limitSet, links: z.record(z.string(), limitSet) });

export const limitsPath = (stateDir: string): string => join(stateDir, "limits.json");

export function readLimits(stateDir: string): OwnerLimits {
  const file = limitsPath(stateDir);
  try {
    const value = readJson(file);
    if (value === undefined) return NO_LIMITS;
    const { all, links } = validate(file, limitsFile, value);
    return { all, links };
  } catch (error) {
    return { ...NO_LIMITS, damaged: messageOf(error) };
  }
}

export function writeLimits(stateDir: string, { all, links }: OwnerLimits): Promise<void> {
  const inUse = Object.entries(links).filter(([, set]) => Object.values(set).some((value) => value !== undefined));
  return writeJson(limitsPath(stateDir), { version: 1, all, links: Object.fromEntries(inUse) });
}

export function createLimitsFile(stateDir: string): LimitsPort {
  const file = limitsPath(stateDir);
  let known: { stamp: string; limits: OwnerLimits } | undefined;
  const stampNow = (): string => {
    try {
      const stats = statSync(file, { throwIfNoEntry: false });
      return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : "absent";
    } catch (error) {
      return messageOf(error);
    }
  };
  return {
    read() {
      const stamp = stampNow();
      // A passing fault, such as running out of descriptors, must not deny everything for good.
      if (stamp !== known?.stamp || known.limits.damaged !== undefined) {
        const limits = readLimits(stateDir);
        known = {
          stamp,
          limits: limits.damaged !== undefined && limits.damaged === known?.limits.damaged ? known.limits : limits,
        };
      }
      return known.limits;
    },
  };
}
