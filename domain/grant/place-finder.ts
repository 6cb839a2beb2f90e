import type { Machine } from "../../ports/machine.js";
import { pathRules } from "../paths/path-rules.js";
import { type Place, protectedPlaces } from "./protected-places.js";
import type { KeyedPlace, Lookups } from "./resolved-policy.js";

/** Keeps track of where the protected places lead. */
export class PlaceFinder {
  readonly #machine: Machine;
  #spelled: readonly KeyedPlace[] | undefined;
  /** A place that can't be looked up just now is still protected where it last led. */
  readonly #lastLedTo = new Map<KeyedPlace, readonly KeyedPlace[]>();

  constructor(machine: Machine) {
    this.#machine = machine;
  }

  /** Each place as spelled and, when links lead elsewhere, there too. */
  async locate(lookups: Lookups): Promise<readonly KeyedPlace[]> {
    const spelled = (this.#spelled ??= await this.#spell(lookups));
    const elsewhere = (await Promise.all(spelled.map((place) => this.#ledTo(place, lookups)))).flat();
    return elsewhere.length === 0 ? spelled : distinct([...spelled, ...elsewhere]);
  }

  async #ledTo(place: KeyedPlace, { realPath, linkTargets, linksOn }: Lookups): Promise<readonly KeyedPlace[]> {
    const real = await realPath(place.path);
    const inside = real !== undefined && place.holdsLinks ? await linkTargets(real) : [];
    if (real === undefined || inside === undefined) return this.#lastLedTo.get(place) ?? [];
    const links = real === place.path ? [] : await linksOn(place.path);
    const found = [real, ...inside]
      .filter((path) => path !== place.path)
      .map((path) => ({ ...this.#keyed({ protection: place.protection, path }), links }));
    this.#lastLedTo.set(place, found);
    return found;
  }

  /** Under the real home too, where a place that is itself a link is found when its folder is moved. */
  async #spell({ realPath }: Lookups): Promise<KeyedPlace[]> {
    const homes = new Set([this.#machine.home, (await realPath(this.#machine.home)) ?? this.#machine.home]);
    return distinct(
      [...homes].flatMap((home) => protectedPlaces({ ...this.#machine, home })).map((place) => this.#keyed(place)),
    );
  }

  #keyed(place: Place): KeyedPlace {
    return { ...place, key: pathRules(this.#machine.platform).fold(place.path) };
  }
}

function distinct(places: readonly KeyedPlace[]): KeyedPlace[] {
  return [...new Map(places.map((place) => [`${place.protection} ${place.path}`, place])).values()];
}
