import { orRefused, Refused } from "../../ports/failure.js";
import type { PathPermit } from "../../ports/permit.js";
import type { ToolCall } from "../calls/tool.js";
import { quote } from "../common/text.js";
import { pathOfFileUrl } from "./address.js";

/** The gate keeps a record of each request that it allows, so a page that reloads itself for days must be stopped. */
const MAX_LOADS_BETWEEN_CALLS = 20_000;
const MAX_FILES = 100_000;

async function permitToRead(call: ToolCall, path: string): Promise<PathPermit<"read">> {
  return (await call.authorize({ switches: [], paths: { file: { path, access: "read" } } })).paths.file;
}

export async function authorizeFileUrl(call: ToolCall, url: string): Promise<PathPermit<"read">> {
  const path = pathOfFileUrl(url, call.ports.machine);
  if (path !== undefined) return permitToRead(call, path);
  throw new Refused(`${quote(url)} does not name a plain file on this computer. Write it as file:///full/path.`);
}

/** The local files that one browser has loaded, each through the gate. */
export class LocalFiles {
  readonly #loaded = new Set<string>();
  /**
   * Pages load files between calls too. The latest call asks for them, and the gate decides by the grant of the moment.
   */
  #asker: ToolCall;
  #loads = 0;

  constructor(call: ToolCall) {
    this.#asker = call;
  }

  askThrough(call: ToolCall): void {
    this.#asker = call;
    this.#loads = 0;
  }

  async admit(url: string): Promise<PathPermit<"read">> {
    if (++this.#loads > MAX_LOADS_BETWEEN_CALLS || this.#loaded.size >= MAX_FILES)
      throw new Refused("The browser has asked for too many local files.");
    const permit = await authorizeFileUrl(this.#asker, url);
    this.#loaded.add(permit.path);
    return permit;
  }

  /** Why a file that was loaded would be refused now. Its content may be in any tab, or in the history. */
  async recheck(): Promise<Refused | undefined> {
    let latest: PathPermit | undefined;
    for (const path of this.#loaded) {
      if (latest?.reveals(path)) continue;
      const verdict = await orRefused(permitToRead(this.#asker, path));
      if (verdict instanceof Refused) return verdict;
      latest = verdict;
    }
    return undefined;
  }
}
