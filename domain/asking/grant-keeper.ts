import type { HeldPart } from "../../ports/access.js";
import type { LinkNews } from "../../ports/config.js";
import type { Ports } from "../../ports/ports.js";
import { type AnySwitch, labelOf, type Scopes } from "../../ports/switches.js";
import { type Grant, NOTHING, parseGrant } from "../grant/grant.js";
import type { Policy } from "../grant/policy.js";
import { contains, pathRules } from "../paths/path-rules.js";
import type { Desk } from "./desk.js";
import type { Fact } from "./shown.js";

export type SavedGrant = Pick<LinkNews, "scopes" | "heldGrant">;

/** Where a link's grant is kept between runs. */
export interface GrantMemory {
  readonly saved: SavedGrant;
  save(grant: SavedGrant): void;
}

/** The part of the gate that only looks. It makes no permits. */
interface GateView {
  readonly policy: Policy;
  reaches(grant: Grant, folder: string): Promise<boolean>;
}

interface Push {
  readonly scopes: Scopes;
  readonly grant: Grant;
  readonly memory: GrantMemory | undefined;
  request?: string;
  wider?: Omit<HeldPart, "denied">;
  isDenied?: boolean;
}

export function grantIn({ scopes, heldGrant }: SavedGrant, machine: Ports["machine"]): Grant {
  return { ...(scopes ? parseGrant(scopes, machine) : NOTHING), ...heldGrant };
}

const isSame = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);

/** A grant without the switch refuses no command, so dropping it widens as turning it on does. */
const freesDestruction = (before: Grant, { destructive }: Grant): boolean =>
  destructive === "on" ? before.destructive !== "on" : destructive === undefined && before.destructive === "off";

/** Puts a link's pushes in force. Under `--ask grant`, only as far as they allow no more than before. */
export class GrantKeeper {
  readonly #link: string;
  readonly #gate: GateView;
  readonly #desk: Desk;
  readonly #ports: Ports;
  readonly #adopt: (grant: Grant) => void;
  #inForce: Grant | undefined;
  /** The latest push, while it is not wholly in force. */
  #held: Push | undefined;
  #settling: Promise<void> | undefined;

  constructor(link: string, gate: GateView, deps: { desk: Desk; ports: Ports }, adopt: (grant: Grant) => void) {
    this.#link = link;
    this.#gate = gate;
    this.#desk = deps.desk;
    this.#ports = deps.ports;
    this.#adopt = adopt;
  }

  /** Set while the disk is asked what a push's folders come to. A call must wait for that. */
  get settling(): Promise<void> | undefined {
    return this.#settling;
  }

  get held(): HeldPart | undefined {
    return this.#held?.wider && { ...this.#held.wider, denied: this.#held.isDenied === true };
  }

  /** `isReconnect` marks a connection's first push, which is no reason to ask again what the owner has denied. */
  push(scopes: Scopes, memory: GrantMemory | undefined, isReconnect: boolean): void {
    const { machine } = this.#ports;
    const push: Push = { scopes, grant: parseGrant(scopes, machine), memory };
    if (!this.#isAsked()) return this.#accept(push);
    const held = this.#held;
    if (held && isSame(held.grant, push.grant) && (isReconnect || !held.isDenied)) return;
    this.#replaceHeld(push, "A newer push replaced it.");

    const before = this.#inForce ?? grantIn(memory?.saved ?? {}, machine);
    const rules = pathRules(machine.platform);
    const holds = (outer: readonly string[], inner: string): boolean =>
      outer.some((folder) => contains(rules, folder, inner));
    const { folders } = push.grant;
    const on = push.grant.on.filter((name) => before.on.includes(name));
    const narrowed: Grant = { ...push.grant, on, ...(freesDestruction(before, push.grant) && { destructive: "off" }) };
    const inner = folders.filter((folder) => !before.folders.includes(folder) && holds(before.folders, folder));
    const finish = (covered: readonly string[]): void => {
      const agreed = folders.filter((folder) => before.folders.includes(folder) || covered.includes(folder));
      const wider = folders.filter((folder) => !agreed.includes(folder));
      const kept = before.folders.filter((folder) => !agreed.includes(folder) && holds(wider, folder));
      this.#hold(push, { ...narrowed, folders: [...agreed, ...kept] }, wider);
    };
    if (inner.length === 0) return finish([]);

    // A folder inside an allowed one may still reach more: it may be a link, or hold credentials.
    const overlaps = (folder: string): boolean => holds(folders, folder) || folders.some((to) => holds([folder], to));
    this.#enforce({ ...narrowed, folders: before.folders.filter(overlaps) });
    const looks = inner.map((folder) => this.#gate.reaches(before, folder).catch(() => false));
    this.#settling = Promise.all(looks).then((reached) => {
      if (this.#held !== push) return;
      this.#settling = undefined;
      finish(inner.filter((_folder, index) => reached[index]));
    });
  }

  /** Puts the latest push in force if the owner no longer wants to be asked. */
  review(): void {
    if (this.#held && !this.#isAsked()) this.#accept(this.#held);
  }

  close(why: string): void {
    this.#replaceHeld(undefined, why);
  }

  /** A grant made of flags was typed by the owner, and damaged limits may have said to ask. */
  #isAsked(): boolean {
    const { source, limits } = this.#gate.policy;
    return source === "card" && (limits.ask.includes("grant") || limits.damaged !== undefined);
  }

  #replaceHeld(push: Push | undefined, why: string): void {
    const request = this.#held?.request;
    this.#held = push;
    this.#settling = undefined;
    if (request !== undefined) this.#desk.withdraw(request, why);
  }

  #enforce(grant: Grant): void {
    this.#inForce = grant;
    this.#adopt(grant);
  }

  #accept({ grant, scopes, memory }: Push): void {
    this.#replaceHeld(undefined, "It no longer needs an answer.");
    this.#enforce(grant);
    memory?.save({ scopes, heldGrant: undefined });
  }

  #hold(push: Push, narrowed: Grant, widerFolders: readonly string[]): void {
    const { on, folders } = narrowed;
    const widerSwitches: AnySwitch[] = push.grant.on.filter((name) => !on.includes(name));
    const holdsDestructive = narrowed.destructive !== push.grant.destructive;
    if (holdsDestructive) widerSwitches.push("destructive");
    if (widerSwitches.length + widerFolders.length === 0) return this.#accept(push);
    this.#enforce(narrowed);
    if (this.#held !== push) return;
    push.memory?.save({
      scopes: push.scopes,
      heldGrant: { on, folders, ...(holdsDestructive && { destructive: "off" }) },
    });
    const facts = [
      ...widerSwitches.map((name): Fact => ["turns on", `${labelOf(name, push.grant.isNewer)} (${name})`]),
      ...widerFolders.map((folder): Fact => ["adds the folder", folder]),
    ];
    push.wider = { switches: widerSwitches, folders: widerFolders };
    push.request = this.#desk.open({
      sandbox: this.#link,
      tool: "setScopes",
      facts,
      switches: [],
      audited: { turnsOn: widerSwitches, addsFolders: widerFolders },
      decided: ({ kind }) => {
        if (kind === "approved") this.#accept(push);
        push.isDenied = kind === "denied";
      },
    });
  }
}
