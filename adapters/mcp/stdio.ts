import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { ErrorCode } from "@modelcontextprotocol/sdk/types.js";
import type { Session } from "../../ports/session.js";
import { LineSplitter } from "../text/line-splitter.js";
import { MAX_FRAME_BYTES } from "../protocol/contract.js";
import { McpEndpoint, type Peer } from "./endpoint.js";

/** Closing stdin is how a client says goodbye, but a script that pipes its requests in still wants the answers. */
const LAST_ANSWERS_MS = 1500;

/**
 * Serves MCP on a pair of streams, and resolves when the client has gone.
 * The SDK's own stdio transport is not used: it leaves a malformed request unanswered, and closes on a large one.
 */
export async function serveStdio(session: Session, input: Readable, output: Writable): Promise<void> {
  const endpoint = await McpEndpoint.start();
  const send = (message: unknown): void => {
    if (message !== undefined) output.write(`${JSON.stringify(message)}\n`);
  };
  const peer: Peer = { session, door: "stdio", notify: send };
  const running = new Set<Promise<unknown>>();

  const reject = (problem: string): void => {
    session.reportMalformed("stdio", problem);
    send({ jsonrpc: "2.0", id: null, error: { code: ErrorCode.ParseError, message: problem } });
  };
  const receive = (line: string | undefined): void => {
    if (line === "") return;
    if (line === undefined)
      return reject(
        `A message is over the limit of ${MAX_FRAME_BYTES / 1024 / 1024} MiB. Send a large file in pieces.`,
      );
    let message: unknown;
    try {
      message = JSON.parse(line);
    } catch {
      return reject("A line is not JSON. Send one JSON-RPC message a line.");
    }
    const answered: Promise<unknown> = endpoint
      .handle(peer, message)
      .then(send)
      .finally(() => running.delete(answered));
    running.add(answered);
  };

  const lines = new LineSplitter(MAX_FRAME_BYTES);
  input.on("data", (chunk: Buffer) => {
    for (const line of lines.push(chunk)) receive(line);
  });
  await new Promise((resolve) => {
    input.on("end", resolve).on("error", resolve);
    output.on("error", resolve);
  });
  for (const line of lines.end()) receive(line);
  await Promise.race([Promise.all(running), sleep(LAST_ANSWERS_MS)]);
}
