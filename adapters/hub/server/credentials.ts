import { LIMITS } from "./limits.js";
import type { Store } from "./state.js";
import { hashToken, newToken, tokenMatches } from "./tokens.js";

/**
 * Who may act as the owner. A browser trades the token of a sign-in link for a session, which spends the link.
 * Until then the owner's token is itself good for requests, as scripts and pages of earlier releases expect.
 */
export class Credentials {
  /** Only hashes are stored, so this is known on the first start alone. */
  readonly firstToken: string | undefined;
  readonly #store: Store;
  readonly #linkMs: number;
  #links: { hash: string; expiresAt: number }[] = [];

  constructor(store: Store, linkMs: number) {
    this.#store = store;
    this.#linkMs = linkMs;
    if (store.state.tokenHashes.owner === undefined) this.firstToken = this.reset();
  }

  accepts(token: string): boolean {
    return this.#isSession(token) || tokenMatches(token, this.#store.state.tokenHashes.owner);
  }

  /** A new owner's token. Every session and every other link ends. */
  reset(): string {
    const token = newToken("owner");
    this.#store.update((draft) => {
      draft.tokenHashes.owner = hashToken(token);
      draft.sessions = [];
    });
    this.#links = [];
    return token;
  }

  /** A token that signs one more browser in. */
  newLink(): string {
    const token = newToken("link");
    const link = { hash: hashToken(token), expiresAt: Date.now() + this.#linkMs };
    this.#links = [...this.#links, link].slice(-LIMITS.sessions);
    return token;
  }

  /** Undefined if the link is no good. A browser keeps the session that it `holds`, which its other tabs are using. */
  signIn(link: string, holds: string): string | undefined {
    const isOwners = tokenMatches(link, this.#store.state.tokenHashes.owner);
    const extra = this.#links.find(({ hash, expiresAt }) => tokenMatches(link, hash) && Date.now() < expiresAt);
    if (!isOwners && !extra) return undefined;
    const session = this.#isSession(holds) ? holds : newToken("session");
    this.#store.update((draft) => {
      if (isOwners) draft.tokenHashes.owner = null;
      if (session !== holds) draft.sessions = [...(draft.sessions ?? []), hashToken(session)].slice(-LIMITS.sessions);
    });
    this.#links = this.#links.filter((other) => other !== extra);
    return session;
  }

  signOut(token: string): void {
    this.#store.update((draft) => {
      draft.sessions = draft.sessions?.filter((hash) => !tokenMatches(token, hash));
      if (tokenMatches(token, draft.tokenHashes.owner)) draft.tokenHashes.owner = null;
    });
  }

  #isSession(token: string): boolean {
    return this.#store.state.sessions?.some((hash) => tokenMatches(token, hash)) ?? false;
  }
}
