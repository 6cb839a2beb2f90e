import { messageOf } from "../../ports/failure.js";
import type { FleetReport, KnownFlows, ReportedFlow } from "../../ports/fleet-report.js";
import type { StoredFlow } from "../../ports/flow-book.js";
import { PlainLines } from "./plain-lines.js";
import { createFlowRegistry } from "./registry.js";
import { type Listing, listSandboxes } from "./sandboxes.js";
import { Transcript } from "./transcript.js";
import { outcomeOf } from "./wording.js";

const RECENT_MS = 24 * 60 * 60_000;
const MAX_FLOWS = 10;
const MAX_LINES = 2000;
const MAX_CHARS = 200_000;

/** `live` holds the lines of a flow that is being followed. A finished one is read back from the book. */
async function reportFlow(
  { ports: { clock }, signal }: Listing,
  flow: StoredFlow,
  live: Transcript | undefined,
  knownLines: number,
): Promise<ReportedFlow> {
  const { ticket } = flow;
  let transcript = live ?? new Transcript();
  let end: ReportedFlow["end"];
  if (!(await flow.isRunning())) {
    const whole = (transcript = new Transcript());
    const lines = new PlainLines((line) => whole.add(line));
    const ended = await flow.follow((bytes) => lines.write(bytes), signal);
    if (!ended) throw signal.reason;
    lines.end();
    const { outcome, message } = outcomeOf(ticket, ended.ending, whole);
    const state = ended.ending.kind === "lost" ? "unknown" : outcome === "ok" ? "ok" : "failed";
    end = { state, message, msAgo: clock.now() - ended.at };
  }
  return {
    id: flow.id,
    op: ticket.op,
    slug: ticket.slug,
    byTool: ticket.caller.door !== "flow",
    startedMsAgo: clock.now() - ticket.startedAt,
    end,
    count: transcript.count,
    lines: transcript.tail(Math.min(MAX_LINES, transcript.count - knownLines), MAX_CHARS),
  };
}

/** The sandboxes, and this link's latest change to each. Of another link's change it tells only that it is running. */
export async function reportFleet(call: Listing, known: KnownFlows): Promise<FleetReport> {
  const listed = await listSandboxes(call).then(
    (sandboxes) => ({ sandboxes, problem: undefined }),
    (error: unknown) => ({ sandboxes: undefined, problem: messageOf(error) }),
  );
  const running = await call.perHost(createFlowRegistry).adopt();
  const recent = (await (await call.ports.flowBook()).since?.(call.ports.clock.now() - RECENT_MS)) ?? [];
  const own = [...running.map(({ flow }) => flow), ...recent].filter(
    ({ ticket }) => ticket.caller.sandbox === call.permit.link,
  );
  const latest = own.filter((flow) => own.find(({ ticket }) => ticket.slug === flow.ticket.slug) === flow);
  const flows: ReportedFlow[] = [];
  for (const flow of latest.slice(0, MAX_FLOWS)) {
    const had = known[flow.id] ?? 0;
    const live = running.find((run) => run.flow.id === flow.id)?.transcript;
    if (had !== "all") flows.push(await reportFlow(call, flow, live, had));
  }
  const sandboxes = listed.sandboxes?.map(({ container: _container, ...sandbox }) => ({
    ...sandbox,
    busy: running.find(({ flow }) => flow.ticket.slug === sandbox.slug)?.flow.ticket.op,
  }));
  return { sandboxes, flows, problem: listed.problem };
}
