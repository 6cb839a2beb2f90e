import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type * as z from "zod/mini";
import { attempt, codeOf, HubError, isDiskFull, messageOf } from "./errors.js";

/** Undefined if there is no such file. `remedy` is what to do with one that can't be repaired. */
export function readJsonFile(file: string, remedy: string): { as<T>(schema: z.ZodMiniType<T>): T } | undefined {
  const damaged = (cause: string): Error => new Error(`Cannot use ${file}: ${cause}. Repair it, or ${remedy}.`);
  let stored: unknown;
  try {
    stored = JSON.parse(new TextDecoder().decode(readFileSync(file)));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw damaged(error instanceof SyntaxError ? "it is not valid JSON" : messageOf(error));
  }
  return {
    as(schema) {
      const parsed = schema.safeParse(stored);
      if (!parsed.success) throw damaged(`"${parsed.error.issues[0]?.path.join(".")}" is missing or wrong`);
      return parsed.data;
    },
  };
}

/** Replaces the file at once or not at all. `undefined` removes it. */
export function writeJsonFile(file: string, value: unknown): void {
  const temporary = `${file}.tmp`;
  try {
    if (value === undefined) return rmSync(file, { force: true });
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    rmSync(temporary, { force: true });
    const descriptor = openSync(temporary, "wx", 0o600);
    try {
      writeFileSync(descriptor, `${JSON.stringify(value)}\n`);
      fsyncSync(descriptor);
    } finally {
      closeSync(descriptor);
    }
    renameSync(temporary, file);
  } catch (error) {
    attempt(() => rmSync(temporary, { force: true }));
    const remedy =
      isDiskFull(error) || codeOf(error) === "EFBIG"
        ? " Free some space and try again. Until then, pausing or revoking a computer still cuts its clients off."
        : "";
    throw new HubError(500, `Nothing was changed, because ${file} could not be saved: ${messageOf(error)}.${remedy}`, {
      cause: error,
    });
  }
}
