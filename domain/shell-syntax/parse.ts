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
