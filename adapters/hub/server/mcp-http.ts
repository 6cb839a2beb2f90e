// What MCP's Streamable HTTP transport asks of a server, beyond one JSON answer.
import type { IncomingMessage, ServerResponse } from "node:http";
import { LATEST_PROTOCOL_VERSION, SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod/mini";
import { reportProgress } from "../../protocol/progress.js";
import { keepAlive, sendJson } from "./http.js";
import type { Deadlines } from "./limits.js";

const NEGOTIATING = ["initialize", "server/discover"];

const withProgressToken = z.object({
  params: z.object({ _meta: z.object({ progressToken: z.union([z.string(), z.number()]) }) }),
});

/** Why the request's `MCP-Protocol-Version` is refused. A newer client may still ask which version we speak. */
export function unsupportedVersion(request: IncomingMessage, method = ""): string | undefined {
  const version = request.headers["mcp-protocol-version"]?.toString();
  if (version === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(version)) return undefined;
  const isNewer = z.iso.date().safeParse(version).success && version > LATEST_PROTOCOL_VERSION;
  if (isNewer && NEGOTIATING.includes(method)) return undefined;
  const supported = SUPPORTED_PROTOCOL_VERSIONS.join(", ");
  return `MCP-Protocol-Version ${JSON.stringify(version)} is not supported. Use one of ${supported}.`;
}

/** Sends the answer as JSON, or after progress events to a client that asked for them and can read them. */
export async function reply(
  request: IncomingMessage,
  response: ServerResponse,
  message: unknown,
  deadlines: Deadlines,
  answer: () => Promise<unknown>,
): Promise<void> {
  const progressToken = withProgressToken.safeParse(message).data?.params._meta.progressToken;
  if (progressToken === undefined || !request.headers.accept?.toLowerCase().includes("text/event-stream")) {
    keepAlive(response, deadlines.keepAliveMs);
    return sendJson(response, 200, await answer());
  }
  const event = (data: unknown): string => `event: message\ndata: ${JSON.stringify(data)}\n\n`;
  response.writeHead(200, { "content-type": "text/event-stream", "x-accel-buffering": "no" }).flushHeaders();
  const last = await reportProgress(async (progress, text) => {
    const params = { progressToken, progress, message: text };
    response.write(event({ jsonrpc: "2.0", method: "notifications/progress", params }));
  }, answer);
  response.end(event(last));
}
