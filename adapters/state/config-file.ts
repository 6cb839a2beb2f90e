import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Log } from "../../ports/audit.js";
import type { LinkConfig, LinkNews } from "../../ports/config.js";
import { attempt, Failure, messageOf } from "../../ports/failure.js";
import { type Config, type Copy, copyIn, fromStored, notAmong, toStored } from "./config-shapes.js";
import { withLock } from "./file-lock.js";
import { readJson, writeJson } from "./state-file.js";
import { existsSync, statSync } from "node:fs";
import type { LinkStore } from "../../ports/owner.js";

const MAX_SAVED_GRANT_CHARS = 256 * 1024;

/** `config.json`, and `links.json`: a copy of its links, for when the stock agent saves the file with only its own. */
export class ConfigFile implements LinkStore {
  readonly path: string;
  readonly #copy: string;
  readonly #log: Log;
  readonly #unsaved = new Map<LinkConfig, LinkNews>();
  #saving: Promise<void> = Promise.resolve();

  constructor(stateDir: string, log: Log) {
    this.path = join(stateDir, "config.json");
    this.#copy = join(stateDir, "links.json");
    this.#log = log;
  }

  exists(): boolean {
    return existsSync(this.path);
  }

  read(): readonly LinkConfig[] {
    return this.#load().links;
  }

  restored(): readonly LinkConfig[] {
    return this.#load().restored ?? [];
  }

  dropped(): readonly LinkConfig[] {
    const config = this.#load();
    return this.#dropped(config, config.links);
  }

  /** Changes the links under a lock. Nothing is written when the files already say the same. */
  update(change: (links: readonly LinkConfig[]) => readonly LinkConfig[]): Promise<readonly LinkConfig[]> {
    return withLock(`${this.path}.lock`, async () => {
      const before = this.#load();
      const links = change(before.links);
      if (this.#isSaved(before, links)) return links;
      // The copy goes first, so that it never holds a link that was removed. Until the file is replaced it is that
      // file's copy, or a reader in between would find the stock agent's link alone.
      const copy = { links, dropped: this.#dropped(before, [...before.links, ...links]), of: this.#identity() };
      await writeJson(this.#copy, copy);
      await writeJson(this.path, toStored(before.others, links));
      // Without this, the copy's links only wait for the owner to restore them.
      await writeJson(this.#copy, { ...copy, of: this.#identity() }).catch(() => undefined);
      return links;
    });
  }

  /** Removes the file. A damaged one is kept under another name, which is returned. */
  async remove(): Promise<string | undefined> {
    // Another program may have removed the file, and left the tokens in the copy.
    if (!this.exists()) return rm(this.#copy, { force: true }).then(() => undefined);
    return withLock(`${this.path}.lock`, async () => {
      await rm(this.#copy, { force: true });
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
      const before = this.#load();
      if (!this.#isSaved(before, before.links.map(withNews))) await this.update((links) => links.map(withNews));
    } catch (error) {
      this.#log(`The grant holds, but its copy for \`status\` was not saved: ${messageOf(error)}`);
    }
  }

  #isSaved({ others }: Config, links: readonly LinkConfig[]): boolean {
    if (!this.exists()) return links.length === 0;
    try {
      const copy = this.#readCopy();
      const stored = [readJson(this.path), copy.links, copy.of];
      return JSON.stringify(stored) === JSON.stringify([toStored(others, links), links, this.#identity()]);
    } catch {
      return false;
    }
  }

  #readCopy(): Copy {
    return copyIn(this.#copy, readJson(this.#copy));
  }

  /** It outlasts only a write in place. A new file may get an old one's number, so a birth time is needed too. */
  #identity(): string | undefined {
    const stats = attempt(() => statSync(this.path, { bigint: true }));
    return stats?.birthtimeNs ? `${stats.ino}-${stats.birthtimeNs}` : undefined;
  }

  #dropped({ dropped = [] }: Config, linked: readonly LinkConfig[]): LinkConfig[] {
    try {
      const earlier = this.exists() ? (this.#readCopy().dropped ?? []) : [];
      return notAmong([...dropped, ...notAmong(earlier, dropped)], linked);
    } catch {
      return [];
    }
  }

  /** Readers take no lock, so one that a save has overtaken between the two files starts again. */
  #load(): Config {
    const identity = this.#identity();
    const config = this.#loadAs(identity);
    return config.dropped && identity !== this.#identity() ? this.#loadAs(this.#identity()) : config;
  }

  #loadAs(identity: string | undefined): Config {
    try {
      const value = readJson(this.path);
      return fromStored(this.path, value === undefined ? { links: [] } : value, () => {
        const { links, of } = this.#readCopy();
        return { saved: links, isSameFile: of !== undefined && of === identity };
      });
    } catch (error) {
      throw new Failure(`${messageOf(error)} It was left as it is. Repair it, or move it away and run setup again.`);
    }
  }
}
