import type { LinkAccess } from "../../ports/access.js";
import type { OwnerAnswer, OwnerRequest, Peers } from "../../ports/asking.js";
import type { Cancel } from "../../ports/clock.js";
import { Failure, messageOf } from "../../ports/failure.js";
import type { Ports } from "../../ports/ports.js";
import type { Switch } from "../../ports/switches.js";
import { recordOutcome } from "../audit/entry.js";
import { shorten } from "../common/text.js";
import { isoTime, within } from "../common/time.js";
import type { Work } from "../grant/work.js";
import { type Fact, factsOf, linesOf, type Room, summaryOf, visible } from "./shown.js";

const IN_PROMPT: Room = { chars: 1000, lines: 16 };
const IN_LIST: Room = { chars: 4000, lines: 60 };
/** Above the longest command, and within one message on the control socket. */
const ALONE: Room = { chars: 1_200_000, lines: 50_000 };
const INPUT_STOP_MS = 5000;
const PROMPT_CLOSE_MS = 3000;
const MAX_REASON_CHARS = 2000;

const INPUT_IS_SHUT =
  "The owner is being asked something, and the mouse and keyboard are shut until that is answered " +
  "(`intentic-host approvals`). Try again then.";

export type Decision =
  | { readonly kind: "approved"; readonly forMs: number | undefined }
  | { readonly kind: "denied"; readonly reason: string | undefined }
  | { readonly kind: "withdrawn"; readonly why: string };

export interface Petition {
  readonly sandbox: string;
  readonly tool: string;
  readonly facts: readonly Fact[];
  readonly switches: readonly Switch[];
  /** What the audit log may hold of it. */
  readonly audited: Readonly<Record<string, unknown>>;
  /** Wall time. Whoever asks withdraws it then. */
  readonly until?: number;
  /** Called once, and before the answer's sender hears back. */
  decided(decision: Decision): void;
}

interface Open extends Petition {
  readonly id: string;
  readonly askedAt: string;
  readonly closed: AbortController;
  wasPrompted: boolean;
}

/** Every question that this process has open for the owner. */
export class Desk {
  readonly #ports: Ports;
  readonly #nextId: () => string;
  readonly #peers: Peers | undefined;
  readonly #open = new Map<string, Open>();
  readonly #input = new Set<Work>();
  readonly #listeners = new Set<() => void>();
  #prompting: Promise<void> | undefined;

  constructor(ports: Ports, nextId: () => string, peers: Peers | undefined) {
    this.#ports = ports;
    this.#nextId = nextId;
    this.#peers = peers;
  }

  /** Whether a question is open, or still on the screen. */
  get isAsking(): boolean {
    return this.#open.size > 0 || this.#prompting !== undefined;
  }

  /** Oldest first. The request named by `whole` is cut much later than the rest. */
  waiting(whole?: string): OwnerRequest[] {
    return [...this.#open.values()].map(({ id, sandbox, tool, facts, switches, askedAt, until }) => ({
      id,
      sandbox,
      tool,
      summary: summaryOf(facts),
      details: linesOf(facts, id === whole ? ALONE : IN_LIST, id),
      switches,
      askedAt,
      expiresAt: until === undefined ? undefined : new Date(until).toISOString(),
    }));
  }

  /** One link's requests, with no more than the audit log holds of them. */
  maskedFor(link: string): LinkAccess["approvals"] {
    return [...this.#open.values()]
      .filter(({ sandbox }) => sandbox === link)
      .map(({ id, tool, audited }) => {
        const facts = Object.entries(audited).flatMap(([name, value]) =>
          name === "askedBy" ? [] : factsOf(name, Array.isArray(value) ? value.join(", ") || undefined : value),
        );
        return { id, tool, summary: summaryOf(facts) };
      });
  }

  watch(listener: () => void): Cancel {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  changed(): void {
    for (const listener of this.#listeners) queueMicrotask(listener);
  }

  /** Returns the request's id. */
  open(petition: Petition): string {
    const id = this.#nextId();
    const request = { ...petition, id, askedAt: isoTime(this.#ports.clock), closed: new AbortController() };
    this.#open.set(id, { ...request, wasPrompted: false });
    this.#record(request, "ask", "link", "ok", `Asked the owner about ${petition.tool}, as ${id}.`);
    const inputStopped = Promise.all([this.stopInput(), this.#peers?.stopInput()]);
    if (this.#ports.prompt) this.#prompting ??= this.#promptInTurn(inputStopped);
    this.changed();
    return id;
  }

  withdraw(id: string, why: string): void {
    const request = this.#open.get(id);
    if (!request) return;
    this.#record(request, "ask", "link", "ended", `${id} was not answered: ${why}`);
    this.#close(request, { kind: "withdrawn", why });
  }

  /** False if no such request is open. `where` is for the audit log. */
  answer({ id, allow, forMs, reason }: OwnerAnswer, where: string): boolean {
    const request = this.#open.get(id);
    if (!request) return false;
    // Timers stand still while a computer sleeps.
    if (this.#ports.clock.now() > (request.until ?? Infinity)) {
      this.withdraw(id, "It ran out.");
      return false;
    }
    if (forMs !== undefined && request.switches.length === 0)
      throw new Failure(`${id} is not about a switch, so --for would cover nothing. Approve it without --for.`);
    const why = shorten(reason?.trim() ?? "", MAX_REASON_CHARS) || undefined;
    const more = allow ? forMs && `, and ${request.switches.join(", ")} for ${forMs / 1000} s.` : why && `: ${why}`;
    const detail = `The owner ${allow ? "approved" : "denied"} ${id} ${where}${more || "."}`;
    this.#record(request, allow ? "approve" : "deny", "cli", "ok", detail);
    this.#close(request, allow ? { kind: "approved", forMs } : { kind: "denied", reason: why });
    return true;
  }

  /** Ends this work as soon as a question opens, since input could answer it. Returns what calls that off. */
  guardInput(work: Work): Cancel {
    const forget = (): boolean => this.#input.delete(work);
    this.#input.add(work);
    void work.released.then(forget);
    return forget;
  }

  async isInputShut(): Promise<boolean> {
    const { clock, limits } = this.#ports;
    if (this.#open.size === 0 && this.#prompting) await within(clock, PROMPT_CLOSE_MS, this.#prompting);
    const { all, links } = limits.read();
    const anyoneAsks = [all, ...Object.values(links)].some(({ ask }) => ask?.length);
    return (anyoneAsks && !this.isAsking && (await this.#peers?.isAsking())) || this.isAsking;
  }

  /** Trying again helps only with a request that runs out. Another process's requests are not known here. */
  whyInputIsShut(): string {
    const lasting = [...this.#open.values()].find(({ until }) => until === undefined);
    if (lasting)
      return (
        "The mouse and keyboard are shut while a wider grant waits for the owner, and that request does not run " +
        `out. They can end it with \`intentic-host approve ${lasting.id}\` or \`intentic-host deny ${lasting.id}\`.`
      );
    return this.#open.size > 0 ? INPUT_IS_SHUT : `${INPUT_IS_SHUT} If it is about a wider grant, it does not run out.`;
  }

  async stopInput(): Promise<void> {
    const works = [...this.#input];
    for (const work of works) work.end(this.whyInputIsShut());
    await within(this.#ports.clock, INPUT_STOP_MS, Promise.all(works.map(({ released }) => released)));
  }

  #close(request: Open, decision: Decision): void {
    this.#open.delete(request.id);
    request.closed.abort();
    request.decided(decision);
    this.changed();
  }

  /** A prompt that was dismissed does not come back. Its request stays open for `approvals`. */
  async #promptInTurn(inputStopped: Promise<unknown>): Promise<void> {
    try {
      await inputStopped;
      const prompt = await this.#ports.prompt?.();
      // A map's iterator also reaches the entries that are added meanwhile.
      for (const request of this.#open.values()) {
        if (request.wasPrompted) continue;
        request.wasPrompted = true;
        const { id, sandbox, tool, facts, closed } = request;
        const body = [`sandbox: ${visible(sandbox)}`, ...linesOf(facts, IN_PROMPT, id)].join("\n");
        const answer = await prompt?.ask({ title: `Allow ${tool}? (${id})`, body, signal: closed.signal });
        if (answer === "allow" || answer === "deny") this.answer({ id, allow: answer === "allow" }, "on the desktop");
      }
    } catch (error) {
      this.#ports.log(`The owner could not be asked on the desktop: ${messageOf(error)}`);
    } finally {
      this.#prompting = undefined;
    }
  }

  #record(
    { id, sandbox, tool, audited }: Omit<Open, "wasPrompted">,
    event: string,
    door: "link" | "cli",
    outcome: "ok" | "ended",
    detail: string,
  ): void {
    const args = { ...audited, request: id, about: tool };
    recordOutcome(this.#ports, { tool: event, sandbox, door, args }, outcome, detail);
  }
}
