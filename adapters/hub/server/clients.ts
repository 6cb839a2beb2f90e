import { randomUUID } from "node:crypto";
import { BRIDGE_CLIENT, type ClientView } from "../api/clients.js";
import type { Computers } from "./computers.js";
import { attempt, HubError } from "./errors.js";
import { LIMITS } from "./limits.js";
import type { Computer, State, Store } from "./state.js";
import { hashToken, newToken, tokenMatches } from "./tokens.js";

const SAVE_USE_MS = 60_000;

const tidy = (name: string): string => name.normalize("NFC").trim().replace(/\s+/g, " ");
const sameName = (a: string, b: string): boolean => tidy(a).toLowerCase() === tidy(b).toLowerCase();

/** The tokens that MCP clients hold: named ones for chosen computers, and the bridge token, which opens them all. */
export class Clients {
  /** Told the id of a client whose token has stopped working. */
  onRevoked: (id: string) => void = () => {};
  readonly #store: Store;
  readonly #computers: Computers;
  readonly #unsavedUse = new Map<string, string>();
  #saving: NodeJS.Timeout | undefined;
  #bridgeToken: string | undefined;

  constructor(store: Store, computers: Computers) {
    this.#store = store;
    this.#computers = computers;
    if (store.state.tokenHashes.bridge === undefined) this.replaceBridgeToken();
  }

  /** Only hashes are stored, so only a token made by this process can be shown. */
  get bridgeToken(): string | undefined {
    return this.#bridgeToken;
  }

  get all(): ClientView[] {
    const { tokenHashes, clients = [], lastUsed = {} } = this.#store.state;
    const bridge = tokenHashes.bridge ? [{ id: BRIDGE_CLIENT, name: BRIDGE_CLIENT, computers: null }] : [];
    return [...bridge, ...clients].map(({ id, name, computers }) => ({
      id,
      name,
      allComputers: computers === null,
      computers: computers?.filter((one) => this.#computers.find(one)) ?? this.#computers.all.map((one) => one.id),
      lastUsed: this.#unsavedUse.get(id) ?? lastUsed[id] ?? null,
    }));
  }

  /** The id of the client that holds the token, whose use is noted. */
  admit(token: string): string | undefined {
    const { tokenHashes, clients } = this.#store.state;
    const id = tokenMatches(token, tokenHashes.bridge)
      ? BRIDGE_CLIENT
      : clients?.find(({ tokenHash }) => tokenMatches(token, tokenHash))?.id;
    if (id === undefined) return undefined;
    this.#unsavedUse.set(id, new Date().toISOString());
    this.#saving ??= setTimeout(() => this.saveUse(), SAVE_USE_MS).unref();
    return id;
  }

  /** A computer that the client may not open gets the same answer as one that doesn't exist. */
  open(id: string, name: string): Computer {
    if (id === BRIDGE_CLIENT) return this.#computers.get(name);
    const allowed = this.#store.state.clients?.find((client) => client.id === id)?.computers ?? [];
    const computer = this.#computers.find(name);
    if (computer && allowed.includes(computer.id)) return computer;
    const opens = allowed.filter((one) => this.#computers.find(one)).join(", ") || "none";
    throw new HubError(404, `This token opens no computer named ${JSON.stringify(name)}. It opens: ${opens}.`);
  }

  add(typed: string, computerNames: readonly string[]): { client: ClientView; token: string } {
    const name = tidy(typed);
    if (name === "" || name.length > LIMITS.clientNameChars || /[\p{Cc}\p{Bidi_Control}]/u.test(name))
      throw new HubError(
        400,
        `A client's name is 1 to ${LIMITS.clientNameChars} printable characters, such as "Cursor at work".`,
      );
    if (sameName(name, BRIDGE_CLIENT))
      throw new HubError(409, `"${BRIDGE_CLIENT}" is the token that opens every computer. Choose another name.`);
    const taken = this.all.find((client) => sameName(client.name, name));
    if (taken) throw new HubError(409, `There is already a client named "${taken.name}". Choose another name.`);
    const computers = [...new Set(computerNames.map((one) => this.#computers.get(one).id))];
    if (computers.length === 0) throw new HubError(400, "Choose at least one computer for the token to open.");
    if ((this.#store.state.clients?.length ?? 0) >= LIMITS.clients)
      throw new HubError(409, `A hub holds at most ${LIMITS.clients} client tokens. Revoke one first.`);
    const [id, token] = [randomUUID(), newToken("client")];
    this.#store.update((draft) => (draft.clients ??= []).push({ id, name, computers, tokenHash: hashToken(token) }));
    return { client: { id, name, allComputers: false, computers, lastUsed: null }, token };
  }

  /** Takes a name or an id. */
  revoke(which: string): ClientView {
    const { all } = this;
    const client = all.find(({ id }) => id === which) ?? all.find(({ name }) => sameName(name, which));
    if (!client) {
      const known = all.map(({ name }) => JSON.stringify(name)).join(", ") || "none";
      throw new HubError(404, `There is no client named ${JSON.stringify(which)}. The hub has: ${known}.`);
    }
    this.#end(client.id, (draft) => {
      if (client.allComputers) draft.tokenHashes.bridge = null;
      else draft.clients = draft.clients?.filter(({ id }) => id !== client.id);
    });
    return client;
  }

  replaceBridgeToken(): string {
    const token = newToken("bridge");
    this.#end(BRIDGE_CLIENT, (draft) => void (draft.tokenHashes.bridge = hashToken(token)));
    return (this.#bridgeToken = token);
  }

  /** A full disk must not stop calls, so what can't be saved waits for the next try. */
  saveUse(): void {
    clearTimeout(this.#saving);
    this.#saving = undefined;
    if (this.#unsavedUse.size === 0) return;
    attempt(() => {
      this.#store.update((draft) => Object.assign((draft.lastUsed ??= {}), Object.fromEntries(this.#unsavedUse)));
      this.#unsavedUse.clear();
    });
  }

  #end(id: string, change: (draft: State) => void): void {
    this.#store.update((draft) => {
      change(draft);
      delete draft.lastUsed?.[id];
    });
    this.#unsavedUse.delete(id);
    if (id === BRIDGE_CLIENT) this.#bridgeToken = undefined;
    this.onRevoked(id);
  }
}
