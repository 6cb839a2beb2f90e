import type { Clock } from "../../ports/clock.js";
import type { Limits } from "../limits/link-limits.js";

export type HostReply = "yes" | "no" | "undecided" | "unasked";
export type AskAboutHost = (facts: Readonly<Record<string, string>>) => Promise<HostReply>;

const KEPT_MS = { yes: 60 * 60_000, no: 10 * 60_000, undecided: 10 * 60_000, unasked: 0 };
/** A command that tries many hosts must leave room for the link's other requests. */
const MAX_UNDECIDED = 3;

interface Answer {
  readonly reply: HostReply;
  readonly until: number;
}

/** What the owner has said about hosts that are on no list. Any change of the limits, a pause too, forgets it. */
export class HostApprovals {
  readonly #clock: Clock;
  readonly #limits: () => Limits;
  readonly #ask: AskAboutHost;
  readonly #waiting = new Map<string, Promise<HostReply>>();
  #under: Limits | undefined;
  #answers = new Map<string, Answer>();

  constructor(clock: Clock, limits: () => Limits, ask: AskAboutHost) {
    this.#clock = clock;
    this.#limits = limits;
    this.#ask = ask;
  }

  has(entry: string): boolean {
    return this.#current().get(entry)?.reply === "yes";
  }

  /** Connections to one host share a question. `onAsked` is called if there is one to wait for. */
  async seek(entry: string, facts: Record<string, string>, onAsked: () => void): Promise<HostReply> {
    const answers = this.#current();
    const known = answers.get(entry)?.reply;
    if (known === "yes" || known === "no") return known;
    const undecided = [...answers.values()].filter(({ reply }) => reply === "undecided").length;
    if (!this.#limits().ask.includes("shell") || (!known && undecided >= MAX_UNDECIDED)) return "unasked";
    onAsked();
    const asking = this.#waiting.get(entry) ?? this.#put(entry, facts).finally(() => this.#waiting.delete(entry));
    this.#waiting.set(entry, asking);
    return asking;
  }

  async #put(entry: string, facts: Record<string, string>): Promise<HostReply> {
    const keep = (reply: HostReply): HostReply => {
      this.#current().set(entry, { reply, until: this.#clock.now() + KEPT_MS[reply] });
      return reply;
    };
    keep("undecided");
    return keep(await this.#ask({ ...facts, allows: "this sandbox's commands to connect to it for an hour" }));
  }

  #current(): Map<string, Answer> {
    const limits = this.#limits();
    if (limits !== this.#under) this.#answers = new Map();
    this.#under = limits;
    for (const [entry, { until }] of this.#answers) if (until <= this.#clock.now()) this.#answers.delete(entry);
    return this.#answers;
  }
}
