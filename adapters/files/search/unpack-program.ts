import { createHash, randomBytes } from "node:crypto";
import { mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { Failure, messageOf } from "../../../ports/failure.js";
import { isProgram } from "../../process/find-program.js";
import { renameOver } from "../../state/state-file.js";

/** When each file last changed, as of the time its content was found to be right. */
const verified = new Map<string, number>();

async function isIntact(file: string, sha256: string): Promise<boolean> {
  if (!isProgram(file)) return false;
  const { ctimeMs } = await stat(file);
  if (
    verified.get(file) !== ctimeMs &&
    createHash("sha256")
      .update(await readFile(file))
      .digest("hex") !== sha256
  )
    return false;
  verified.set(file, ctimeMs);
  return true;
}

/** Copies a program out of the binary, unless it is there already. A missing or damaged copy is replaced whole. */
export async function unpackProgram(source: string, sha256: string, file: string): Promise<string> {
  if (await isIntact(file, sha256)) return file;
  const draft = `${file}.${randomBytes(6).toString("hex")}.tmp`;
  try {
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    await writeFile(draft, await readFile(source), { flag: "wx", mode: 0o700 });
    await renameOver(draft, file);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => undefined);
    // Windows refuses the rename when another call unpacked it first and is running it.
    if (!(await isIntact(file, sha256))) throw new Failure(`${file} can't be unpacked: ${messageOf(error)}.`);
  }
  return file;
}
