import { MINT } from "./mint.js";
import type { Switch } from "./switches.js";

/** What a permit names: a switch, `shell` for a program that confinement can't hold, or no switch at all. */
export type Granted = Switch | "unconfinedShell" | "nothing";

/**
 * Proof that the gate allowed a call. `Permit<"screen" | "control">` says that at least one of the two is on, so it
 * fits only a method that is content with either. Private fields keep it from being forged or copied by spreading.
 */
export class Permit<G extends Granted = Granted> {
  readonly #link: string;
  readonly #granted: readonly G[];

  constructor(key: typeof MINT, link: string, granted: readonly G[]) {
    if (key !== MINT) throw new TypeError("Only the gate makes a permit.");
    this.#link = link;
    this.#granted = granted;
  }

  /** The link that the call came over: its sandbox URL, or `stdio`. */
  get link(): string {
    return this.#link;
  }

  get granted(): readonly G[] {
    return this.#granted;
  }
}

/** The owner's own, which covers the changes of every link. */
export class OwnerPermit extends Permit<"write"> {
  readonly #isOwner = true;

  constructor(key: typeof MINT) {
    super(key, "owner", ["write"]);
  }

  get isOwner(): boolean {
    return this.#isOwner;
  }
}

/** Whether a permit's holder may know of what this link did. */
export function covers(permit: Permit, link: string): boolean {
  return permit instanceof OwnerPermit || permit.link === link;
}

/**
 * What a call does with a path. `remove` takes an entry away and `place` puts one there whole, folders
 * included; both act on a link itself. `run` makes the path a command's working folder.
 */
export type Access = "read" | "write" | "remove" | "place" | "run";

/** A real file or folder that makes git run code. */
export interface GitCode {
  readonly path: string;
  /** The links through which git reaches it. */
  readonly links: readonly string[];
  /** What may stand in for it while it is missing: an empty file or folder, nothing at all, or anything. */
  readonly ifMissing: "file" | "folder" | "absent" | "ignored";
  readonly role?: GitRole | undefined;
}

/** Where a confined command wants to connect. Hosts are spelled as in a URL. */
export interface Destination {
  readonly host: string;
  readonly port: number;
  /** Set when the name leads to a loopback, private, link-local or own address. */
  readonly localAddress?: string;
}

/** A link's limited network. Each answer is by the limits that hold at that moment. */
export interface NetworkAccess {
  allows(destination: Destination): boolean;
  /** For a new connection. Resolves to the refusal, which is then on record. `tell` hears of a wait for the owner. */
  admit(destination: Destination, tell: (note: string) => void): Promise<string | undefined>;
  /** This computer's named ports. Undefined once the network is no longer limited. */
  loopbackPorts(): readonly number[] | undefined;
  /** What to tell a command whose connection went past the proxy, and failed. */
  explainDeadEnd(kind: "direct" | "loopback"): string;
}

/**
 * What a confinement needs to know of a file in order to keep git working: a repository's `settings`, a linked
 * worktree's `backLink`, the user's own `userSettings`, their ignore files, hooks and other `userRules`, where the git
 * `program` may be, and the folder for its `wrapper`.
 */
export type GitRole = "settings" | "backLink" | "userSettings" | "userRules" | "program" | "wrapper";

/** Such an entry closes nothing, and its path is as it was spelled. */
export const isOnlyMentioned = ({ role }: GitCode): boolean =>
  role === "userRules" || role === "program" || role === "wrapper";

/** What a confined command may see. Every path is real. */
export interface Confinement {
  readonly folders: readonly string[];
  readonly writable: boolean;
  /** Protected places that must stay out of sight. They need not exist. */
  readonly concealed: readonly string[];
  /** Places that would run code outside the confinement: visible, never writable. They need not exist. */
  readonly readOnly: readonly string[];
  /** The owner's `--hide` globs, for telling two confinements apart. */
  readonly hide: readonly string[];
  isHidden(path: string): boolean;
  /** Where links with hidden names lead, which may be outside the allowed folders. */
  readonly hiddenTargets?: readonly string[];
  /** Set when the network is limited. */
  readonly network?: NetworkAccess;
  /** What must stay as it is, for as long as the command or its job runs. */
  readonly git?: { readonly code: readonly GitCode[]; readonly inUse: () => boolean };
}

export interface PathTerms<A extends Access> {
  readonly path: string;
  readonly access: A;
  readonly reveals: (path: string) => boolean;
  readonly confinement: Confinement | undefined;
}

export class PathPermit<A extends Access = Access, G extends Granted = Granted> extends Permit<G> {
  readonly #terms: PathTerms<A>;

  constructor(key: typeof MINT, link: string, terms: PathTerms<A>, granted: readonly G[]) {
    super(key, link, granted);
    this.#terms = terms;
  }

  /** Where the path really leads. Adapters act on this, never on the sandbox's spelling. */
  get path(): string {
    return this.#terms.path;
  }

  get access(): A {
    return this.#terms.access;
  }

  /** Set when a command must run confined. */
  get confinement(): Confinement | undefined {
    return this.#terms.confinement;
  }

  /** Whether the gate would allow reading this real path: the filter for listings, searches and suggestions. */
  reveals(path: string): boolean {
    return this.#terms.reveals(path);
  }
}
