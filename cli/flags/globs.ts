import { quote } from "../../domain/common/text.js";
import { Failure } from "../../ports/failure.js";

const MAX_GLOB_CHARS = 4096;

function typedGlob(typed: string): string {
  // cmd.exe hands single quotes on.
  const glob = typed
    .trim()
    .replace(/^(["'])(.*)\1$/, "$2")
    .replace(/^(\$HOME|\$\{HOME\}|%USERPROFILE%)(?=[\\/])/i, "~");
  if (glob === "" || glob.length > MAX_GLOB_CHARS)
    throw new Failure("--hide needs a glob, such as '.env*' or '~/notes/private'.");
  if (glob.startsWith("!") || glob.split(/[\\/]/).includes(".."))
    throw new Failure(`--hide can't use "!" or "..", as in ${quote(glob)}. Give a name, or a path from ~ or /.`);
  return glob;
}

/** A comma between globs such as `*.key,.env` parts a list. Anywhere else it could belong to a name. */
export function typedGlobs(typed: string): string[] {
  const pieces = typed.split(/,(?![^{]*\})/);
  if (pieces.length > 1 && !pieces.every((piece) => /^\s*[.~*]/.test(piece))) {
    throw new Failure(
      `The comma in --hide ${quote(typed)} could part a list or belong to a name. Give one --hide for each glob, ` +
        `or write ? for a comma in a name.`,
    );
  }
  return pieces.map(typedGlob);
}
