import { randomBytes } from "node:crypto";
import { lstatSync, readFileSync, statSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../../ports/failure.js";
import { makeFolders } from "./make-folders.js";

const MAX_STATE_FILE_BYTES = 16 * 1024 * 1024;
const RENAME_ATTEMPTS = 10;

/** Editors on Windows add a BOM, and PowerShell 5.1 saves as UTF-16. */
function decode(bytes: Buffer): string {
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return Buffer.from(bytes).swap16().toString("utf16le", 2);
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return bytes.toString("utf16le", 2);
  return bytes.toString("utf8").replace(/^\ufeff/, "");
}

/** A JSON file's value, or undefined when there is no file. The error never quotes the file, which may hold a token. */
export function readJson(file: string): unknown {
  let text: string;
  try {
    const stats = statSync(file);
    if (!stats.isFile() || stats.size > MAX_STATE_FILE_BYTES) throw new Error("it is not a file of a usual size");
    text = decode(readFileSync(file));
  } catch (error) {
    if (codeOf(error) === "ENOENT" && !lstatSync(file, { throwIfNoEntry: false })) return undefined;
    throw new Failure(`${file} can't be read: ${messageOf(error)}.`);
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const where = position === undefined ? "" : ` on line ${text.slice(0, Number(position)).split("\n").length}`;
    const fault =
      text.trim() === ""
        ? "it is empty"
        : text.trimEnd().endsWith("}")
          ? `there is a syntax error${where}`
          : "it ends too early";
    throw new Failure(`${file} is not valid JSON: ${fault}.`);
  }
}

export function validate<T>(file: string, schema: z.ZodMiniType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const fault =
    issue?.code === "invalid_type"
      ? `must be of type ${issue.expected}`
      : issue?.code === "invalid_value"
        ? `must be one of ${issue.values.join(", ")}`
        : issue?.code === "unrecognized_keys"
          ? `has the unknown key "${issue.keys[0]}"`
          : issue?.code === "custom"
            ? issue.message
            : "is not valid";
  throw new Failure(`${file} is mistyped: ${issue?.path.join(".") || "its content"} ${fault}.`);
}

/** Windows refuses to rename over a file while a reader or a virus scanner has it open. */
export async function renameOver(from: string, to: string): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await rename(from, to);
    } catch (error) {
      if (
        process.platform !== "win32" ||
        attempt === RENAME_ATTEMPTS ||
        !["EPERM", "EBUSY", "EACCES"].includes(codeOf(error) ?? "")
      )
        throw error;
      await sleep(attempt * 30);
    }
  }
}

/** Replaces a file whole, readable by its user only. */
export async function writeJson(file: string, value: unknown): Promise<void> {
  const draft = `${file}.${randomBytes(6).toString("hex")}.tmp`;
  try {
    await makeFolders(dirname(file));
    const handle = await open(draft, "wx", 0o600);
    try {
      await handle.writeFile(`${JSON.stringify(value, undefined, 2)}\n`);
      await handle.sync();
    } finally {
      await handle.close();
    }
    await renameOver(draft, file);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => undefined);
    throw new Failure(`${file} can't be written: ${messageOf(error)}.`);
  }
}
