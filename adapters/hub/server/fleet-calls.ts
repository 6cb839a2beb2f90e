import type { ServerResponse } from "node:http";
import * as z from "zod/mini";
import type { flowFrame } from "../../protocol/contract.js";
import { sandboxRows } from "../../protocol/fleet.js";
import type { Flow, Sandbox } from "../api/fleet-api.js";
import type { Connection } from "./connection.js";
import { HubError, messageOf } from "./errors.js";
import { cut, runFlow } from "./flow-frames.js";
import { keepAlive } from "./http.js";
import { LIMITS, type Deadlines } from "./limits.js";

type FlowFrame = z.infer<typeof flowFrame>;

const toolAnswer = z.object({
  result: z.object({ content: z.array(z.object({ text: z.optional(z.string()) })), isError: z.optional(z.boolean()) }),
});

/** A line in the computer's audit log, and perhaps a question to its owner, so it is never polled. */
export async function listSandboxes(connection: Connection, deadlines: Deadlines): Promise<Sandbox[]> {
  const call = {
    jsonrpc: "2.0",
    id: "hub-sandboxes",
    method: "tools/call",
    params: { name: "list_sandboxes", arguments: {} },
  };
  const answer = await connection.host
    .mcp(call, { signal: AbortSignal.timeout(deadlines.listingMs) })
    .catch((error: unknown) => {
      throw new HubError(502, `The computer did not list its sandboxes: ${messageOf(error)}`);
    });
  const result = toolAnswer.safeParse(answer).data?.result;
  const text = result?.content.map((part) => part.text ?? "").join("") ?? "";
  if (result?.isError) throw new HubError(502, text.slice(0, LIMITS.flowLineChars));
  try {
    return sandboxRows.parse(JSON.parse(text)).slice(0, LIMITS.sandboxRows);
  } catch {
    throw new HubError(502, "The computer's answer was not a list of sandboxes.");
  }
}

/** Relays a flow as one JSON frame a line, for programs that call `/owner/flow`. */
export async function streamFlow(
  connection: Connection,
  flow: Flow,
  response: ServerResponse,
  deadlines: Deadlines,
): Promise<void> {
  response.writeHead(200, { "content-type": "application/x-ndjson", "x-accel-buffering": "no" }).flushHeaders();
  keepAlive(response, deadlines.keepAliveMs);
  const send = (frame: FlowFrame): void => {
    if (!response.destroyed) response.write(`${JSON.stringify(frame)}\n`);
  };
  let skipped = 0;
  const { kind, message } = await runFlow(connection, flow, deadlines.flowMs, (text) => {
    if (response.writableLength > LIMITS.flowBacklogBytes) skipped += 1;
    else send({ kind: "line", text: cut(text) });
  });
  if (skipped > 0) send({ kind: "line", text: `[${skipped} lines came too fast to show]` });
  send({ kind: kind === "result" ? kind : "error", message: cut(message) });
  response.end();
}
