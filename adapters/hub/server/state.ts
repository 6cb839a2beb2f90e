import { existsSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { accessFrame } from "../../protocol/access.js";
import { SWITCHES } from "../../protocol/contract.js";
import { factsSchema, switchValue } from "../api/owner-api.js";
import { attempt } from "./errors.js";
import { readJsonFile, writeJsonFile } from "./json-file.js";

const FORMAT_VERSION = 2;

const hash = z.string().check(z.regex(/^[0-9a-f]{64}$/));

export const COMPUTER_ID = /^[a-z0-9][a-z0-9._-]{0,62}$/;
export const toolListSchema = z.object({ tools: z.array(z.unknown()) });

const computerFields = {
  id: z.string().check(z.regex(COMPUTER_ID)),
  tokenHash: z.optional(hash),
  switches: z.record(z.enum(SWITCHES), switchValue),
  roots: z.string(),
  lastSeen: z.optional(z.iso.datetime()),
  agentVersion: z.optional(z.string()),
  facts: z.optional(factsSchema),
};
/** What no computer can tell a restarted hub: the changes whose end it has not heard, and what the owner put away. */
const flowMemo = z.object({
  unfinished: z.array(z.object({ id: z.string(), op: z.string(), slug: z.string(), startedAt: z.number() })),
  dismissed: z.array(z.string()),
});
/** `place` keeps the computers in the order that they were added. */
const computerSchema = z.object({
  ...computerFields,
  place: z.number(),
  pairing: z.optional(z.object({ hash, expiresAt: z.iso.datetime() })),
  pending: z.optional(z.array(z.enum([...SWITCHES, "folders"]))),
  access: z.optional(accessFrame),
  flows: z.optional(flowMemo),
});

const stateSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  /** Null once spent or revoked. One that is missing is made at the start. */
  tokenHashes: z.object({ owner: z.nullish(hash), bridge: z.nullish(hash) }),
  /** Of signed-in browsers, oldest first. */
  sessions: z.optional(z.array(hash)),
  clients: z.optional(
    z.array(z.object({ id: z.string(), name: z.string(), tokenHash: hash, computers: z.array(z.string()) })),
  ),
  /** By client id. */
  lastUsed: z.optional(z.record(z.string(), z.iso.datetime())),
});

const formatOne = z.object({
  version: z.literal(1),
  tokenHashes: stateSchema.shape.tokenHashes,
  computers: z.array(z.object({ ...computerFields, toolList: z.optional(toolListSchema) })),
});

export type Computer = z.infer<typeof computerSchema>;
export type FlowMemo = z.infer<typeof flowMemo>;
export type ToolList = z.infer<typeof toolListSchema>;
export type State = z.infer<typeof stateSchema>;

// Windows keeps names such as `aux.json` for devices.
const fileName = (id: string): string => `computer-${id}.json`;

/**
 * What outlives a restart, in the state folder, or only in memory when there is none. Each computer has files of its
 * own, so a change costs the same however many there are. A change that cannot be saved does not happen, so a restart
 * never brings back an older grant.
 */
export class Store {
  readonly #folder: string | undefined;
  readonly #computers = new Map<string, Computer>();
  readonly #toolLists = new Map<string, ToolList>();
  #state: State = { version: FORMAT_VERSION, tokenHashes: {} };

  constructor(folder: string | undefined) {
    this.#folder = folder;
    if (folder !== undefined) this.#open(folder);
  }

  get state(): Readonly<State> {
    return this.#state;
  }

  get computers(): ReadonlyMap<string, Computer> {
    return this.#computers;
  }

  update(change: (draft: State) => void): void {
    const draft = structuredClone(this.#state);
    change(draft);
    this.#write(["hub.json"], draft);
    this.#state = draft;
  }

  saveComputer(computer: Computer): void {
    if (!this.#computers.has(computer.id)) this.#disown(computer.id);
    this.#write(["computers", fileName(computer.id)], computer);
    this.#computers.set(computer.id, computer);
  }

  /** For what has happened whether or not it can be saved: it holds in memory even if this throws. */
  noteComputer(computer: Computer): void {
    this.#computers.set(computer.id, computer);
    this.saveComputer(computer);
  }

  removeComputer(id: string): void {
    this.#write(["computers", fileName(id)], undefined);
    this.#computers.delete(id);
    this.#toolLists.delete(id);
    attempt(() => this.#write(["tools", fileName(id)], undefined));
  }

  toolListOf(id: string): ToolList | undefined {
    return this.#toolLists.get(id);
  }

  saveToolList(id: string, toolList: ToolList): void {
    this.#toolLists.set(id, toolList);
    this.#write(["tools", fileName(id)], toolList);
  }

  /** A new computer must not inherit the clients of an earlier namesake. A revoke must work on a full disk. */
  #disown(id: string): void {
    if (!this.#state.clients?.some(({ computers }) => computers.includes(id))) return;
    this.update(({ clients = [] }) => {
      for (const client of clients) client.computers = client.computers.filter((other) => other !== id);
    });
  }

  #write(path: readonly string[], value: unknown): void {
    if (this.#folder !== undefined) writeJsonFile(join(this.#folder, ...path), value);
  }

  #open(folder: string): void {
    const [file, computers] = [join(folder, "hub.json"), join(folder, "computers")];
    const stored = readJsonFile(file, "move it away and pair the computers again");
    const version = stored?.as(z.object({ version: z.number() })).version ?? 0;
    if (version > FORMAT_VERSION)
      throw new Error(`${file} is in format ${version}, written by a newer intentic-host. Upgrade to use it.`);
    if (stored && version !== 1) {
      this.#state = stored.as(stateSchema);
      return this.#loadComputers(folder);
    }
    const old = stored?.as(formatOne);
    // Whoever removed hub.json, or put an old one back, did not mean these tokens to go on working.
    if (existsSync(computers)) renameSync(computers, `${computers}.before-${Date.now()}`);
    if (old) this.#migrate(old);
  }

  #loadComputers(folder: string): void {
    const computers = join(folder, "computers");
    const names = existsSync(computers) ? readdirSync(computers) : [];
    const found = names.flatMap((name) => {
      const id = /^computer-(.+)\.json$/.exec(name)?.[1];
      if (id === undefined || !COMPUTER_ID.test(id)) return [];
      const stored = readJsonFile(join(computers, name), `move it away and pair "${id}" again`);
      // A copy under another name would outlive a revoke.
      return stored?.as(z.extend(computerSchema, { id: z.literal(id) })) ?? [];
    });
    for (const computer of found.sort((a, b) => a.place - b.place)) {
      this.#computers.set(computer.id, computer);
      // Only a cache: the computer sends it again when it connects.
      const tools = attempt(() => readJsonFile(join(folder, "tools", fileName(computer.id)), "")?.as(toolListSchema));
      if (tools) this.#toolLists.set(computer.id, tools);
    }
  }

  /** `hub.json` is replaced last, so a migration that is cut short starts again from it. */
  #migrate({ tokenHashes, computers }: z.infer<typeof formatOne>): void {
    for (const [place, { toolList, ...computer }] of computers.entries()) {
      this.saveComputer({ ...computer, place });
      if (toolList) this.saveToolList(computer.id, toolList);
    }
    this.update((draft) => Object.assign(draft, { tokenHashes }));
  }
}
