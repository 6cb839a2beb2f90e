import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod/mini";
import { isDeepStrictEqual } from "node:util";
import type { Access } from "../../protocol/access.js";
import type { Scopes } from "../../protocol/contract.js";
import { type GrantChange, factsSchema, type Facts } from "../api/owner-api.js";
import { AccessWatch } from "./access-watch.js";
import { switchesOf, type Computers } from "./computers.js";
import type { Connection } from "./connection.js";
import { messageOf } from "./errors.js";
import { LIMITS, type Deadlines } from "./limits.js";
import { toolListSchema, type Computer } from "./state.js";

const LAST_SEEN_SAVE_MS = 10 * 60_000;
const NO_ANSWER = "no answer";

/** The computers that are connected now: greets each, keeps its grant current and notices when it goes silent. */
export class Links {
  readonly #computers: Computers;
  readonly #deadlines: Deadlines;
  readonly #log: (line: string) => void;
  readonly #links = new Map<
    string,
    { connection: Connection; watch: AccessWatch; greeted: boolean; heardAt: string }
  >();
  readonly #arrivals = new EventEmitter().setMaxListeners(0);

  constructor(computers: Computers, deadlines: Deadlines, log: (line: string) => void) {
    this.#computers = computers;
    this.#deadlines = deadlines;
    this.#log = log;
  }

  online(id: string): Connection | undefined {
    const link = this.#links.get(id);
    return link?.greeted && link.connection.open ? link.connection : undefined;
  }

  accessOf(id: string): Access | undefined {
    return this.#links.get(id)?.watch.access;
  }

  /** Brings up to date what no computer announces. */
  async freshen(): Promise<void> {
    await Promise.all([...this.#links.values()].flatMap(({ greeted, watch }) => (greeted ? [watch.freshen()] : [])));
  }

  /** Like `online`, but waits for a computer that has connected and is still being greeted. */
  async reach(id: string): Promise<Connection | undefined> {
    const link = this.#links.get(id);
    if (link && !link.greeted)
      await Promise.race([this.waitOnline(id, this.#deadlines.answerMs).catch(() => {}), link.connection.ended]);
    return this.online(id);
  }

  async waitOnline(id: string, timeoutMs: number): Promise<void> {
    if (this.online(id)) return;
    await once(this.#arrivals, `online:${id}`, { signal: AbortSignal.timeout(timeoutMs) }).catch(() => {
      throw new Error(`"${id}" did not come online within ${timeoutMs / 1000} s.`);
    });
  }

  async attach(id: string, connection: Connection, agentVersion: string): Promise<void> {
    this.#links.get(id)?.connection.close(1000, "replaced");
    const watch = new AccessWatch(connection, this.#deadlines.answerMs, async () =>
      this.#note(id, { facts: await this.#describe(connection) }),
    );
    // Requests don't wait for a computer that is away.
    const lastWord = (): Partial<Computer> => ({ access: watch.access && { ...watch.access, approvals: [] } });
    const link = { connection, watch, greeted: false, heardAt: new Date().toISOString() };
    this.#links.set(id, link);
    const gone = new AbortController();
    void connection.ended.then((cause) => {
      gone.abort();
      this.#log(`${id} disconnected: ${cause}`);
      if (this.#links.get(id) !== link) return;
      this.#links.delete(id);
      // After a silence, the last answer is the last sign of life.
      this.#note(id, {
        lastSeen: cause === NO_ANSWER ? link.heardAt : new Date().toISOString(),
        ...(link.greeted && lastWord()),
      });
    });
    try {
      const scopes = scopesOf(this.#computers.get(id));
      await connection.host.setScopes(scopes, this.#promptly());
      const facts = await this.#describe(connection);
      this.#note(id, { facts, agentVersion: agentVersion.slice(0, LIMITS.factChars), lastSeen: link.heardAt });
      this.#confirm(id, scopes);
      link.greeted = true;
      watch.start();
      this.#log(`${id} is online`);
      this.#arrivals.emit(`online:${id}`);
      void this.#fetchTools(id, connection);
      for (;;) {
        await sleep(this.#deadlines.heartbeatMs, undefined, { signal: gone.signal });
        await connection.host.ping(undefined, this.#promptly());
        link.heardAt = new Date().toISOString();
        this.#note(id, lastWord());
        if (Date.now() - Date.parse(this.#computers.get(id).lastSeen ?? "") > LAST_SEEN_SAVE_MS)
          this.#note(id, { lastSeen: link.heardAt });
      }
    } catch (error) {
      this.#giveUp(id, connection, error);
    }
  }

  /** Resolves with whether the computer has the new grant already. If not, it gets it when it next connects. */
  async grant(name: string, change: GrantChange): Promise<boolean> {
    this.#computers.grant(name, change);
    const computer = this.#computers.get(name);
    const link = this.#links.get(computer.id);
    if (!link) return false;
    const { connection, watch } = link;
    try {
      await connection.host.setScopes(scopesOf(computer), this.#promptly());
    } catch (error) {
      // Never keep serving a computer that may still hold the older, wider grant.
      this.#giveUp(computer.id, connection, error);
      return false;
    }
    // What it reports follows from the grant.
    await watch.look();
    this.#confirm(computer.id, scopesOf(computer));
    return true;
  }

  async revoke(name: string): Promise<void> {
    const { id } = this.#computers.get(name);
    this.#computers.remove(id);
    await this.dismiss(id);
  }

  /** Lets go of a socket whose token is no longer good. */
  async dismiss(id: string): Promise<void> {
    const connection = this.#links.get(id)?.connection;
    if (!connection) return;
    this.#links.delete(id);
    // A closed socket alone would leave its commands running; an empty grant ends them.
    await connection.host.setScopes(switchesOf({}), this.#promptly()).catch(() => {});
    connection.close(1008, "revoked");
  }

  rememberTools(id: string, answer: unknown): void {
    const toolList = z.object({ result: toolListSchema }).safeParse(answer).data?.result;
    if (toolList && JSON.stringify(toolList).length <= LIMITS.toolListChars)
      this.#cache(() => this.#computers.keepToolList(id, toolList));
  }

  async close(): Promise<void> {
    const connections = [...this.#links.values()].map(({ connection }) => connection);
    for (const connection of connections) connection.close(1001, "hub stopping");
    await Promise.all(connections.map(({ ended }) => ended));
  }

  #confirm(id: string, scopes: Scopes): void {
    const computer = this.#computers.find(id);
    if (computer?.pending?.length && isDeepStrictEqual(scopesOf(computer), scopes)) this.#note(id, { pending: [] });
  }

  async #fetchTools(id: string, connection: Connection): Promise<void> {
    const request = { jsonrpc: "2.0", id: "hub-tools", method: "tools/list" };
    await connection.host
      .mcp(request, this.#promptly())
      .then((answer) => this.rememberTools(id, answer))
      .catch(() => {});
  }

  async #describe(connection: Connection): Promise<Facts> {
    const { os, arch, shell, home, roots } = factsSchema.parse(
      await connection.host.describe(undefined, this.#promptly()),
    );
    const cut = (text: string): string => text.slice(0, LIMITS.factChars);
    return {
      os: cut(os),
      arch: cut(arch),
      shell: cut(shell),
      home: cut(home),
      roots: roots.slice(0, LIMITS.factRoots).map(cut),
    };
  }

  #giveUp(id: string, connection: Connection, error: unknown): void {
    if (!connection.open) return;
    this.#log(`${id} did not answer properly: ${messageOf(error).slice(0, LIMITS.factChars)}`);
    connection.close(1011, NO_ANSWER);
  }

  #promptly(): { signal: AbortSignal } {
    return { signal: AbortSignal.timeout(this.#deadlines.answerMs) };
  }

  #note(id: string, fields: Partial<Computer>): void {
    this.#cache(() => this.#computers.note(id, fields));
  }

  /** What a computer says of itself is only a cache, so a full disk does not cost the link. */
  #cache(save: () => void): void {
    try {
      save();
    } catch (error) {
      this.#log(`a computer's report is kept only in memory: ${messageOf((error as Error).cause ?? error)}`);
    }
  }
}

function scopesOf({ switches, roots }: Computer): Scopes {
  return { ...switches, roots };
}
