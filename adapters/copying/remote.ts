import * as z from "zod/mini";
import type { Sink, Source } from "../../ports/copying.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Bridge } from "./bridge.js";

const END_MS = 10_000;
/** How long a request to the owner stays open. */
const APPROVAL_MS = 10 * 60_000;

const [name, amount] = [z.string(), z.int().check(z.minimum(0))];
const mode = amount.check(z.maximum(0o777));
const problems = z.array(z.object({ name, why: z.string() }));
const looked = z.object({ path: z.string(), kind: z.enum(["file", "folder", "other", "missing"]) });
const page = z.object({
  entries: z.array(
    z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("folder"), name, mode }),
      z.object({ kind: z.literal("link"), name, target: name }),
      z.object({ kind: z.literal("file"), name, mode, size: amount, stamp: z.string() }),
    ]),
  ),
  problems,
  withheld: amount,
  after: z.optional(name),
});
const sums = z.object({ sums: z.array(z.nullable(z.object({ hash: z.string(), mode: z.optional(mode) }))) });
const load = z.object({
  parts: z.array(z.object({ name, offset: amount, length: amount, hash: z.string() })),
  problems,
});
const taken = z.object({ problems });

function parsed<T>(schema: z.ZodMiniType<T>, [json = ""]: readonly string[]): T {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    throw new Failure("The computer's answer is not understood. Use the same version of intentic-host at both ends.");
  }
}

/** A path on the computer, at the far end of a bridge. Nothing that it says is trusted. */
export class Remote {
  readonly #bridge: Bridge;
  readonly #path: string;
  readonly #signal: AbortSignal;

  constructor(bridge: Bridge, path: string, signal: AbortSignal) {
    this.#bridge = bridge;
    this.#path = path;
    this.#signal = signal;
  }

  /** Its real path, and what is there. */
  async look(): Promise<z.output<typeof looked>> {
    return parsed(looked, await this.#download({ step: "look" }));
  }

  get source(): Source {
    return {
      look: async () => (await this.look()).kind,
      list: async (after) => parsed(page, await this.#download({ step: "list", after })),
      sums: async (files) => parsed(sums, await this.#download({ step: "sums", files })).sums,
      read: async (parts) => {
        const texts = await this.#download({ step: "read", parts });
        return { ...parsed(load, texts), data: texts[1] ?? "" };
      },
    };
  }

  /** `tell` hears of a wait for the owner, and at the end what the computer did. */
  async sink(extent: { entries: number; bytes: number }, tell: (line: string) => void): Promise<Sink> {
    const id = await this.#begin(extent, tell);
    const send = (request: object, data?: string, signal = this.#signal): Promise<string[]> =>
      this.#bridge.call("cp_upload", { path: this.#path, id, request: JSON.stringify(request) }, signal, data);
    return {
      plan: async (entries) => parsed(taken, await send({ step: "plan", entries })).problems,
      put: async ({ parts, data }) => parsed(taken, await send({ step: "put", parts }, data)).problems,
      close: async () => {
        const signal = this.#signal.aborted ? AbortSignal.timeout(END_MS) : this.#signal;
        tell(parsed(z.object({ summary: z.string() }), await send({ step: "end" }, undefined, signal)).summary);
      },
    };
  }

  async #begin(extent: object, tell: (line: string) => void): Promise<string> {
    const giveUpAt = performance.now() + APPROVAL_MS;
    for (let asked = 0; ; asked++) {
      try {
        const texts = await this.#bridge.call("cp_upload", { path: this.#path, ...extent }, this.#signal);
        return parsed(z.object({ id: z.string() }), texts).id;
      } catch (error) {
        const isUndecided = messageOf(error).startsWith("Refused cp_upload: The owner has not decided yet");
        if (!isUndecided || performance.now() > giveUpAt) throw error;
        if (asked === 0) tell("Waiting for the computer's owner, who answers with `intentic-host approvals`.");
      }
    }
  }

  #download(request: object): Promise<string[]> {
    return this.#bridge.call("cp_download", { path: this.#path, request: JSON.stringify(request) }, this.#signal);
  }
}
