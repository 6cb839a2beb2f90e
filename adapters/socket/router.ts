import { implement, ORPCError } from "@orpc/server";
import { RPCHandler } from "@orpc/server/websocket";
import { lazy } from "../../ports/lazy.js";
import { Cancellation } from "../mcp/cancellation.js";
import type { Peer } from "../mcp/endpoint.js";
import { withoutBulk } from "../protocol/bulk.js";
import { accessContract, deviceContract, hostContract } from "../protocol/contract.js";
import { fleetContract } from "../protocol/fleet.js";
import { waitForTurn } from "./pacing.js";

export interface SocketPeer extends Peer {
  readonly isClosed: () => boolean;
  /** Runs for each frame that is a well-formed call. */
  readonly onCall: () => void;
}

const mcpEndpoint = lazy(async () => (await import("../mcp/endpoint.js")).McpEndpoint.start());

/** oRPC's signal also fires when the socket closes. That is left out, because a call outlives a lost socket. */
function callerCancellation(signal: AbortSignal | undefined, isClosed: () => boolean): Cancellation {
  const cancellation = new Cancellation();
  const forward = (): void => {
    if (!isClosed()) cancellation.cancel();
  };
  if (signal?.aborted) forward();
  else signal?.addEventListener("abort", forward);
  return cancellation;
}

const contract = implement({ ...hostContract, ...accessContract, ...deviceContract, ...fleetContract }).$context<{
  peer: SocketPeer;
}>();

export const hostHandler: RPCHandler<{ peer: SocketPeer }> = new RPCHandler(
  {
    describe: contract.describe.handler(({ context }) => context.peer.session.describe()),
    setScopes: contract.setScopes.handler(({ context, input }) => {
      context.peer.session.setScopes(input);
      return { ok: true };
    }),
    ping: contract.ping.handler(() => ({ ok: true })),
    mcp: contract.mcp.handler(async ({ context: { peer }, input, signal }) => {
      const cancelled = callerCancellation(signal, peer.isClosed);
      const endpoint = await mcpEndpoint();
      await waitForTurn();
      return withoutBulk(await endpoint.handle(peer, input, cancelled));
    }),
    runSandboxFlow: contract.runSandboxFlow.handler(({ context, input, signal }) =>
      context.peer.session.runFlow(input, signal),
    ),
    watchAccess: contract.watchAccess.handler(({ context, signal }) => {
      const frames = signal && context.peer.session.watchAccess?.(signal);
      if (!frames) throw new ORPCError("NOT_FOUND");
      return frames;
    }),
    report: contract.report.handler(async ({ context }) => {
      const report = await context.peer.session.report?.();
      if (!report) throw new ORPCError("NOT_FOUND");
      if ("refused" in report) throw new ORPCError("FORBIDDEN", { message: report.refused });
      return { ...report, pairings: [], ports: [], agent: { running: true, pid: process.pid } };
    }),
    reportFleet: contract.reportFleet.handler(({ context, input }) => {
      if (!context.peer.session.reportFleet) throw new ORPCError("NOT_FOUND");
      return context.peer.session.reportFleet(input.known);
    }),
    runAgentFlow: contract.runAgentFlow.handler(async function* ({ context, input }) {
      const frame = context.peer.session.runAgentFlow?.(input);
      if (!frame) throw new ORPCError("NOT_FOUND");
      yield frame;
    }),
  },
  {
    interceptors: [
      (call) => {
        call.context.peer.onCall();
        return call.next();
      },
    ],
  },
);
