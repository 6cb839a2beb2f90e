import { parentPort } from "node:worker_threads";
import { DAMAGED, type Message, NotReadable, type Tell } from "./parsing.js";

const post = (message: Message): void => parentPort?.postMessage(message);

/** Makes this thread parse each document that it is sent. */
export function serve(parse: (bytes: Uint8Array, tell: Tell) => void | Promise<void>): void {
  const answer = async (bytes: Uint8Array): Promise<void> => {
    try {
      await parse(bytes, post);
      post({ end: undefined });
    } catch (error) {
      post({ end: error instanceof NotReadable ? error.unreadable : DAMAGED });
    }
  };
  parentPort?.on("message", (bytes: Uint8Array) => void answer(bytes));
}
