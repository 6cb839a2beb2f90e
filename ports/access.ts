import type { LimitsInEffect } from "./limits.js";
import type { Switch } from "./switches.js";

export interface FolderProblem {
  /** As it was typed. */
  readonly line: string;
  readonly reason: "relative" | "missing" | "notFolder" | "outsideLimit" | "protected" | "moved" | "held" | "tooMany";
  /** The folder that the line names. */
  readonly path?: string;
}

/** The part of a push that waits for the owner's approval, or was denied it. */
export interface HeldPart {
  readonly switches: readonly string[];
  readonly folders: readonly string[];
  readonly denied: boolean;
}

/** What really holds for one link, as its own hub may know it. */
export interface LinkAccess {
  readonly paused: boolean;
  readonly pausedUntil?: string;
  readonly limits: LimitsInEffect;
  readonly switches: Readonly<Record<Switch, "on" | "off">>;
  readonly folders: readonly string[];
  readonly folderProblems: readonly FolderProblem[];
  readonly held?: HeldPart;
  /** They hold no more than the audit log does. */
  readonly approvals: readonly { readonly id: string; readonly tool: string; readonly summary: string }[];
}
