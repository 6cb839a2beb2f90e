import { isDeepStrictEqual } from "node:util";
import { FOLDERS_LABEL, SWITCHES, type Scopes, type Switch } from "../../protocol/contract.js";
import type { GrantChange } from "../api/owner-api.js";
import { HubError } from "./errors.js";
import { LIMITS } from "./limits.js";
import { COMPUTER_ID, type Computer, type Store, type ToolList } from "./state.js";
import { hashToken, newToken, tokenMatches } from "./tokens.js";

export function switchesOf(scopes: Scopes): Computer["switches"] {
  return Object.fromEntries(SWITCHES.map((key) => [key, scopes[key] === "on" ? "on" : "off"])) as Record<
    Switch,
    "on" | "off"
  >;
}

function idOf(name: string): string {
  return name.trim().toLowerCase();
}

/** The computers that the hub knows: their pairings, tokens and grants. */
export class Computers {
  readonly #store: Store;
  readonly #pairingMs: number;

  constructor(store: Store, pairingMs: number) {
    this.#store = store;
    this.#pairingMs = pairingMs;
  }

  get all(): readonly Computer[] {
    return [...this.#store.computers.values()];
  }

  find(name: string): Computer | undefined {
    return this.#store.computers.get(idOf(name));
  }

  get(name: string): Computer {
    const computer = this.find(name);
    if (computer) return computer;
    const known =
      this.all.length === 0 ? "None is paired yet." : `The hub has: ${this.all.map(({ id }) => id).join(", ")}.`;
    throw new HubError(404, `There is no computer named ${JSON.stringify(name)}. ${known}`);
  }

  withToken(token: string): Computer | undefined {
    return this.all.find((computer) => tokenMatches(token, computer.tokenHash));
  }

  /** A name that is already known keeps its grant, and its token until the new pairing is used. */
  pair(name: string): string {
    const id = idOf(name);
    if (!COMPUTER_ID.test(id)) {
      throw new HubError(
        400,
        `${JSON.stringify(name)} cannot be a computer's name. Use up to 63 letters, digits, dots, dashes or ` +
          `underscores, starting with a letter or digit, such as "work-laptop".`,
      );
    }
    const known = this.find(id);
    if (!known && this.all.length >= LIMITS.computers)
      throw new HubError(409, `A hub holds at most ${LIMITS.computers} computers. Revoke one first.`);
    const computer = known ?? { id, place: (this.all.at(-1)?.place ?? -1) + 1, switches: switchesOf({}), roots: "" };
    const token = newToken("pair");
    // The page tells two commands apart by their ends.
    const end = Date.now() + this.#pairingMs;
    const expiresAt = new Date(end === Date.parse(known?.pairing?.expiresAt ?? "") ? end + 1 : end).toISOString();
    this.#store.saveComputer({ ...computer, pairing: { hash: hashToken(token), expiresAt } });
    return token;
  }

  enroll(pairingToken: string): { id: string; hostToken: string } | undefined {
    const id = this.all.find(
      ({ pairing }) =>
        pairing && tokenMatches(pairingToken, pairing.hash) && Date.now() < Date.parse(pairing.expiresAt),
    )?.id;
    if (id === undefined) return undefined;
    const hostToken = newToken("computer");
    this.#change(id, { tokenHash: hashToken(hostToken), pairing: undefined, access: undefined, flows: undefined });
    return { id, hostToken };
  }

  grant(name: string, change: GrantChange): void {
    const { id, switches, roots, lastSeen, pending = [] } = this.get(name);
    if ((change.roots?.length ?? 0) > LIMITS.foldersChars)
      throw new HubError(400, `"${FOLDERS_LABEL}" holds at most ${LIMITS.foldersChars} characters.`);
    const next = { switches: { ...switches, ...change.switches }, roots: change.roots ?? roots };
    const changed = [
      ...SWITCHES.filter((key) => next.switches[key] !== switches[key]),
      ...(next.roots === roots ? [] : ["folders" as const]),
    ];
    // A computer that has never connected holds no older grant.
    this.#change(id, { ...next, pending: lastSeen ? [...new Set([...pending, ...changed])] : [] });
  }

  /** What the hub has learnt stays true on a full disk, so it is kept even if this throws. */
  note(id: string, fields: Partial<Computer>): void {
    const amended = this.#amended(id, fields);
    if (amended) this.#store.noteComputer(amended);
  }

  toolListOf(id: string): ToolList | undefined {
    return this.#store.toolListOf(id);
  }

  keepToolList(id: string, toolList: ToolList): void {
    if (this.find(id) && !isDeepStrictEqual(toolList, this.toolListOf(id))) this.#store.saveToolList(id, toolList);
  }

  remove(id: string): void {
    this.#store.removeComputer(id);
  }

  #change(id: string, fields: Partial<Computer>): void {
    const amended = this.#amended(id, fields);
    if (amended) this.#store.saveComputer(amended);
  }

  /** Undefined if nothing would change. */
  #amended(id: string, fields: Partial<Computer>): Computer | undefined {
    const computer = this.find(id);
    const amended = computer && { ...computer, ...fields };
    return JSON.stringify(amended) === JSON.stringify(computer) ? undefined : amended;
  }
}
