import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import {
  ErrorCode,
  type InitializeResult,
  type JSONRPCMessage,
  type RequestId,
} from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod/mini";
import { withoutBulk } from "../../protocol/bulk.js";
import type { Computers } from "./computers.js";
import type { Connection } from "./connection.js";
import { messageOf } from "./errors.js";
import { readJson, requireMethod, sendJson } from "./http.js";
import { reply, unsupportedVersion } from "./mcp-http.js";
import { LIMITS, type Deadlines } from "./limits.js";
import type { Links } from "./links.js";
import type { Computer, ToolList } from "./state.js";

const SESSION_HEADER = "mcp-session-id";
const OFFLINE_PROTOCOL_VERSION = "2025-06-18";

const requestId = z.union([z.string(), z.number()]);
// Only what routing needs. The computer judges, and audits, the rest.
const envelope = z.looseObject({ id: z.optional(requestId), method: z.optional(z.string()) });
const cancellation = z.object({ params: z.object({ requestId }) });

export interface Admission {
  client: string;
  computer: Computer;
}

interface RunningCall {
  client: string;
  key: string;
  stop: AbortController;
}

/** `/mcp/hosts/<id>`: passes one JSON-RPC message to a computer and returns its answer. */
export class Bridge {
  readonly #computers: Computers;
  readonly #links: Links;
  readonly #deadlines: Deadlines;
  readonly #running = new Set<RunningCall>();

  constructor(computers: Computers, links: Links, deadlines: Deadlines) {
    this.#computers = computers;
    this.#links = links;
    this.#deadlines = deadlines;
  }

  stopCallsOf(client: string): void {
    for (const call of this.#running) if (call.client === client) call.stop.abort(new Error("its token was revoked"));
  }

  /** `admit` throws if the request's token does not open the computer. */
  async serve(admit: () => Admission, request: IncomingMessage, response: ServerResponse): Promise<void> {
    admit();
    requireMethod(request, response, "POST", "DELETE");
    const body = await readJson(request, LIMITS.bridgeBodyBytes);
    // The token may have been revoked while the body arrived.
    const { client, computer } = admit();
    const message = envelope.safeParse(body).data;
    const unsupported = unsupportedVersion(request, message?.method);
    if (unsupported) return sendJson(response, 400, failure(message?.id, ErrorCode.InvalidRequest, unsupported));
    if (request.method === "DELETE") return void response.writeHead(204).end();
    if (body === undefined)
      return sendJson(response, 400, failure(undefined, ErrorCode.ParseError, "The body is not JSON."));
    if (!message || (message.method === undefined && !("result" in message || "error" in message))) {
      return sendJson(
        response,
        400,
        failure(message?.id, ErrorCode.InvalidRequest, "The body must be one JSON-RPC message, not a batch."),
      );
    }

    // Every client numbers its requests from 1. The session id keeps no state: it only tells their cancellations apart.
    const keyOf = (id: RequestId | undefined): string =>
      JSON.stringify([client, computer.id, request.headers[SESSION_HEADER], id]);
    const { id, method } = message;
    if (id === undefined || method === undefined) {
      if (method === "notifications/cancelled")
        this.#cancel(keyOf(cancellation.safeParse(message).data?.params.requestId));
      else if (method !== undefined) this.#notify(computer.id, message);
      return void response.writeHead(202).end();
    }
    if (method === "initialize") response.setHeader(SESSION_HEADER, randomUUID());
    if (this.#running.size >= LIMITS.bridgeCalls) {
      return sendJson(
        response,
        200,
        failure(
          id,
          ErrorCode.InternalError,
          `The hub is already carrying ${LIMITS.bridgeCalls} calls. Try again when some have finished.`,
        ),
      );
    }

    const call = { client, key: keyOf(id), stop: new AbortController() };
    this.#running.add(call);
    const deadline = setTimeout(
      () => call.stop.abort(new Error(`it took over ${this.#deadlines.callMs / 1000} s`)),
      this.#deadlines.callMs,
    );
    // An answer cannot be fetched later, so work that nobody waits for is stopped.
    response.once("close", () => call.stop.abort(new Error("the client hung up")));
    try {
      await reply(request, response, message, this.#deadlines, async () => {
        const connection = await this.#links.reach(computer.id);
        return connection
          ? await this.#forward(computer.id, connection, { ...message, id }, call.stop.signal)
          : offlineAnswer(computer, this.#computers.toolListOf(computer.id), id, method);
      });
    } finally {
      clearTimeout(deadline);
      this.#running.delete(call);
    }
  }

  async #forward(
    computerId: string,
    connection: Connection,
    message: { id: RequestId; method?: string },
    signal: AbortSignal,
  ): Promise<unknown> {
    try {
      signal.throwIfAborted();
      const answer = await connection.host.mcp(withoutBulk(message), { signal });
      if (typeof answer !== "object" || answer === null) throw new Error("it sent no answer");
      if (message.method === "tools/list") this.#links.rememberTools(computerId, answer);
      return answer;
    } catch (error) {
      if (signal.aborted)
        return failure(
          message.id,
          ErrorCode.RequestTimeout,
          `The call to "${computerId}" was stopped: ${messageOf(signal.reason)}.`,
        );
      if (connection.open)
        return failure(message.id, ErrorCode.InternalError, `"${computerId}" could not answer: ${messageOf(error)}`);
      return failure(
        message.id,
        ErrorCode.ConnectionClosed,
        `"${computerId}" went offline during the call, which may have run or still be running. ` +
          `Check before repeating it.`,
      );
    }
  }

  #notify(computerId: string, message: unknown): void {
    this.#links
      .online(computerId)
      ?.host.mcp(message, { signal: AbortSignal.timeout(this.#deadlines.answerMs) })
      .catch(() => {});
  }

  #cancel(key: string): void {
    const matches = [...this.#running].filter((call) => call.key === key);
    if (matches.length === 1) matches[0]?.stop.abort(new Error("the client cancelled it"));
  }
}

/** Lets a client start up, and see the tools, while the computer sleeps. */
function offlineAnswer(
  computer: Computer,
  toolList: ToolList | undefined,
  id: RequestId,
  method: string,
): JSONRPCMessage {
  if (method === "initialize") {
    const result: InitializeResult = {
      protocolVersion: OFFLINE_PROTOCOL_VERSION,
      capabilities: { tools: {} },
      serverInfo: { name: "intentic-host", version: computer.agentVersion ?? "unknown" },
    };
    return { jsonrpc: "2.0", id, result };
  }
  if (method === "ping") return { jsonrpc: "2.0", id, result: {} };
  if (method === "tools/list" && toolList) return { jsonrpc: "2.0", id, result: toolList };
  // Newer clients fall back to `initialize` on this code.
  if (method === "server/discover") return failure(id, ErrorCode.MethodNotFound, "Method not found");
  const since = computer.lastSeen
    ? `It was last seen at ${computer.lastSeen}; it may be asleep.`
    : "It has never connected.";
  return failure(id, ErrorCode.ConnectionClosed, `The computer "${computer.id}" is offline. ${since}`);
}

function failure(id: RequestId | undefined, code: ErrorCode, message: string): JSONRPCMessage {
  return { jsonrpc: "2.0", id, error: { code, message } };
}
