import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { codeOf, messageOf } from "./errors.js";
import { LIMITS } from "./limits.js";
import type { OwnerAnswers, OwnerRequest } from "../api/owner-api.js";

// The CLI reaches a running hub through a socket that only this user can open, so no token has to lie on disk.
// Holding that socket is also what keeps a second hub out of the state folder.

const DEADLINE_MS = 60_000;
const MAX_SOCKET_PATH_BYTES = 103;

function socketPath(stateDir: string): string {
  if (process.platform === "win32") {
    const folder = existsSync(stateDir) ? realpathSync.native(stateDir) : stateDir;
    return `\\\\.\\pipe\\intentic-hub-${createHash("sha256").update(folder.toLowerCase()).digest("hex").slice(0, 32)}`;
  }
  const path = join(stateDir, "hub.sock");
  if (Buffer.byteLength(path) > MAX_SOCKET_PATH_BYTES)
    throw new Error(
      `The path ${path} is too long for a local socket (${MAX_SOCKET_PATH_BYTES} bytes at most). ` +
        `Choose a shorter --state.`,
    );
  return path;
}

export async function listenForOwner(
  stateDir: string,
  answer: (request: unknown) => Promise<unknown>,
): Promise<Server> {
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new Error(`Cannot use ${stateDir} as the state folder: ${messageOf(error)}`);
  }
  const path = socketPath(stateDir);
  const server = createServer((socket) => {
    void readMessage(socket, LIMITS.ownerBodyBytes)
      .then(answer)
      .then(
        (result) => ({ result }),
        (error: unknown) => ({ error: messageOf(error) }),
      )
      .then((reply) => socket.end(`${JSON.stringify(reply)}\n`));
  });
  if (await isAnswering(path))
    throw new Error(`A hub is already running for ${stateDir}. Stop it, or choose another --state.`);
  try {
    if (process.platform !== "win32") rmSync(path, { force: true });
    await once(server.listen(path), "listening");
    if (process.platform !== "win32") chmodSync(path, 0o600);
  } catch (error) {
    server.close();
    throw new Error(`Cannot use ${stateDir} as the state folder: ${messageOf(error)}`);
  }
  return server;
}

export async function askHub<Request extends OwnerRequest>(
  stateDir: string,
  request: Request,
): Promise<OwnerAnswers[Request["action"]]> {
  const socket = connect(socketPath(stateDir));
  socket.write(`${JSON.stringify(request)}\n`);
  let reply: { result: OwnerAnswers[Request["action"]] } | { error: string };
  try {
    reply = (await readMessage(socket, LIMITS.ownerAnswerBytes)) as typeof reply;
  } catch (error) {
    const absent = codeOf(error) === "ENOENT" || codeOf(error) === "ECONNREFUSED";
    throw new Error(
      absent
        ? `No hub is running for ${stateDir}. Start one with "intentic-host hub", or name its folder with --state.`
        : `Cannot reach the hub for ${stateDir}: ${messageOf(error)}`,
    );
  } finally {
    socket.destroy();
  }
  if ("error" in reply) throw new Error(reply.error);
  return reply.result;
}

async function isAnswering(path: string): Promise<boolean> {
  const socket = connect(path);
  const connected = await once(socket, "connect", { signal: AbortSignal.timeout(DEADLINE_MS) }).then(
    () => true,
    () => false,
  );
  socket.destroy();
  return connected;
}

function readMessage(socket: Socket, maxBytes: number): Promise<unknown> {
  return new Promise<string>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    socket.setTimeout(DEADLINE_MS, () => socket.destroy(new Error(`no answer in ${DEADLINE_MS / 1000} s`)));
    socket.on("error", reject).on("close", () => reject(new Error("the connection closed")));
    socket.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > maxBytes) return reject(new Error(`The message is over the limit of ${maxBytes} bytes.`));
      chunks.push(chunk);
      if (chunk.includes("\n")) resolve(Buffer.concat(chunks).toString());
    });
  }).then((line): unknown => JSON.parse(line));
}
