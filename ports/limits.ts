import type { AnySwitch, Switch } from "./switches.js";

/** A call that needs this switch, or a push that widens the grant. */
export type Askable = Switch | "grant";

/** What the owner set on this computer, for every link or for one. */
export interface LimitSet {
  /** `until` is an ISO time; without it the pause lasts until `resume`. */
  readonly pause?: { readonly until?: string };
  readonly deny?: readonly AnySwitch[];
  readonly folders?: readonly string[];
  readonly hide?: readonly string[];
  readonly confine?: boolean;
  /** The only hosts that commands may reach, as `HOST[:PORT]`. It confines them, and an empty list allows none. */
  readonly network?: readonly string[];
  readonly ask?: readonly Askable[];
  /** Commands that start with one of these are not asked about. */
  readonly allowCommands?: readonly string[];
  /** Present only when the owner has switched them off. */
  readonly checkpoints?: false;
}

export interface OwnerLimits {
  readonly all: LimitSet;
  readonly links: Readonly<Record<string, LimitSet>>;
  /** Why the limits could not be read. Everything is denied while it is set. */
  readonly damaged?: string;
}

export interface LimitsPort {
  /** Called for every tool call. It returns the same object until the limits change. */
  read(): OwnerLimits;
}

/** A pause or limit that running processes hold in memory, on top of the saved ones, until it is saved too. */
export interface HeldLimit {
  readonly id: string;
  readonly link?: string;
  readonly set: LimitSet;
}

/** All that bounds one link, as `status` and a hub show it. */
export interface LimitsInEffect {
  readonly deny: readonly AnySwitch[];
  readonly folders: readonly string[];
  readonly hide: readonly string[];
  readonly confine: boolean;
  readonly network?: readonly string[];
  readonly ask?: readonly Askable[];
  readonly allowCommands?: readonly string[];
  readonly checkpoints?: false;
  readonly damaged?: string;
}
