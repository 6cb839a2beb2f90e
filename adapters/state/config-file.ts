import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Log } from "../../ports/audit.js";
import type { LinkConfig, LinkNews } from "../../ports/config.js";
import { Failure, messageOf } from "../../ports/failure.js";
import { withLock } from "./file-lock.js";
import { readJson, validate, writeJson } from "./state-file.js";
import { existsSync } from "node:fs";
import type { LinkStore } from "../../ports/owner.js";
import { SWITCHES } from "../../ports/switches.js";

const MAX_SAVED_GRANT_CHARS = 256 * 1024;

const isWebUrl = (text: string): boolean => /^\s*https?:\/\//i.test(text) && URL.canParse(text.trim());

const link = z.looseObject({
  sandboxUrl: z.string().check(z.refine(isWebUrl, "must be an https:// or http:// URL")),
  id: z.string(),
  token: z.string().check(z.refine((token) => token !== "", "must not be empty")),
  scopes: z.optional(z.record(z.string(), z.unknown())),
  heldGrant: z.optional(
    z.object({
      on: z.array(z.enum(SWITCHES)),
      folders: z.array(z.string()),
      destructive: z.optional(z.literal("off")),
    }),
  ),
});

const config = z.looseObject({ links: z.array(link) });

interface Config {
  readonly links: readonly LinkConfig[];
}

/** `config.json`. It reads both of the stock agent's shapes, writes the list, and keeps keys that it does not know. */
export class ConfigFile implements LinkStore {
  readonly path: string;
  readonly #log: Log;
  readonly #unsaved = new Map<LinkConfig, LinkNews>();
  #saving: Promise<void> = Promise.resolve();

  constructor(stateDir: string, log: Log) {
    this.path = join(stateDir, "config.json");
    this.#log = log;
  }

  exists(): boolean {
    return existsSync(this.path);
  }

  read(): readonly LinkConfig[] {
    return this.#load().links;
  }

  /** Changes the links under a lock. Nothing is written when they stay the same. */
  update(change: (links: readonly LinkConfig[]) => readonly LinkConfig[]): Promise<readonly LinkConfig[]> {
    return withLock(`${this.path}.lock`, async () => {
      const before = this.#load();
      const links = change(before.links);
      if (JSON.stringify(links) !== JSON.stringify(before.links)) await writeJson(this.path, { ...before, links });
      return links;
    });
  }

  /** Removes the file. A damaged one is kept under another name, which is returned. */
  remove(): Promise<string | undefined> {
    return withLock(`${this.path}.lock`, async () => {
      try {
        this.#load();
      } catch {
        const kept = `${this.path}.damaged-${Date.now()}`;
        await rename(this.path, kept);
        return kept;
      }
      await rm(this.path, { force: true });
      return undefined;
    });
  }

  remember(saved: LinkConfig, news: LinkNews): void {
    const idle = this.#unsaved.size === 0;
    this.#unsaved.set(saved, news);
    if (idle) this.#saving = this.#saving.then(() => this.#saveUnsaved());
  }

  flushed(): Promise<void> {
    return this.#saving;
  }

  async #saveUnsaved(): Promise<void> {
    const unsaved = [...this.#unsaved];
    this.#unsaved.clear();
    const withNews = (stored: LinkConfig): LinkConfig => {
      const news = unsaved.findLast(
        ([{ sandboxUrl, token }]) => sandboxUrl === stored.sandboxUrl && token === stored.token,
      )?.[1];
      // A sandbox must not be able to grow the file past what can be read back.
      return news && JSON.stringify(news).length <= MAX_SAVED_GRANT_CHARS ? { ...stored, ...news } : stored;
    };
    try {
      if (this.read().some((stored) => JSON.stringify(stored) !== JSON.stringify(withNews(stored))))
        await this.update((links) => links.map(withNews));
    } catch (error) {
      this.#log(`The grant holds, but its copy for \`status\` was not saved: ${messageOf(error)}`);
    }
  }

  #load(): Config {
    try {
      const value = readJson(this.path);
      if (value === undefined) return { links: [] };
      if (typeof value !== "object" || value === null || "links" in value || !("sandboxUrl" in value))
        return validate(this.path, config, value);
      const { sandboxUrl, id, token, scopes, ...others } = validate(this.path, link, value);
      return { ...others, links: [{ sandboxUrl, id, token, scopes }] };
    } catch (error) {
      throw new Failure(`${messageOf(error)} It was left as it is. Repair it, or move it away and run setup again.`);
    }
  }
}
