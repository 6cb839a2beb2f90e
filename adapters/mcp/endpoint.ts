import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  ErrorCode,
  isInitializeRequest,
  isJSONRPCNotification,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
} from "@modelcontextprotocol/sdk/types.js";
import type { Door } from "../../ports/audit.js";
import type { CallOptions, Session } from "../../ports/session.js";
import { reportProgress } from "../protocol/progress.js";
import { wakeJit } from "../system/jit.js";
import { VERSION } from "../system/program.js";
import { Cancellation } from "./cancellation.js";

/** By this many requests the agent is busy, and compiling hot code is worth its memory. */
const WAKE_JIT_AT_REQUEST = 100;

/** Clients put this before the model in every conversation, so it is short. It never depends on the grant. */
const INSTRUCTIONS = [
  "These tools act on a person's own computer, not on your sandbox.",
  "Call describe first: it gives the system, the shell, the allowed folders and what is switched on.",
  "Files: search_files, list_dir and read_file to look; edit_file for a part, write_file for a whole file; " +
    "move_file (many at once with moves), copy_file, make_dir and trash_file to arrange. They work with commands off.",
  "Commands: run_command for what ends by itself; start_job for servers and anything that asks for input.",
  "Web pages: the browser_ tools. Other programs: screenshot and computer.",
  "The owner sees every call in a log, and can pause you or stop your work. " +
    "A refusal says what they could allow: ask them, and don't work around it.",
  "They, or you with list_changes and undo_change, can undo file changes, also most that a command makes in its " +
    "project. Nothing else can be undone.",
].join("\n");

/** One client connection. Many conversations may share it, each numbering its requests from 1. */
export interface Peer {
  readonly session: Session;
  readonly door: Door;
  /** Sends a notification, on a connection that can carry one. */
  readonly notify?: (message: JSONRPCMessage) => void;
  readonly sent?: CallOptions["sent"];
}

interface PendingRequest {
  readonly peer: Peer;
  readonly request: JSONRPCRequest;
  readonly cancellation: Cancellation;
  answer(response: JSONRPCMessage | undefined): void;
}

/** The SDK's server for the whole process, behind a transport that gives each request an id of its own. */
export class McpEndpoint {
  readonly #pending = new Map<RequestId, PendingRequest>();
  readonly #transport: Transport = {
    start: async () => undefined,
    close: async () => undefined,
    send: async (message, options) => this.#deliverToPeer(message, options?.relatedRequestId),
  };
  #lastId = 0;

  static async start(): Promise<McpEndpoint> {
    const endpoint = new McpEndpoint();
    await endpoint.#createServer().connect(endpoint.#transport);
    return endpoint;
  }

  /** The response to one JSON-RPC message, or undefined where none is due. */
  async handle(peer: Peer, message: unknown, cancellation: Cancellation = new Cancellation()): Promise<unknown> {
    if (!isJSONRPCRequest(message)) return this.#handleNonRequest(peer, message);
    if (message.method === "initialize" && !isInitializeRequest(message)) {
      return {
        jsonrpc: "2.0",
        id: message.id,
        error: {
          code: ErrorCode.InvalidParams,
          message: "initialize needs protocolVersion, capabilities and clientInfo.",
        },
      };
    }
    const id = ++this.#lastId;
    if (id === WAKE_JIT_AT_REQUEST) wakeJit();
    try {
      return await new Promise((answer) => {
        this.#pending.set(id, { peer, request: message, cancellation, answer });
        this.#transport.onmessage?.({ ...message, id });
      });
    } finally {
      this.#pending.delete(id);
    }
  }

  #handleNonRequest(peer: Peer, message: unknown): unknown {
    if (isJSONRPCNotification(message)) {
      if (message.method === "notifications/cancelled") this.#cancel(peer, message.params?.["requestId"]);
      if (message.method === "tools/call")
        peer.session.reportMalformed(peer.door, "A tools/call without an id was not run.");
      return undefined;
    }
    const fields: Record<string, unknown> = typeof message === "object" ? { ...message } : {};
    if (!("method" in fields) && ("result" in fields || "error" in fields)) return undefined;
    const problem =
      'Invalid request: send one JSON-RPC object with "jsonrpc": "2.0", an id, a method, and an object as params.';
    peer.session.reportMalformed(peer.door, problem);
    const { id } = fields;
    return {
      jsonrpc: "2.0",
      id: typeof id === "string" || typeof id === "number" ? id : null,
      error: { code: ErrorCode.InvalidRequest, message: problem },
    };
  }

  /** With several conversations on one socket, an id that two calls share can't say which one is meant. */
  #cancel(peer: Peer, requestId: unknown): void {
    const matches = [...this.#pending.values()].filter(
      (pending) => pending.peer === peer && pending.request.id === requestId,
    );
    if (matches.length === 1) matches[0]?.cancellation.cancel();
  }

  #deliverToPeer(message: JSONRPCMessage, relatedId: RequestId | undefined): void {
    if ("method" in message) return this.#pending.get(relatedId ?? 0)?.peer.notify?.(message);
    const pending = this.#pending.get(message.id ?? 0);
    if (!pending) return;
    const { peer, request, cancellation } = pending;
    if ("error" in message && request.method === "tools/call")
      peer.session.reportMalformed(peer.door, message.error.message);
    // A stdio client has forgotten a request that it cancelled, but a hub's HTTP client still awaits a reply.
    pending.answer(peer.door === "stdio" && cancellation.aborted ? undefined : { ...message, id: request.id });
  }

  #createServer(): Server {
    const server = new Server(
      { name: "intentic-host", version: VERSION },
      { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
    );
    // The SDK rejects a registered method's bad params before any handler runs, so the call would never be audited.
    // The fallback handler gets them unchecked.
    server.fallbackRequestHandler = async ({ method, params }, extra) => {
      const { peer, cancellation } = this.#pending.get(extra.requestId) as PendingRequest;
      if (method === "tools/list") return { tools: await peer.session.listTools() };
      if (method !== "tools/call")
        throw Object.assign(new Error("Method not found"), { code: ErrorCode.MethodNotFound });
      const call = (watch?: CallOptions["watch"]) =>
        peer.session.callTool(params?.["name"], params?.["arguments"], {
          door: peer.door,
          signal: cancellation,
          watch,
          sent: peer.sent,
        });
      const progressToken = params?._meta?.progressToken;
      if (progressToken === undefined || !peer.notify) return call();
      return reportProgress(
        (progress, message) =>
          extra.sendNotification({ method: "notifications/progress", params: { progressToken, progress, message } }),
        call,
      );
    };
    return server;
  }
}
