import type { Ports } from "../../ports/ports.js";
import type { Policy } from "./policy.js";
import { PlaceFinder } from "./place-finder.js";
import { type KeyedPlace, linkTargets, type Lookups, type ResolvedPolicy, resolvePolicy } from "./resolved-policy.js";

/**
 * How old the look at the protected places may be, since it costs ten small reads or half a quick command.
 * An unconfined command can reach those places anyway.
 */
const MAX_AGE_MS = { change: 0, read: 1000, freeCommand: 60_000 };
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
  #places: Dated<readonly KeyedPlace[]> | undefined;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#finder = new PlaceFinder(ports.machine);
  }

  resolve(policy: Policy, purpose: keyof typeof MAX_AGE_MS): Promise<ResolvedPolicy> {
    const { clock, machine } = this.#ports;
    const now = clock.elapsed();
    const latest = this.#latest.get(policy);
    if (purpose === "read" && latest && now - latest.at < MAX_AGE_MS.read) return latest.value;
    if (!this.#places || now - this.#places.at >= MAX_AGE_MS[purpose]) {
      this.#places = { at: now, value: this.#lookingUp((lookups) => this.#finder.locate(lookups)) };
    }
    const value = this.#places.value.then((places) =>
      this.#lookingUp((lookups) => resolvePolicy(policy, machine, lookups, places)),
    );
    this.#latest.set(policy, { at: this.#places.at, value });
    return value;
  }

  /** Enough to show the folders, without looking up the protected places. */
  foldersOnly(policy: Policy): Promise<ResolvedPolicy> {
    return this.#lookingUp((lookups) => resolvePolicy(policy, this.#ports.machine, lookups, []));
  }

  /**
   * Lookups share one deadline.
   * One on a dead mount or a link loop gives undefined, so that it can't block calls elsewhere.
   */
  async #lookingUp<T>(use: (lookups: Lookups) => Promise<T>): Promise<T> {
    const { clock, paths } = this.#ports;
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
      });
    } finally {
      cancel();
    }
  }
}
