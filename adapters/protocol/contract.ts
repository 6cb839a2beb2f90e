import { eventIterator, oc } from "@orpc/contract";
import * as z from "zod/mini";
import { accessFrame } from "./access.js";

export { FOLDERS_LABEL, SWITCH_LABELS, SWITCHES, type Scopes, type Switch } from "../../ports/switches.js";

export const ENROLL_PATH = "/system/hosts/enroll";
export const CONNECT_PATH = "/system/hosts/connect";
export const PAIR_HEADER = "x-intentic-pair";
export const MAX_FRAME_BYTES = 32 * 1024 * 1024;

export const helloFrame = z.object({ type: z.literal("hello"), token: z.string(), version: z.string() });

const ok = z.object({ ok: z.literal(true) });

export const flowFrame = z.union([
  z.object({ kind: z.literal("line"), text: z.string() }),
  z.object({ kind: z.enum(["result", "error"]), message: z.string() }),
]);

export const hostContract = {
  describe: oc.output(
    z.object({
      os: z.string(),
      arch: z.string(),
      shell: z.string(),
      home: z.string(),
      roots: z.array(z.string()),
      hostname: z.optional(z.string()),
      machineId: z.optional(z.string()),
    }),
  ),
  // These inputs are checked later, by the host. Rejecting a new grant here would keep the older, wider one,
  // and rejecting a call here would keep it out of the audit log.
  setScopes: oc.input(z.unknown()).output(ok),
  mcp: oc.input(z.unknown()),
  runSandboxFlow: oc.input(z.unknown()).output(eventIterator(flowFrame)),
  ping: oc.output(ok),
};

/** Optional on both sides: no sandbox calls it, and an agent without it answers 404. */
export const accessContract = { watchAccess: oc.output(eventIterator(accessFrame)) };

/** What the newer generation of sandboxes calls as well. The hub does not. */
export const deviceContract = {
  report: oc.output(
    z.object({
      hostname: z.string(),
      machineId: z.optional(z.string()),
      os: z.string(),
      pairings: z.array(z.unknown()),
      ports: z.array(z.unknown()),
      agent: z.object({ running: z.boolean(), pid: z.number() }),
      capturedAt: z.number(),
    }),
  ),
  runAgentFlow: oc.input(z.unknown()).output(eventIterator(flowFrame)),
};
