import { closeSync, fsyncSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { SWITCHES } from "../../protocol/contract.js";
import { factsSchema, switchValue } from "../api/owner-api.js";
import { codeOf, HubError, messageOf } from "./errors.js";

const FORMAT_VERSION = 1;

const hash = z.string().check(z.regex(/^[0-9a-f]{64}$/));

export const toolListSchema = z.object({ tools: z.array(z.unknown()) });

const computerSchema = z.object({
  id: z.string(),
  tokenHash: z.optional(hash),
  switches: z.record(z.enum(SWITCHES), switchValue),
  roots: z.string(),
  lastSeen: z.optional(z.iso.datetime()),
  agentVersion: z.optional(z.string()),
  facts: z.optional(factsSchema),
  toolList: z.optional(toolListSchema),
});

const stateSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  tokenHashes: z.object({ owner: z.optional(hash), bridge: z.optional(hash) }),
  computers: z.array(computerSchema),
});

export type Computer = z.infer<typeof computerSchema>;
export type State = z.infer<typeof stateSchema>;

/** What outlives a restart: `hub.json` in the state folder, or only memory when there is none. */
export class Store {
  readonly #file: string | undefined;
  #state: State;

  constructor(folder: string | undefined) {
    this.#file = folder === undefined ? undefined : join(folder, "hub.json");
    this.#state = (this.#file === undefined ? undefined : load(this.#file)) ?? {
      version: FORMAT_VERSION,
      tokenHashes: {},
      computers: [],
    };
  }

  get state(): Readonly<State> {
    return this.#state;
  }

  /** A change that cannot be saved does not happen, so a restart never brings back an older grant. */
  update(change: (draft: State) => void): void {
    const draft = structuredClone(this.#state);
    change(draft);
    if (this.#file !== undefined) save(this.#file, draft);
    this.#state = draft;
  }
}

function load(file: string): State | undefined {
  const damaged = (cause: string): Error =>
    new Error(`Cannot use ${file}: ${cause}. Repair it, or move it away and pair the computers again.`);
  let stored: unknown;
  try {
    stored = JSON.parse(readFileSync(file, "utf8").replace(/^\uFEFF/, ""));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw damaged(error instanceof SyntaxError ? "it is not valid JSON" : messageOf(error));
  }
  const version = z.object({ version: z.number() }).safeParse(stored).data?.version ?? 0;
  if (version > FORMAT_VERSION)
    throw new Error(`${file} is in format ${version}, written by a newer intentic-host. Upgrade to use it.`);
  const parsed = stateSchema.safeParse(stored);
  if (!parsed.success) throw damaged(`"${parsed.error.issues[0]?.path.join(".")}" is missing or wrong`);
  return parsed.data;
}

function save(file: string, state: State): void {
  const temporary = `${file}.tmp`;
  try {
    rmSync(temporary, { force: true });
    const descriptor = openSync(temporary, "wx", 0o600);
    try {
      writeFileSync(descriptor, `${JSON.stringify(state, null, 2)}\n`);
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    renameSync(temporary, file);
  } catch (error) {
    throw new HubError(500, `Nothing was changed, because ${file} could not be saved: ${messageOf(error)}`);
  }
}
