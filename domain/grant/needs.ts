import type { Access, Granted, PathPermit, Permit } from "../../ports/permit.js";
import type { Switch } from "../../ports/switches.js";

export interface PathNeed<A extends Access = Access> {
  /** As the sandbox spelled it. Undefined means the first allowed folder. */
  readonly path: string | undefined;
  readonly access: A;
}

export type PathNeeds = Readonly<Record<string, PathNeed>>;

/** Any one of these switches is enough. */
export type AnyOf = readonly Switch[];

/** What a call asks of the gate. */
export interface Needs<S extends AnyOf = AnyOf, U extends boolean = boolean, P extends PathNeeds = PathNeeds> {
  /** A path that is changed or run in needs its own switch as well. */
  readonly switches: S;
  readonly paths: P;
  /** The call starts a program that confinement can't hold. */
  readonly unconfined?: U;
  /** What is recognisably destructive in the command that the call runs. */
  readonly destroys?: string | undefined;
  /** The call only reports the policy, so a pause or damaged limits let it through. */
  readonly evenWhenPaused?: boolean;
  /** For paths that are written together. One that is refused is told here and gets no permit, and the rest go on. */
  readonly onRefusal?: (name: string, why: string) => void;
}

/** What the permits for these switches name. A list that could be empty names nothing. */
export type GrantedBy<S extends AnyOf, U extends boolean> = S extends readonly [Switch, ...Switch[]]
  ? [S[number], U] extends ["shell", true]
    ? "unconfinedShell"
    : S[number]
  : "nothing";

/** `GrantedBy`, at run time. */
export function grantedBy({ switches, unconfined }: Needs): readonly Granted[] {
  if (switches.length === 0) return ["nothing"];
  return unconfined && switches.every((name) => name === "shell") ? ["unconfinedShell"] : switches;
}

export interface Permits<G extends Granted = Granted, P extends PathNeeds = PathNeeds> {
  readonly permit: Permit<G>;
  readonly paths: { readonly [Name in keyof P]: PathPermit<P[Name]["access"], G> };
}
