import type * as z from "zod/mini";
import { flowFrame } from "../../protocol/contract.js";
import type { Flow } from "../api/fleet-api.js";
import type { Connection } from "./connection.js";
import { messageOf } from "./errors.js";
import { LIMITS } from "./limits.js";

/** `unknown` says why no outcome came. */
type LastFrame = Exclude<z.infer<typeof flowFrame>, { kind: "line" }> | { kind: "unknown"; message: string };

export const cut = (text: string): string =>
  text.length > LIMITS.flowLineChars ? `${text.slice(0, LIMITS.flowLineChars)} [cut]` : text;

export const lostSight = (why: string): string => `Its outcome is not known, and it may still be running. ${why}`;

/** Runs a flow to its end, whether or not anyone watches: half an update is worse than a whole one. */
export async function runFlow(
  connection: Connection,
  flow: Flow,
  deadlineMs: number,
  onLine: (text: string) => void,
): Promise<LastFrame> {
  try {
    const signal = AbortSignal.timeout(deadlineMs);
    for await (const received of await connection.host.runSandboxFlow(flow, { signal })) {
      const frame = flowFrame.safeParse(received).data;
      if (frame?.kind === "line") onLine(frame.text);
      else if (frame) return frame;
    }
    return { kind: "unknown", message: "The computer ended the flow without a result." };
  } catch (error) {
    const why = connection.open ? `The hub stopped watching: ${messageOf(error)}` : "The connection was lost.";
    return { kind: "unknown", message: lostSight(why) };
  }
}
