import { messageOf } from "../../ports/failure.js";
import type { ToolPorts } from "../../ports/ports.js";
import type { OwnerQuestion, OwnerReply } from "../asking/link-asking.js";
import { within } from "../common/time.js";

const CLOSE_DEADLINE_MS = 8000;

export interface HostContext {
  readonly ports: ToolPorts;
}

export interface LinkContext extends HostContext {
  readonly link: string;
  readonly askOwner: (question: OwnerQuestion) => Promise<OwnerReply>;
}

/** State that tools make on first use, one instance for each function that makes it. */
export class Resources<Context extends HostContext> {
  readonly #context: Context;
  readonly #made = new Map<unknown, { close?(): unknown }>();

  constructor(context: Context) {
    this.#context = context;
  }

  get<T extends object>(create: (context: Context) => T): T {
    if (!this.#made.has(create)) this.#made.set(create, create(this.#context));
    return this.#made.get(create) as T;
  }

  async close(): Promise<void> {
    const { clock, log } = this.#context.ports;
    const closing = [...this.#made.values()].map(async (resource) => {
      try {
        await resource.close?.();
      } catch (error) {
        log(`Closing failed: ${messageOf(error)}`);
      }
    });
    this.#made.clear();
    await within(clock, CLOSE_DEADLINE_MS, Promise.all(closing));
  }
}
