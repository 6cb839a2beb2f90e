import type { IncomingMessage } from "node:http";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";

const MAX_ANSWER_BYTES = 32 * 1024 ** 2;
/** When a bridge itself gives up on a call. */
const DEADLINE_MS = 15 * 60_000;

const LACKS_TOOL = /(?:no|no such|unknown) tool\W+(?:(?:named|called)\W+)?cp_|tool\W+cp_\w+\W+not found/i;

const STATUSES: Readonly<Record<number, string>> = {
  401: "refused the token. Set INTENTIC_BRIDGE_TOKEN to the bridge's token, which is not the computer's.",
  404: "knows no such computer. --url ends in /mcp/hosts/NAME.",
};

interface Answer {
  readonly error?: { readonly message?: unknown };
  readonly result?: { readonly isError?: boolean; readonly content?: readonly { readonly text?: unknown }[] };
}

/** Calls a computer's tools through a bridge. No redirect is followed, and no message holds the token. */
export class Bridge {
  readonly #url: URL;
  readonly #token: string;
  #lastId = 0;

  constructor(url: string, token: string | undefined) {
    const parsed = URL.canParse(url.trim()) ? new URL(url.trim()) : undefined;
    if (!parsed || !/^https?:$/.test(parsed.protocol))
      throw new Failure("--url takes the computer's MCP address, such as https://sandbox.example/mcp/hosts/laptop.");
    this.#url = parsed;
    this.#token = (token ?? "").trim().replace(/^bearer\s+/i, "");
    if (this.#token === "") throw new Failure("Set INTENTIC_BRIDGE_TOKEN to the bridge's token.");
    if (!/^[\x21-\x7e]+$/.test(this.#token))
      throw new Failure("INTENTIC_BRIDGE_TOKEN has characters that no token has. Copy it again.");
  }

  /** The text parts of the tool's answer. `data` is base64, which needs no escaping. */
  async call(name: string, args: object, signal: AbortSignal, data?: string): Promise<string[]> {
    const message = { jsonrpc: "2.0", id: ++this.#lastId, method: "tools/call", params: { name, arguments: args } };
    const head = JSON.stringify(message);
    const { error, result } = await this.#post(data ? [`${head.slice(0, -3)},"data":"`, data, '"}}}'] : [head], signal);
    const texts = Array.isArray(result?.content) ? result.content.map((part) => String(part?.text)) : [];
    if (!error && !result?.isError) return texts;
    const said = error ? String(error.message) : texts.join("\n");
    if (LACKS_TOOL.test(said))
      throw new Failure("The agent on that computer can't copy yet. Ask its owner to install a newer intentic-host.");
    throw new Failure(said.replaceAll(this.#token, "[token]"));
  }

  async #post(body: readonly string[], signal: AbortSignal): Promise<Answer> {
    const bridge = `The bridge at ${this.#url.origin}`;
    const { request } = await (this.#url.protocol === "https:" ? import("node:https") : import("node:http"));
    const headers = {
      authorization: `Bearer ${this.#token}`,
      "content-type": "application/json",
      "content-length": body.reduce((total, piece) => total + Buffer.byteLength(piece), 0),
      accept: "application/json, text/event-stream",
    };
    const chunks: Buffer[] = [];
    const outgoing = request(this.#url, { method: "POST", headers, signal });
    const timer = setTimeout(() => outgoing.destroy(new Error("no answer in 15 minutes")), DEADLINE_MS);
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        outgoing.on("response", resolve).on("error", reject);
        for (const piece of body) outgoing.write(piece);
        outgoing.end();
      });
      const status = response.statusCode ?? 0;
      if (status !== 200) throw new Failure(`${bridge} ${STATUSES[status] ?? `answered with HTTP ${status}.`}`);
      let size = 0;
      for await (const chunk of response as AsyncIterable<Buffer>) {
        if ((size += chunk.length) > MAX_ANSWER_BYTES) throw new Failure(`${bridge} sent an answer over 32 MiB.`);
        chunks.push(chunk);
      }
    } catch (error) {
      outgoing.destroy();
      signal.throwIfAborted();
      if (error instanceof Failure) throw error;
      throw new Failure(`${bridge} can't be reached (${codeOf(error) ?? messageOf(error)}).`);
    } finally {
      clearTimeout(timer);
    }
    try {
      const answer = JSON.parse(Buffer.concat(chunks).toString()) as Answer;
      if (answer.error ?? answer.result) return answer;
    } catch {
      // Such as a sign-in page.
    }
    throw new Failure(`${bridge} answered, but not as a bridge does. Check --url.`);
  }
}
