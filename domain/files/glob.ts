import { Failure } from "../../ports/failure.js";
import { fold as foldLookAlikes } from "./look-alikes.js";

const MAX_GLOB_CHARS = 1000;
const MAX_ALTERNATIVES = 100;
const ANY_RUN = Symbol("any run");

type Step<Item> = typeof ANY_RUN | ((item: Item) => boolean);

export interface Glob {
  matches(name: string): boolean;
  /** Plain endings of which every matching name has one, if the glob shows any. */
  readonly endings?: readonly string[];
}

/**
 * Goes back only to the latest wildcard.
 * The sandbox writes these globs, and one compiled to a regular expression could stall the agent for hours.
 */
function follows<Item>(steps: readonly Step<Item>[], items: ArrayLike<Item>): boolean {
  let [step, item, lastRun, runEnd] = [0, 0, -1, 0];
  while (item < items.length) {
    const next = steps[step];
    if (next === ANY_RUN) [lastRun, runEnd] = [step++, item];
    else if (next?.(items[item] as Item)) [step, item] = [step + 1, item + 1];
    else if (lastRun < 0) return false;
    else [step, item] = [lastRun + 1, ++runEnd];
  }
  return steps.slice(step).every((rest) => rest === ANY_RUN);
}

function expandBraces(glob: string): string[] {
  const globs = [glob];
  for (let index = 0; index < globs.length;) {
    const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/s.exec(globs[index] ?? "") ?? [];
    if (choices === undefined) index++;
    else globs.splice(index, 1, ...choices.split(",").map((choice) => `${before}${choice.trim()}${after}`));
    if (globs.length > MAX_ALTERNATIVES)
      throw new Failure(`glob has more than ${MAX_ALTERNATIVES} alternatives. Use a simpler one.`);
  }
  return globs;
}

function characterStep(token: string): Step<string> {
  if (token === "*") return ANY_RUN;
  if (token === "?") return () => true;
  if (!/^\[.+\]$/s.test(token)) return (character) => character === token;
  const negated = /^\[[!^]/.test(token);
  const ranges = [...token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu)];
  return (character) => ranges.some(([, low = "", high = low]) => character >= low && character <= high) !== negated;
}

function nameStep(part: string): Step<string> {
  if (part === "**") return ANY_RUN;
  const steps = (part.match(/\[[^\]]+\]|./gsu) ?? []).map(characterStep);
  // Some frameworks have folders that are really called [id].
  return (name) => name === part || follows(steps, Array.from(name));
}

/** `*.ts,*.js` is a list. Any other comma is part of a name. */
function bracedIfList(glob: string): string {
  return !/[{}]/.test(glob) && glob.split(",").every((choice) => choice.includes("*")) ? `{${glob}}` : glob;
}

/**
 * A glob with no slash matches a name at any depth, one that ends in a slash all below that folder, and a leading `!`
 * the opposite.
 * It may also start with one of `folders`, the spellings of the folder that names are relative to, as names in an
 * answer do.
 */
export function compileGlob(typed: string, ignoreCase: boolean, folders: readonly string[] = []): Glob {
  if (typed.length > MAX_GLOB_CHARS)
    throw new Failure(`glob is longer than ${MAX_GLOB_CHARS} characters. Use a simpler one.`);
  const fold = (text: string): string => foldLookAlikes(ignoreCase ? text.toLowerCase() : text);
  const negated = typed.startsWith("!");
  const slashed = (text: string): string => fold(text).replaceAll("\\", "/");
  const starts = folders.map((folder) => slashed(folder).replace(/^\.\//, "").replace(/\/?$/, "/"));
  const globs = expandBraces(bracedIfList(slashed(typed.slice(negated ? 1 : 0)))).flatMap((glob) => {
    const bare = glob.replace(/^\.\//, "");
    return [
      glob,
      ...starts.filter((start) => bare.startsWith(start)).map((start) => `/${bare.slice(start.length) || "**"}`),
    ];
  });
  const alternatives = globs.map((glob) =>
    (/\/./s.test(glob) ? glob.replace(/^\.?\//, "") : `**/${glob}`).replace(/\/$/, "/*/**").split("/").map(nameStep),
  );
  const endings = globs.map((glob) => /[\w.]+$/.exec(glob)?.[0].replace(/^.+(?=\.)/, "") ?? "");
  return {
    matches(name) {
      const parts = fold(name).split("/");
      return alternatives.some((steps) => follows(steps, parts)) !== negated;
    },
    endings: negated || endings.includes("") ? undefined : endings,
  };
}
