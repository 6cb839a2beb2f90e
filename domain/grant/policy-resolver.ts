import type { Ports } from "../../ports/ports.js";
import type { Pins } from "../../ports/paths.js";
import { pathRules } from "../paths/path-rules.js";
import { linksOn, wayOf, withAncestors } from "./disk-view.js";
import { type FoundGitCode, GitLayout } from "./git-layout.js";
import { throughLinks } from "./hidden.js";
import { PinBook } from "./pins.js";
import type { Policy } from "./policy.js";
import { PlaceFinder } from "./place-finder.js";
import { findHiddenLinks, findRepositories, Searches } from "./survey.js";
import { type KeyedPlace, linkTargets, type Lookups, type ResolvedPolicy, resolvePolicy } from "./resolved-policy.js";

/**
 * How old the look at the protected places may be, since it costs ten small reads or half a quick command.
 * An unconfined command can reach those places anyway.
 */
const MAX_AGE_MS = { change: 0, confinedCommand: 0, read: 1000, freeCommand: 60_000 };
export type Purpose = keyof typeof MAX_AGE_MS;
const LOOKUP_DEADLINE_MS = 3000;

interface Dated<T> {
  readonly at: number;
  readonly value: Promise<T>;
}

/** Finds where folders and protected places really are, for all links. */
export class PolicyResolver {
  readonly #ports: Ports;
  readonly #finder: PlaceFinder;
  readonly #latest = new WeakMap<Policy, Dated<ResolvedPolicy>>();
  readonly #stuck = new Set<string>();
  readonly #pins: PinBook;
  readonly #hiddenLinks: Searches<Pins["hiddenLinks"]>;
  readonly #repositories: Searches<string[]>;
  #places: Dated<readonly KeyedPlace[]> | undefined;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#finder = new PlaceFinder(ports.machine);
    this.#pins = new PinBook(ports);
    this.#hiddenLinks = new Searches(() => ports.clock.elapsed());
    this.#repositories = new Searches(() => ports.clock.elapsed());
  }

  resolve(policy: Policy, purpose: Purpose): Promise<ResolvedPolicy> {
    const { clock } = this.#ports;
    const now = clock.elapsed();
    const latest = this.#latest.get(policy);
    if (purpose === "read" && latest && now - latest.at < MAX_AGE_MS.read) return latest.value;
    if (!this.#places || now - this.#places.at >= MAX_AGE_MS[purpose]) {
      this.#places = { at: now, value: this.#lookingUp((lookups) => this.#finder.locate(lookups)) };
    }
    const value = this.#places.value.then((places) => this.#resolveAndPin(policy, places, purpose));
    this.#latest.set(policy, { at: this.#places.at, value });
    return value;
  }

  /** Enough to show the folders, without looking up the protected places. */
  foldersOnly(policy: Policy): Promise<ResolvedPolicy> {
    return this.#locate(policy, [], this.#pins.read());
  }

  /** Pins a new policy's folders at once, before anything that is running can change where they lead. */
  pin(policy: Policy): Promise<ResolvedPolicy> {
    return this.#resolveAndPin(policy, [], "read");
  }

  /** What makes git run code, in the repositories around real paths and those found in the allowed folders. */
  async gitCode(
    { rules, folders }: ResolvedPolicy,
    near: readonly string[],
    purpose: Purpose,
  ): Promise<FoundGitCode[]> {
    const tops = this.#searchable(folders);
    const search = (): Promise<string[]> => findRepositories(this.#ports, tops);
    const found = await this.#repositories.result(tops.join("\0"), search, purpose === "confinedCommand");
    return GitLayout.codeOf(this.#ports, [
      ...[...near, ...tops].flatMap((path) => withAncestors(rules, path)),
      ...found,
    ]);
  }

  #searchable(folders: ResolvedPolicy["folders"]): string[] {
    return folders.filter(({ spelled, movedTo }) => !movedTo && !this.#stuck.has(spelled)).map(({ real }) => real);
  }

  #locate(policy: Policy, places: readonly KeyedPlace[], pins: Pins): Promise<ResolvedPolicy> {
    return this.#lookingUp((lookups) => resolvePolicy(policy, this.#ports.machine, lookups, places, pins));
  }

  #keep({ toPin, folders }: ResolvedPolicy, hiddenLinks: Pins["hiddenLinks"]): Promise<string | undefined> {
    const reached = folders.map(({ real }) => real);
    return this.#pins.keep({ names: toPin.fresh, reached, hiddenLinks }, toPin.followed);
  }

  async #resolveAndPin(policy: Policy, places: readonly KeyedPlace[], purpose: Purpose): Promise<ResolvedPolicy> {
    const pins = this.#pins.read();
    const resolved = await this.#locate(policy, places, pins);
    const { hide } = policy.limits;
    if (hide.length === 0) return { ...resolved, pinFault: await this.#keep(resolved, []) };
    const { rules, globs, folders } = resolved;
    const tops = this.#searchable(folders);
    const search = (): Promise<Pins["hiddenLinks"]> => findHiddenLinks(this.#ports, tops, globs);
    const found = await this.#hiddenLinks.result(JSON.stringify([tops, hide]), search, purpose === "confinedCommand");
    // A command can remove a link, so what one has hidden stays hidden.
    const links = [...found, ...pins.hiddenLinks.filter(([link]) => globs.matches(link) || globs.matchesStart(link))];
    return {
      ...resolved,
      isHidden: throughLinks(rules, globs, links),
      hiddenTargets: [...resolved.hiddenTargets, ...links.map(([, target]) => target)],
      pinFault: await this.#keep(resolved, found),
    };
  }

  /**
   * Lookups share one deadline.
   * One on a dead mount or a link loop gives undefined, so that it can't block calls elsewhere.
   */
  async #lookingUp<T>(use: (lookups: Lookups) => Promise<T>): Promise<T> {
    const { clock, paths, machine } = this.#ports;
    const waiting = new Map<(real: undefined) => void, string>();
    const giveUp = (): void => {
      for (const [answer, path] of waiting) {
        this.#stuck.add(path);
        answer(undefined);
      }
      waiting.clear();
      cancel = clock.after(LOOKUP_DEADLINE_MS, giveUp);
    };
    let cancel = clock.after(LOOKUP_DEADLINE_MS, giveUp);
    const lookUp = <Found>(path: string, ask: () => Promise<Found>): Promise<Found | undefined> =>
      new Promise((answer) => {
        if (this.#stuck.has(path)) return answer(undefined);
        const settle = (found: Found | undefined): void => {
          this.#stuck.delete(path);
          waiting.delete(answer);
          answer(found);
        };
        waiting.set(answer, path);
        ask().then(settle, () => settle(undefined));
      });
    try {
      return await use({
        realPath: (path) => lookUp(path, () => paths.realPath(path, true)),
        linkTargets: (folder) => lookUp(folder, () => linkTargets(paths, folder)),
        linksOn: (path) => lookUp(path, () => wayOf(paths, pathRules(machine.platform), path).then(linksOn)),
        isChangeable: (name, pins) => lookUp(name, () => this.#pins.isChangeable(name, pins)),
      });
    } finally {
      cancel();
    }
  }
}
