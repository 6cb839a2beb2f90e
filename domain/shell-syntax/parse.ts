import type { ParsedScript } from "unbash";

// Parsing can't be interrupted. Its time grows with the length times the depth of substitutions, so both are bounded.
export const MAX_COMMAND_LENGTH = 16_384;
const MAX_SUBSTITUTIONS = 32;

/** A command's syntax tree as Bash reads it. Undefined if it is over those bounds or has an error. */
export async function parseBash(command: string): Promise<ParsedScript | undefined> {
  if (command.length > MAX_COMMAND_LENGTH) return undefined;
  if ((command.match(/[$<>(]\(/g)?.length ?? 0) > MAX_SUBSTITUTIONS) return undefined;
  const { parse } = await import("unbash");
  try {
    const script = parse(command);
    return script.errors?.length ? undefined : script;
  } catch {
    return undefined;
  }
}

const MAX_SKIMMED_LENGTH = 131_072;
const MAX_SKIMMED_SUBSTITUTIONS = 1000;

/** As many of a script's first lines as can be read quickly. */
export function skimmable(script: string): string {
  const head = script.slice(0, MAX_SKIMMED_LENGTH);
  const end = [...head.matchAll(/[$<>(]\(|<</g)][MAX_SKIMMED_SUBSTITUTIONS]?.index ?? head.length;
  return end === script.length ? script : head.slice(0, head.lastIndexOf("\n", end) + 1 || end);
}

/** What Bash would make of a script's start, errors or not: it runs the lines before an error too. */
export async function skimBash(script: string): Promise<ParsedScript | undefined> {
  const { parse } = await import("unbash");
  try {
    return parse(skimmable(script));
  } catch {
    return undefined;
  }
}
