import { uptime } from "node:os";
import { heldBy, withHeld } from "../../domain/host.js";
import type { Cancel } from "../../ports/clock.js";
import type { LimitNews } from "../../ports/daemon.js";
import { Failure } from "../../ports/failure.js";
import type { HeldLimit, LimitSet, LimitsPort, OwnerLimits } from "../../ports/limits.js";
import type { Machine } from "../../ports/machine.js";
import type { Ports } from "../../ports/ports.js";
import { createLimitStore } from "../state/limit-store.js";
import { askEveryHost } from "./requests.js";

const SAVE_EVERY_MS = 2000;
const CLOCK_JUMP_MS = 5000;
/** A suspended process must not hold up the start of another. */
const INHERIT_DEADLINE_MS = 500;

type Deps = Pick<Ports, "limits" | "machine" | "clock" | "log">;

/** The limits as a running process keeps them: whatever becomes of the disk, and whatever the clock is set to. */
export class HeldLimits implements LimitsPort {
  readonly #deps: Deps;
  /** The wall time of the boot, as it seemed when each timed pause was first seen. */
  readonly #bootAtPause = new Map<string, number>();
  #held: readonly HeldLimit[] = [];
  #known: { saved: OwnerLimits; boot: number; limits: OwnerLimits } | undefined;
  #hasTimedPause = false;
  #cancelSave: Cancel | undefined;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  get held(): readonly HeldLimit[] {
    return this.#held;
  }

  read(): OwnerLimits {
    const saved = this.#deps.limits.read();
    const known = this.#known;
    if (known?.saved === saved && (!this.#hasTimedPause || Math.abs(this.#boot() - known.boot) < CLOCK_JUMP_MS))
      return known.limits;
    const boot = this.#boot();
    const merged = withHeld(saved, this.#held);
    this.#hasTimedPause = false;
    const links = Object.entries(merged.links).map(([name, set]) => [name, this.#keepLength(set, boot)] as const);
    const limits = { ...merged, all: this.#keepLength(merged.all, boot), links: Object.fromEntries(links) };
    this.#known = { saved, boot, limits };
    return limits;
  }

  take({ hold = [], saved = [] }: LimitNews): void {
    const others = this.#held.filter(({ id }) => !saved.includes(id) && !hold.some((next) => next.id === id));
    this.#held = [...others, ...hold];
    this.#known = undefined;
    this.close();
    if (this.#held.length > 0) this.#cancelSave = this.#deps.clock.after(SAVE_EVERY_MS, () => void this.#save());
  }

  close(): void {
    this.#cancelSave?.();
  }

  /** It moves only when the clock is set, since uptime goes on while the computer sleeps. */
  #boot(): number {
    return this.#deps.clock.now() - uptime() * 1000;
  }

  /** Moves the end of a timed pause by as much as the clock was set since. */
  #keepLength(set: LimitSet, boot: number): LimitSet {
    const until = set.pause?.until;
    if (until === undefined) return set;
    this.#hasTimedPause = true;
    if (!this.#bootAtPause.has(until)) this.#bootAtPause.set(until, boot);
    const jump = boot - (this.#bootAtPause.get(until) ?? boot);
    if (Math.abs(jump) < CLOCK_JUMP_MS) return set;
    return { ...set, pause: { until: new Date(Date.parse(until) + jump).toISOString() } };
  }

  async #save(): Promise<void> {
    let saved: string[] = [];
    const addHeld = async (before: OwnerLimits): Promise<OwnerLimits> => {
      // Read under the lock: the owner may have lifted some while this waited for it.
      saved = this.#held.map(({ id }) => id);
      if (before.damaged !== undefined || saved.length === 0) throw new Failure("There is nothing to save to.");
      return withHeld(before, this.#held);
    };
    try {
      await createLimitStore(this.#deps.machine.stateDir).update(addHeld, async () => this.take({ saved }));
      this.#deps.log("Saved the limits that were held in memory.");
    } catch {
      this.take({});
    }
  }
}

/** Takes over what the running processes hold unsaved, so that starting one more is no way round a pause. */
export async function inheritLimits(machine: Machine, limits: HeldLimits): Promise<void> {
  limits.take({ hold: heldBy(await askEveryHost(machine, undefined, INHERIT_DEADLINE_MS)) });
}
