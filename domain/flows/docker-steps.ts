import type { DockerVerb } from "../../ports/docker.js";
import { messageOf } from "../../ports/failure.js";
import type { FlowEnding, OpenedFlow } from "../../ports/flow-book.js";
import type { ToolCall } from "../calls/tool.js";
import { type Sandbox, tunnelOf } from "./sandboxes.js";

const DOING: Readonly<Record<DockerVerb, string>> = { start: "Starting", stop: "Stopping", restart: "Restarting" };

/**
 * Starts, stops or restarts a sandbox.
 * Its tunnel stops first and starts last, so that it never leads to a sandbox that is down.
 */
export async function runDockerSteps(
  { ports, permit }: ToolCall<"sandboxes">,
  op: DockerVerb,
  sandbox: Sandbox,
  flow: OpenedFlow,
  signal: AbortSignal,
): Promise<FlowEnding> {
  const tunnel = sandbox.tunnelRunning === undefined ? undefined : tunnelOf(sandbox.slug);
  let progress = "Nothing was changed.";
  const step = async (verb: DockerVerb, container: string | undefined): Promise<void> => {
    if (container === undefined) return;
    signal.throwIfAborted();
    flow.print(`${DOING[verb]} ${container}`);
    progress =
      `Docker had been asked to ${verb} ${container} and may still do so; ` + "list_sandboxes shows how things stand.";
    await (await ports.docker()).act(permit, verb, container, signal);
  };
  try {
    if (op !== "start") await step("stop", tunnel);
    await step(op, sandbox.container).catch(async (error: unknown) => {
      // The sandbox may still be up, and without its tunnel the owner could not reach it.
      if (op !== "start" && sandbox.tunnelRunning)
        await step("start", tunnel).catch((also: unknown) => signal.aborted || flow.print(messageOf(also)));
      throw error;
    });
    if (op !== "stop") await step("start", tunnel);
    return { kind: "done" };
  } catch (error) {
    return signal.aborted
      ? { kind: "ended", reason: `${messageOf(signal.reason)} ${progress}` }
      : { kind: "failed", reason: messageOf(error) };
  }
}
