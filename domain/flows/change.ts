import { messageOf, Refused } from "../../ports/failure.js";
import type { Change, OpenedFlow } from "../../ports/flow-book.js";
import { type Answer, inCase, type ToolCall } from "../calls/tool.js";
import { quote } from "../common/text.js";
import { runDockerSteps } from "./docker-steps.js";
import type { FlowRun } from "./flow-run.js";
import { createFlowRegistry } from "./registry.js";
import { listSandboxes, type Sandbox, tunnelOf } from "./sandboxes.js";
import { checkSlug, readSlug, unknownSlug } from "./slugs.js";
import { awaitRun } from "./waiting.js";
import { IC_DEADLINE_MS, nameOf } from "./wording.js";

function readHash(typed: string | undefined): string {
  const hash =
    typed
      ?.trim()
      .toLowerCase()
      .replace(/^sha256:\s*/, "") ?? "";
  if (/^[\da-f]{64}$/.test(hash)) return hash;
  throw new Refused(
    `${hash === "" ? "rebuild needs a hash" : `${quote(typed ?? "")} is not a valid hash`}: ` +
      "give the approved overlay's sha256, as 64 hex digits.",
  );
}

function readChange({ op, hash: typedHash }: Change, slug: string): Change {
  const hash = op === "rebuild" || typedHash?.trim() ? readHash(typedHash) : undefined;
  return op === "rebuild" ? { op, slug, hash } : { op, slug };
}

/** After an interrupted update, nothing runs that could lose the fallback or needs a container that is not there. */
function refuseIfInterrupted({ fallback, interrupted }: Sandbox, op: Change["op"]): void {
  if (interrupted === undefined || op === "update") return;
  const risksFallback = op === "remove" || op === "rebuild" || op === "rollback";
  if (!risksFallback && fallback === "beside") return;
  const byHand = risksFallback ? " To do without the fallback, the owner can run ic on this computer." : "";
  throw new Refused(`${interrupted} Do that first.${byHand}`);
}

function joinOrRefuse(call: ToolCall, run: FlowRun, { op, hash }: Change): Promise<Answer> {
  const { ticket } = run.flow;
  if (ticket.op === op && ticket.hash === hash) return awaitRun(call, run);
  const running = `the ${nameOf(ticket)}${ticket.op === op ? " with another hash" : ""}`;
  throw new Refused(
    `The sandbox is busy: ${running} has been running since ${new Date(ticket.startedAt).toISOString()}. ` +
      "Try again when it has finished; repeating that call waits for it.",
  );
}

async function startIc(call: ToolCall<"sandboxes" | "sandboxRemove">, flow: OpenedFlow): Promise<void> {
  const { op, slug, hash } = flow.ticket;
  try {
    const ic = await call.ports.ic();
    if (call.signal.aborted)
      return await flow.finish({ kind: "ended", reason: `${messageOf(call.signal.reason)} Nothing was changed.` });
    await ic.start(
      call.permit,
      flow,
      ["sandbox", op, slug, ...(hash ? [hash] : []), ...(op === "remove" ? ["-y"] : [])],
      IC_DEADLINE_MS,
    );
  } catch (error) {
    await flow.finish({ kind: "failed", reason: messageOf(error) });
  }
}

async function begin(
  call: ToolCall<"sandboxes" | "sandboxRemove">,
  sandbox: Sandbox,
  flow: OpenedFlow,
  run: FlowRun,
): Promise<Answer> {
  const { op } = flow.ticket;
  if (op !== "start" && op !== "stop" && op !== "restart") {
    await startIc(call, flow);
    if (!(await flow.isRunning())) await run.settled;
    return awaitRun(call, run);
  }
  // A hold outlives a cancel, which would leave a restart with its tunnel down. It does not outlive the grant.
  const hold = call.hold();
  void runDockerSteps(inCase(call, "sandboxes"), op, sandbox, flow, hold.signal)
    .then((ending) => flow.finish(ending))
    .then(() => run.settled)
    .finally(() => hold.release());
  return awaitRun(call, run, hold.signal);
}

/** Removing has a switch of its own, so an `Op` that may or may not be a removal fits no permit. */
type SwitchFor<Op> = "remove" extends Op ? ([Op] extends ["remove"] ? "sandboxRemove" : never) : "sandboxes";

/** Starts a change, or joins the same one if it is running. */
export async function changeSandbox<Op extends Change["op"]>(
  call: ToolCall<SwitchFor<Op>>,
  tool: string,
  typed: Change & { readonly op: Op },
): Promise<Answer> {
  const asked = await readSlug(call, typed.slug, typed.op);
  const change = readChange(typed, asked.slug);
  const registry = call.perHost(createFlowRegistry);
  // Running flows are looked at first, since halfway through a swap the container is gone and Docker may be slow.
  const running = (await registry.adopt()).map((run) => ({ run, slug: run.flow.ticket.slug }));
  const same = running.find(({ slug }) => slug === change.slug);
  if (same) return joinOrRefuse(call, same.run, change);

  const sandboxes = await listSandboxes(call);
  const target = asked.among([
    ...running,
    ...sandboxes.filter(({ slug }) => !running.some((busy) => busy.slug === slug)),
  ]);
  if (!target) throw unknownSlug(sandboxes, change.slug);
  if ("run" in target) return joinOrRefuse(call, target.run, change);
  // While a change has the container away, its tunnel looks like a sandbox of its own.
  const owner = running.find(({ slug }) => tunnelOf(slug) === target.container);
  if (owner)
    throw new Refused(
      `${quote(target.slug)} is the tunnel of a sandbox that is busy: ` +
        `the ${nameOf(owner.run.flow.ticket)} is running. Try again when it has finished.`,
    );
  // What was typed may have been the container's name, so the slug itself is checked too.
  const slug = checkSlug(target.slug);
  refuseIfInterrupted(target, change.op);

  const caller = { tool, sandbox: call.permit.link, door: call.door, call: call.id, args: call.auditedArgs };
  const { run, opened } = await registry.open(call.permit, {
    ...change,
    slug,
    caller,
    startedAt: call.ports.clock.now(),
  });
  return opened ? begin(call, target, opened, run) : joinOrRefuse(call, run, change);
}
