import { Failure, messageOf } from "../../ports/failure.js";
import { NO_PINS, type Pins } from "../../ports/paths.js";
import type { Ports } from "../../ports/ports.js";
import { contains, pathRules } from "../paths/path-rules.js";
import { wayOf } from "./disk-view.js";

/** A sandbox can push any number of folders, and must not make the pins too large to read. */
const MAX_PINS_CHARS = 4_000_000;

/** What is pinned already wins, since another process may have seen a name earlier. */
function merge(pins: Pins, added: Partial<Pins>): Pins {
  const links = [...pins.hiddenLinks, ...(added.hiddenLinks ?? [])];
  return {
    names: { ...added.names, ...pins.names },
    reached: [...new Set([...pins.reached, ...(added.reached ?? [])])],
    hiddenLinks: [...new Map(links.map((pair) => [pair.join("\0"), pair])).values()],
  };
}

const sizeOf = ({ names, reached, hiddenLinks }: Pins): number =>
  Object.keys(names).length + reached.length + hiddenLinks.length;

/** Remembers where names led, so that changing a link or a folder on their way does not change a limit. */
export class PinBook {
  readonly #ports: Ports;
  #stored = NO_PINS;
  #unsaved = NO_PINS;
  #saving: Promise<unknown> = Promise.resolve();

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** The owner's commands and other processes write pins too. */
  read(): Pins {
    try {
      this.#stored = this.#ports.pins?.read() ?? this.#stored;
    } catch {
      // What was last read still holds, and `keep` reports the fault if a pin depends on it.
    }
    return merge(this.#stored, this.#unsaved);
  }

  /** Whether a sandbox could ever have changed where this name leads. */
  async isChangeable(name: string, { reached }: Pins): Promise<boolean> {
    const { paths, machine } = this.#ports;
    const rules = pathRules(machine.platform);
    if (!paths.inspector) return true;
    return (await wayOf(paths, rules, name)).some(({ entry }) =>
      reached.some((folder) => contains(rules, folder, entry) && !contains(rules, entry, folder)),
    );
  }

  /** Adds pins. Gives the fault if one that a sandbox could take advantage of would not outlast a restart. */
  keep(seen: Partial<Pins>, followed: Pins["names"] = {}): Promise<string | undefined> {
    const known = merge(this.#stored, this.#unsaved);
    const isNew = sizeOf(merge(known, seen)) > sizeOf(known) || Object.keys(followed).length > 0;
    if (!isNew && this.#unsaved === NO_PINS) return Promise.resolve(undefined);
    this.#unsaved = merge(this.#unsaved, seen);
    const saved = this.#saving.then(() => this.#save(followed));
    this.#saving = saved;
    return saved;
  }

  async #save(followed: Pins["names"]): Promise<string | undefined> {
    const adding = this.#unsaved;
    const change = (pins: Pins): Pins => merge({ ...pins, names: { ...pins.names, ...followed } }, adding);
    try {
      if (JSON.stringify(change(this.#stored)).length > MAX_PINS_CHARS)
        throw new Failure(
          "pins.json is full. The owner can delete it, then check the folders in `intentic-host status`.",
        );
      await this.#ports.pins?.update(change);
      this.#stored = change(this.#stored);
      if (this.#unsaved === adding) this.#unsaved = NO_PINS;
      return undefined;
    } catch (error) {
      const all = merge(this.#stored, adding);
      const names = Object.keys(adding.names).filter((name) => !Object.hasOwn(this.#stored.names, name));
      const atRisk = await Promise.all(names.map((name) => this.isChangeable(name, all).catch(() => true)));
      return atRisk.includes(true) || all.hiddenLinks.length > this.#stored.hiddenLinks.length
        ? messageOf(error)
        : undefined;
    }
  }
}
