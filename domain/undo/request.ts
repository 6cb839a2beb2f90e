import type { Change } from "../../ports/history.js";
import type { Access, PathPermit } from "../../ports/permit.js";
import type { FileContext } from "../files/changes.js";
import type { Permitter } from "../files/undo.js";

export interface UndoRequest {
  readonly id?: string;
  /** In milliseconds of the wall clock. */
  readonly since?: number;
  readonly link?: string;
  readonly dryRun?: boolean;
  readonly skipChanged?: boolean;
  readonly includeUnsure?: boolean;
}

/** Who undoes: the owner, or the model within its grant. */
export interface Undoer extends FileContext {
  /** Tells what may be looked at and named. Undefined if nothing may. */
  readonly sight: PathPermit | undefined;
  readonly permitter: Permitter;
  /** One permit for each path, asked for at once. */
  readonly permitAll: <A extends Access>(paths: readonly string[], access: A) => Promise<PathPermit<A>[]>;
  /** Whether the verdict on a path depends on the steps before it, so that it can't be asked for ahead. */
  readonly isAskedInTurn?: (path: string) => boolean;
  /** How this caller spells the ways to go on. */
  readonly words: { readonly skip: string; readonly unsure: string; readonly missing: (id: string) => Promise<string> };
}

/** A change to take, and the places of the entries to keep to. */
export interface Chosen {
  readonly change: Change;
  readonly only?: readonly number[];
}

export const sees = ({ sight }: Pick<Undoer, "sight">, path: string): boolean => sight?.reveals(path) ?? false;
