import type { IncomingMessage, ServerResponse } from "node:http";
import { withBulk, withoutBulk } from "../../protocol/bulk.js";
import { HubError } from "./errors.js";

export function bearerToken(request: IncomingMessage): string {
  return /^bearer\s+(\S+)\s*$/i.exec(request.headers.authorization ?? "")?.[1] ?? "";
}

export function requireMethod(request: IncomingMessage, response: ServerResponse, ...methods: string[]): void {
  if (methods.includes(request.method ?? "")) return;
  response.setHeader("allow", methods.join(", "));
  throw new HubError(405, `This address takes ${methods.join(" or ")}, not ${request.method}.`);
}

/** Resolves with `undefined` when the body is not JSON. */
export async function readJson(request: IncomingMessage, maxBytes: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  // The excess is read and dropped: a client that is cut off mid-upload never sees the reason.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= maxBytes) chunks.push(chunk);
  }
  if (size > maxBytes) throw new HubError(413, `The request is ${size} bytes; the limit is ${maxBytes}.`);
  try {
    return JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)));
  } catch {
    return undefined;
  }
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  const text = withBulk(JSON.stringify(withoutBulk(body)));
  if (!response.headersSent) response.writeHead(status, { "content-type": "application/json" });
  response.end(text);
}

/**
 * Sends blank lines until the response ends.
 * JSON ignores them, and proxies and clients that drop a quiet response do not.
 */
export function keepAlive(response: ServerResponse, everyMs: number): void {
  const timer = setInterval(() => {
    if (response.writableEnded || response.destroyed) return clearInterval(timer);
    if (!response.headersSent) response.writeHead(200, { "content-type": "application/json" });
    response.write("\n");
  }, everyMs).unref();
  response.once("close", () => clearInterval(timer));
}
