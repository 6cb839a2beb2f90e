import { once } from "node:events";
import { existsSync } from "node:fs";
import { chmod } from "node:fs/promises";
import { connect, createServer, type Server, type Socket } from "node:net";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";
import { controlAddress, controlFile, newControlAddress } from "./control-address.js";

/** Above the time that ending every command can take. */
const ANSWER_DEADLINE_MS = 30_000;
const WATCH_MS = 2000;
const MAX_MESSAGE_CHARS = 8 * 1024 * 1024;

/** One line of JSON, or undefined if the other side hung up first. */
function readMessage(socket: Socket, deadlineMs: number): Promise<unknown> {
  return new Promise<string | undefined>((resolve, reject) => {
    let text = "";
    socket.setEncoding("utf8").setTimeout(deadlineMs);
    socket.on("data", (chunk: string) => {
      text += chunk;
      if (chunk.includes("\n")) resolve(text);
      else if (text.length > MAX_MESSAGE_CHARS) socket.destroy(new Error("the message is too long"));
    });
    socket.on("timeout", () => socket.destroy(new Error(`no answer came within ${deadlineMs / 1000} s`)));
    socket.on("error", reject).on("close", () => resolve(undefined));
  }).then((text): unknown => (text === undefined ? undefined : JSON.parse(text)));
}

export interface ControlListener {
  close(): void;
}

type Answerer = (request: unknown) => Promise<unknown>;

async function openServer(machine: Machine, name: string, answer: Answerer): Promise<Server> {
  const server = createServer((socket) => {
    void readMessage(socket, ANSWER_DEADLINE_MS)
      .then(async (request) => ({ result: request === undefined ? undefined : await answer(request) }))
      .catch((error: unknown) => ({ error: messageOf(error) }))
      .then((reply) => socket.writable && socket.end(`${JSON.stringify(reply)}\n`));
  });
  const address = await newControlAddress(machine, name);
  try {
    await once(server.listen(address), "listening");
    if (machine.platform !== "win32") await chmod(address, 0o600);
  } catch (error) {
    throw new Failure(`The control socket ${address} can't be opened: ${messageOf(error)}.`);
  }
  return server.on("error", () => undefined);
}

/**
 * Answers the CLI on a local socket or named pipe. The caller has made sure that nobody listens under this name.
 * If its file is deleted it is made again, while `mayGoOn` allows: the owner must always be able to reach this process.
 */
export async function listenForControl(
  machine: Machine,
  name: string,
  answer: Answerer,
  mayGoOn: () => boolean = () => true,
): Promise<ControlListener> {
  let server = await openServer(machine, name, answer);
  const file = await controlFile(machine, name);
  const watch = setInterval(() => {
    if (!mayGoOn() || existsSync(file)) return;
    server.close();
    openServer(machine, name, answer).then(
      (reopened) => (server = reopened),
      () => undefined,
    );
  }, WATCH_MS);
  return {
    close() {
      clearInterval(watch);
      server.close();
    },
  };
}

/** The answer of the process that listens under this name, or undefined when there is none. */
export async function askControl(
  machine: Machine,
  name: string,
  request: unknown,
  deadlineMs: number = ANSWER_DEADLINE_MS,
): Promise<unknown> {
  const address = await controlAddress(machine, name);
  if (address === undefined) return undefined;
  const socket = connect(address, () => socket.write(`${JSON.stringify(request)}\n`));
  let reply: { result?: unknown; error?: string } | undefined;
  try {
    reply = (await readMessage(socket, deadlineMs)) as typeof reply;
  } catch (error) {
    if (["ENOENT", "ECONNREFUSED", "ECONNRESET", "EPIPE", "ENOTDIR", "ENOTSOCK"].includes(codeOf(error) ?? ""))
      return undefined;
    throw new Failure(
      `The running agent could not be asked: ${messageOf(error)}. \`intentic-host run --stop\` ends it.`,
    );
  } finally {
    socket.destroy();
  }
  if (reply?.error !== undefined) throw new Failure(reply.error);
  return reply?.result;
}
