import type { AnySwitch, Switch } from "../../ports/switches.js";

/** Where a link's grant comes from, which decides what the owner must change to widen it. */
export type GrantSource = "card" | "flags";

/** Why changing a path could run code. */
export type CodeRisk = { readonly kind: "protectedPlace"; readonly place: string } | { readonly kind: "gitSettings" };

/** An allowed folder whose name has come to lead elsewhere. */
export interface MovedFolder {
  readonly spelled: string;
  readonly real: string;
  readonly movedTo: string;
}

/** A `path` is as the sandbox spelled it, made absolute. */
export type Reason =
  | { readonly kind: "paused"; readonly until: number }
  | { readonly kind: "limitsDamaged"; readonly cause: string }
  | { readonly kind: "switchedOff"; readonly switches: readonly AnySwitch[]; readonly isNewer?: boolean }
  | { readonly kind: "deniedByLimit"; readonly switches: readonly AnySwitch[]; readonly isNewer?: boolean }
  | { readonly kind: "destructive"; readonly what: string; readonly byLimit: boolean }
  | { readonly kind: "unanswered"; readonly switches: readonly Switch[] }
  | { readonly kind: "commandsAskedAbout" }
  | { readonly kind: "confined" }
  | { readonly kind: "escapesConfinement" }
  | { readonly kind: "confinedMoreTightly" }
  | { readonly kind: "grantKeptChanging" }
  | { readonly kind: "notAFileUrl"; readonly path: string }
  | { readonly kind: "unusablePath"; readonly path: string; readonly fault: string }
  | { readonly kind: "unresolvable"; readonly path: string; readonly cause: string }
  | {
      readonly kind: "outsideFolders";
      readonly path: string;
      readonly throughLink: boolean;
      readonly folders: readonly string[];
      /** The pushed grant alone would have allowed it. */
      readonly byLimit: boolean;
      readonly unclearLines: readonly string[];
      readonly moved: readonly MovedFolder[];
    }
  | { readonly kind: "pinsUnsaved"; readonly cause: string }
  | { readonly kind: "ownFiles"; readonly path: string }
  | { readonly kind: "credentials"; readonly path: string; readonly store: string }
  | { readonly kind: "hidden"; readonly path: string }
  | { readonly kind: "holdsHidden"; readonly path: string }
  | { readonly kind: "tooLargeToCheck"; readonly path: string }
  | { readonly kind: "runsCode"; readonly path: string; readonly risk: CodeRisk; readonly noFreeShell: Reason }
  | { readonly kind: "holdsAllowedFolder"; readonly path: string }
  | { readonly kind: "holdsProtectedPlace"; readonly path: string; readonly place: string };

export type Remedy =
  | { readonly kind: "turnOn"; readonly switches: readonly Switch[]; readonly source: GrantSource }
  | { readonly kind: "turnOnAll"; readonly count: number }
  | { readonly kind: "destroyNothing"; readonly byLimit: boolean }
  | { readonly kind: "addFolder"; readonly source: GrantSource }
  | { readonly kind: "changeLimit" | "resume" | "retry" | "restart" | "givePath" | "workInside" | "workOnSubfolders" }
  | { readonly kind: "none" };

export interface Allowed {
  readonly kind: "allow";
}

/** Why a call may not go ahead, and what would change that. `wording.ts` puts it into words. */
export interface Refusal {
  readonly kind: "refuse";
  readonly reason: Reason;
  readonly remedy: Remedy;
}

/** The call may go ahead only if the owner agrees to this use of these switches. */
export interface Question {
  readonly kind: "ask";
  readonly switches: readonly Switch[];
}

export type Verdict<Allow extends Allowed = Allowed> = Allow | Refusal | Question;

export const ALLOW: Allowed = { kind: "allow" };
export const CHANGE_LIMIT: Remedy = { kind: "changeLimit" };

export function refuse(reason: Reason, remedy: Remedy = { kind: "none" }): Refusal {
  return { kind: "refuse", reason, remedy };
}

/** The first refusal, or else the first question: the owner is never asked about a call that would be refused. */
export function strictest(verdicts: readonly Verdict[]): Verdict {
  return verdicts.find(({ kind }) => kind === "refuse") ?? verdicts.find(({ kind }) => kind === "ask") ?? ALLOW;
}
