import { readFile } from "node:fs/promises";
import * as z from "zod/mini";
import { type Change, isSettled } from "../../../ports/history.js";
import { writeJson } from "../../state/state-file.js";
import { ignore } from "../disk/failures.js";

/** The index is written again once this many records were opened that it could have spared. */
const WORTH_SAVING = 100;

const stored = z.object({ version: z.literal(1), links: z.record(z.string(), z.string()), undone: z.string() });

/**
 * Remembers whose each change is and which are undone, so that a listing need not open their records. It is only a
 * cache: a record that it lacks is read, and it is deleted when a change is made again.
 */
export class LinkIndex {
  readonly #file: string;
  readonly #links = new Map<string, string>();
  #undone = new Set<string>();
  #inVain = 0;

  private constructor(file: string) {
    this.#file = file;
  }

  static async load(file: string): Promise<LinkIndex> {
    const index = new LinkIndex(file);
    const { data } = stored.safeParse(await readFile(file, "utf8").then(JSON.parse).catch(ignore));
    for (const [link, ids] of Object.entries(data?.links ?? {}))
      for (const id of ids.split(" ")) index.#links.set(id, link);
    index.#undone = new Set(data?.undone.split(" "));
    return index;
  }

  linkOf(id: string): string | undefined {
    return this.#links.get(id);
  }

  isUndone(id: string): boolean {
    return this.#undone.has(id);
  }

  /** Notes a record that was opened only to learn this. */
  learn(change: Change): void {
    const { id, link } = change;
    this.#links.set(id, link);
    if (isSettled(change)) this.#undone.add(id);
    this.#inVain++;
  }

  /** `ids` are the changes that still exist. */
  async save(ids: readonly string[]): Promise<void> {
    if (this.#inVain < WORTH_SAVING) return;
    const links = new Map<string, string>();
    for (const id of ids) {
      const link = this.#links.get(id);
      if (link !== undefined) links.set(link, links.has(link) ? `${links.get(link)} ${id}` : id);
    }
    const undone = ids.filter((id) => this.#undone.has(id)).join(" ");
    await writeJson(this.#file, { version: 1, links: Object.fromEntries(links), undone }).catch(ignore);
  }
}
