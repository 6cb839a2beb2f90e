import type { Ports } from "../../ports/ports.js";
import type { Policy } from "./policy.js";
import { PlaceFinder } from "./place-finder.js";
import { linkTargets, type Lookups, type ResolvedPolicy, resolvePolicy } from "./resolved-policy.js";

/** Looking up the two hundred protected places costs several times as much as a small read. */
const MAX_AGE_FOR_READS_MS = 1000;
const LOOKUP_DEADLINE_MS = 3000;

/** Finds where folders and protected places really are, for all links. */
export class PolicyResolver {
  readonly #ports: Ports;
  readonly #finder: PlaceFinder;
  readonly #latest = new WeakMap<Policy, { at: number; resolved: Promise<ResolvedPolicy> }>();
  readonly #stuck = new Set<string>();

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#finder = new PlaceFinder(ports.machine);
  }

  /** As the disk is now. */
  fresh(policy: Policy): Promise<ResolvedPolicy> {
    const { clock, machine } = this.#ports;
    const resolved = this.#lookingUp(async (lookups) =>
      resolvePolicy(policy, machine, lookups, await this.#finder.locate(lookups)),
    );
    this.#latest.set(policy, { at: clock.elapsed(), resolved });
    return resolved;
  }

  /** As the disk was at most a second ago. Only for deciding reads. */
  recent(policy: Policy): Promise<ResolvedPolicy> {
    const latest = this.#latest.get(policy);
    return latest && this.#ports.clock.elapsed() - latest.at < MAX_AGE_FOR_READS_MS
      ? latest.resolved
      : this.fresh(policy);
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
