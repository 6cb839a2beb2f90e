import type { Store } from "./state.js";
import { hashToken, newToken, tokenMatches } from "./tokens.js";

export type Role = "owner" | "bridge";

/** The owner's token and the bridge's. Only hashes are stored, so only a token made by this process can be shown. */
export class Credentials {
  readonly #store: Store;
  readonly #madeHere: Partial<Record<Role, string>> = {};

  constructor(store: Store) {
    this.#store = store;
    for (const role of ["owner", "bridge"] as const) {
      if (store.state.tokenHashes[role] === undefined) this.replace(role);
    }
  }

  accepts(role: Role, token: string): boolean {
    return tokenMatches(token, this.#store.state.tokenHashes[role]);
  }

  reveal(role: Role): string | undefined {
    return this.#madeHere[role];
  }

  replace(role: Role): string {
    const token = newToken(role);
    this.#store.update((draft) => {
      draft.tokenHashes[role] = hashToken(token);
    });
    this.#madeHere[role] = token;
    return token;
  }
}
