import type { Log } from "../../ports/audit.js";
import type { Cancel, Clock } from "../../ports/clock.js";
import type { Socket, SocketEvents } from "../../ports/transport.js";

export type LinkState = "online" | "connecting" | "offline" | "revoked";

const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 30_000;
/** A peer that accepts and then closes must not reset the backoff. */
const STABLE_MS = 30_000;
const OPEN_DEADLINE_MS = 15_000;
/** Longer than the 30 s between a sandbox's pings. */
const FIRST_CALL_DEADLINE_MS = 45_000;
const PING_EVERY_MS = 15_000;
const PONG_DEADLINE_MS = 10_000;
const WAKE_PONG_DEADLINE_MS = 5000;
const POLICY_VIOLATION = 1008;
const REFUSALS_UNTIL_REVOKED = 3;

export interface ConnectionSetup {
  readonly clock: Clock;
  readonly log: Log;
  dial(events: SocketEvents): Socket;
  /** Called when the link comes online, and when it goes from online to anything else, or is revoked. */
  changed(state: LinkState, cause: string): void;
}

/** Keeps one link's socket up: dials, probes, backs off, and gives up only on a revoked token. */
export class Connection {
  readonly #setup: ConnectionSetup;
  #state: LinkState = "connecting";
  #lastError: string | undefined;
  #socket: Socket | undefined;
  #isOpen = false;
  #awaitingPong = false;
  #onlineSince: number | undefined;
  #failures = 0;
  #refusals = 0;
  #replaced = false;
  #cancelStep: Cancel | undefined;
  #cancelProbe: Cancel | undefined;

  constructor(setup: ConnectionSetup) {
    this.#setup = setup;
    this.#dial();
  }

  get state(): LinkState {
    return this.#state;
  }

  get lastError(): string | undefined {
    return this.#lastError;
  }

  /** After a sleep the socket is probably dead, and the reason for waiting is probably gone. */
  wake(): void {
    if (this.#isOpen) this.#probe(WAKE_PONG_DEADLINE_MS);
    else if (this.#state === "offline" && !this.#socket && !this.#replaced) this.#dial();
  }

  close(cause: string): void {
    const wasOnline = this.#state === "online";
    this.#hangUp();
    this.#state = "offline";
    if (wasOnline) this.#setup.changed("offline", cause);
  }

  #dial(): void {
    this.#step(OPEN_DEADLINE_MS, () => this.#lost(`The sandbox did not answer within ${OPEN_DEADLINE_MS / 1000} s.`));
    this.#socket = this.#setup.dial({
      opened: () => {
        this.#isOpen = true;
        this.#step(FIRST_CALL_DEADLINE_MS, () =>
          this.#lost("The socket opened, but the sandbox never made a call on it."),
        );
        this.#probeLater();
      },
      heard: () => {
        if (this.#awaitingPong) this.#probeLater();
      },
      accepted: () => this.#accepted(),
      closed: (code, reason) => this.#closed(code, reason),
    });
  }

  #accepted(): void {
    this.#cancelStep?.();
    this.#state = "online";
    this.#onlineSince = this.#setup.clock.elapsed();
    this.#setup.log("Online.");
    this.#setup.changed("online", "Connected.");
  }

  #closed(code: number | undefined, reason: string): void {
    if (code === POLICY_VIOLATION)
      return this.#lost(`The sandbox refused this computer's token (1008${reason && ` ${reason}`}).`, "refused");
    if (code === 1000 && reason === "replaced")
      return this.#lost("This connection was replaced: another agent is using the same token.", "replaced");
    this.#lost(code === undefined ? reason : `The sandbox closed the connection (${code}${reason && ` ${reason}`}).`);
  }

  #lost(cause: string, kind?: "refused" | "replaced"): void {
    const { clock, log } = this.#setup;
    const wasOnline = this.#state === "online";
    if (this.#onlineSince !== undefined && clock.elapsed() - this.#onlineSince >= STABLE_MS)
      this.#failures = this.#refusals = 0;
    this.#hangUp();
    this.#refusals = kind === "refused" ? this.#refusals + 1 : 0;
    this.#replaced = kind === "replaced";
    if (this.#refusals >= REFUSALS_UNTIL_REVOKED) {
      this.#state = "revoked";
      this.#lastError = `${cause} The link is revoked. To connect again, get a fresh setup command from the sandbox.`;
      log(this.#lastError);
      return this.#setup.changed("revoked", this.#lastError);
    }
    const ceiling = Math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ** this.#failures++);
    const delay = this.#replaced ? MAX_RETRY_MS : ceiling * (0.5 + 0.45 * clock.random());
    this.#state = "offline";
    this.#lastError = cause;
    log(`Offline: ${cause} Dialling again in ${(delay / 1000).toFixed(1)} s.`);
    if (wasOnline) this.#setup.changed("offline", cause);
    this.#step(delay, () => this.#dial());
  }

  #probeLater(): void {
    this.#awaitingPong = false;
    this.#cancelProbe?.();
    this.#cancelProbe = this.#setup.clock.after(PING_EVERY_MS, () => this.#probe(PONG_DEADLINE_MS));
  }

  #probe(deadlineMs: number): void {
    this.#awaitingPong = true;
    this.#cancelProbe?.();
    this.#cancelProbe = this.#setup.clock.after(deadlineMs, () =>
      this.#lost(`The sandbox went silent: no answer to a ping within ${deadlineMs / 1000} s.`),
    );
    this.#socket?.ping();
  }

  #step(ms: number, task: () => void): void {
    this.#cancelStep?.();
    this.#cancelStep = this.#setup.clock.after(ms, task);
  }

  #hangUp(): void {
    this.#cancelStep?.();
    this.#cancelProbe?.();
    this.#socket?.close();
    this.#socket = this.#onlineSince = undefined;
    this.#isOpen = this.#awaitingPong = false;
  }
}
