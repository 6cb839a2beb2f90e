import type { Readable, Writable } from "node:stream";
import type { ConnectionTransport } from "puppeteer-core";

/** The accessibility tree of a page with 100,000 nodes takes about half of this. */
const MAX_MESSAGE_BYTES = 128 * 1024 * 1024;
const EDGE_BYTES = 100;

export const TOO_LARGE = "the page is too large to read";

/** Turns an answer that was too long to keep into an error for the command that asked. An event is dropped. */
function errorInPlaceOf(head: string, tail: string): string | undefined {
  const id = /^\{"id":(\d+)/.exec(head)?.[1];
  return (
    id &&
    JSON.stringify({
      id: Number(id),
      sessionId: /"sessionId":"(\w+)"\}$/.exec(tail)?.[1],
      error: { message: TOO_LARGE },
    })
  );
}

/** The DevTools protocol over the browser's descriptors 3 and 4: JSON messages, each ended by a zero byte. */
export function pipeTransport(
  toBrowser: Writable,
  fromBrowser: Readable,
  maxBytes: number = MAX_MESSAGE_BYTES,
): ConnectionTransport {
  const transport: ConnectionTransport = {
    send: (message) => void toBrowser.write(`${message}\0`),
    close: () => void toBrowser.end(),
  };
  let parts: Buffer[] = [];
  let size = 0;

  const keep = (part: Buffer): void => {
    parts.push(part);
    size += part.length;
    if (size <= maxBytes) return;
    parts = [Buffer.concat(parts, EDGE_BYTES), Buffer.concat(parts.slice(-2)).subarray(-EDGE_BYTES)];
  };
  const deliver = (): void => {
    const message =
      size > maxBytes ? errorInPlaceOf(String(parts[0]), String(parts[1])) : Buffer.concat(parts).toString();
    [parts, size] = [[], 0];
    // A turn for each message, so that whoever awaited one has run before the next arrives.
    if (message) setImmediate(() => transport.onmessage?.(message));
  };

  fromBrowser.on("data", (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(0); end >= 0; end = chunk.indexOf(0, start)) {
      keep(chunk.subarray(start, end));
      deliver();
      start = end + 1;
    }
    keep(chunk.subarray(start));
  });
  fromBrowser.on("close", () => setImmediate(() => transport.onclose?.()));
  for (const stream of [toBrowser, fromBrowser]) stream.on("error", () => undefined);
  return transport;
}
