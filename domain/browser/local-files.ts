import type { PathPermit } from "../../ports/permit.js";
import type { ToolCall } from "../calls/tool.js";
import { Refusal } from "../grant/refusal.js";
import { quote } from "../common/text.js";
import { pathOfFileUrl } from "./address.js";

/** The gate keeps a record of each request that it allows, so a page that reloads itself for days must be stopped. */
const MAX_LOADS_BETWEEN_CALLS = 20_000;
const MAX_FILES = 100_000;

async function permitToRead(call: ToolCall, path: string): Promise<PathPermit | Refusal> {
  const verdict = await call.authorize({ switches: [], paths: { file: { path, access: "read" } } });
  return verdict instanceof Refusal ? verdict : verdict.paths.file;
}

export async function authorizeFileUrl(call: ToolCall, url: string): Promise<PathPermit | Refusal> {
  const path = pathOfFileUrl(url, call.ports.machine);
  return path === undefined
    ? new Refusal(`${quote(url)} does not name a plain file on this computer. Write it as file:///full/path.`)
    : permitToRead(call, path);
}

/** The local files that one browser has loaded, each through the gate. */
export class LocalFiles {
  readonly #loaded = new Set<string>();
  /** Pages load files between calls too. The latest call asks for them, and the gate decides by the grant of the moment. */
  #asker: ToolCall;
  #loads = 0;

  constructor(call: ToolCall) {
    this.#asker = call;
  }

  askThrough(call: ToolCall): void {
    this.#asker = call;
    this.#loads = 0;
  }

  async admit(url: string): Promise<PathPermit | Refusal> {
    if (++this.#loads > MAX_LOADS_BETWEEN_CALLS || this.#loaded.size >= MAX_FILES)
      return new Refusal("The browser has asked for too many local files.");
    const permit = await authorizeFileUrl(this.#asker, url);
    if (!(permit instanceof Refusal)) this.#loaded.add(permit.path);
    return permit;
  }

  /** Why a file that was loaded would be refused now. Its content may be in any tab, or in the history. */
  async recheck(): Promise<Refusal | undefined> {
    let latest: PathPermit | undefined;
    for (const path of this.#loaded) {
      if (latest?.reveals(path)) continue;
      const verdict = await permitToRead(this.#asker, path);
      if (verdict instanceof Refusal) return verdict;
      latest = verdict;
    }
    return undefined;
  }
}
