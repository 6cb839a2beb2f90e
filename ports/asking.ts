import type { Switch } from "./switches.js";

/** One entry of `intentic-host approvals`. Its texts are unmasked, with hidden characters made visible. */
export interface OwnerRequest {
  readonly id: string;
  readonly sandbox: string;
  /** `setScopes` for a push that widens the grant. */
  readonly tool: string;
  /** One line. */
  readonly summary: string;
  /** Exactly what would be done, and where. If it is cut, the last line says so. */
  readonly details: readonly string[];
  /** What `approve --for` would cover. */
  readonly switches: readonly Switch[];
  readonly askedAt: string;
  /** A push has none: it waits until it is answered or replaced. */
  readonly expiresAt?: string;
}

/** What `approve --for` left in force. */
export interface StandingApproval {
  readonly sandbox: string;
  readonly switch: Switch;
  readonly until: string;
}

export interface Approvals {
  readonly waiting: readonly OwnerRequest[];
  readonly standing: readonly StandingApproval[];
}

export interface OwnerAnswer {
  readonly id: string;
  readonly allow: boolean;
  /** Also covers the request's link and switches for this long. */
  readonly forMs?: number | undefined;
  /** For the model, with a denial. */
  readonly reason?: string | undefined;
}

/** The other processes of this program, which share one desktop with this one. */
export interface Peers {
  /** Whether one of them has a question open. */
  isAsking(): Promise<boolean>;
  /** Resolves once their mouse and keyboard calls have stopped. */
  stopInput(): Promise<void>;
}
