import type { Scopes, Switch } from "./switches.js";

export interface LinkConfig {
  readonly sandboxUrl: string;
  /** This computer's name in that sandbox. */
  readonly id: string;
  readonly token: string;
  /** The last pushed grant. It allows nothing by itself: `status` shows it, and `--ask grant` compares with it. */
  readonly scopes?: Scopes;
  /** The part of `scopes` that holds, while the owner has not approved the rest. */
  readonly heldGrant?: {
    readonly on: readonly Switch[];
    readonly folders: readonly string[];
    readonly destructive?: "off";
  };
  /**
   * When the sandbox was last found to have revoked the token. For `status` and `doctor`; the next start tries again.
   */
  readonly revokedAt?: string;
}

export type LinkNews = Pick<LinkConfig, "scopes" | "heldGrant" | "revokedAt">;

export interface ConfigPort {
  /** Throws a `Failure` that names the file and the fault. */
  read(): readonly LinkConfig[];
  /** Saves what a sandbox last said, in the background. Of several, the last one wins. */
  remember(link: LinkConfig, news: LinkNews): void;
  /** Resolves once everything given so far is saved, or has failed to be. */
  flushed(): Promise<void>;
}
