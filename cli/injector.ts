// oxlint-disable-next-line import/no-unassigned-import -- tsyringe refuses to load without it.
import "reflect-metadata/lite";
import { container, instanceCachingFactory } from "tsyringe";
import { type Lazy, lazy } from "../ports/lazy.js";
import type { Platform } from "../ports/machine.js";

/** How to build one service: the tokens that it needs, and a function of exactly those. */
interface Recipe<Services, Built> {
  readonly needs: readonly (keyof Services)[];
  readonly build: (deps: Services) => Built;
}

/** For each token, its recipe on every platform that has none of its own. */
export type Registry<Services, Tokens extends keyof Services> = {
  readonly [Token in Tokens]: Partial<Record<Platform, Recipe<Services, Services[Token]>>> & {
    readonly default: Recipe<Services, Services[Token]>;
  };
};

type Builder<Services, Need extends keyof Services, Built> = (deps: Pick<Services, NoInfer<Need>>) => Built;

interface RecipeMakers<Services> {
  readonly using: <Built, Need extends keyof Services = never>(
    needs: readonly Need[],
    build: Builder<Services, Need, Built>,
  ) => Recipe<Services, Built>;
  readonly onFirstUse: <Built, Need extends keyof Services = never>(
    needs: readonly Need[],
    load: Builder<Services, Need, Promise<Built>>,
  ) => Recipe<Services, Lazy<Built>>;
}

/** A recipe that names an unknown token, or whose adapter needs one that it does not name, does not compile. */
export function recipesFor<Services>(): RecipeMakers<Services> {
  return {
    using: (needs, build) => ({ needs, build }),
    onFirstUse: (needs, load) => ({ needs, build: (deps) => lazy(() => load(deps)) }),
  };
}

/** Builds each service once, from `given` and from the others. A given service takes its recipe's place. */
export function inject<Services, Tokens extends keyof Services>(
  registry: Registry<Services, Tokens>,
  platform: Platform,
  given: Omit<Services, Tokens> & Partial<Services>,
): Services {
  // A container of its own, so that two agents in one process share nothing.
  const scope = container.createChildContainer();
  const resolve = (tokens: readonly PropertyKey[]): Services =>
    Object.fromEntries(tokens.map((token) => [token, scope.resolve(String(token))])) as Services;
  for (const token of Object.keys(registry) as Tokens[]) {
    const { needs, build } = registry[token][platform] ?? registry[token].default;
    scope.register<unknown>(String(token), { useFactory: instanceCachingFactory(() => build(resolve(needs))) });
  }
  for (const [token, service] of Object.entries(given)) scope.register<unknown>(token, { useValue: service });
  return resolve(Object.keys({ ...registry, ...given }));
}
