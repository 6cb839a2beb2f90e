import { randomUUID } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Machine } from "../../../ports/machine.js";
import { makeFolders } from "../../state/make-folders.js";

/** Puts a script in a private file, for a shell that can't be handed it on a pipe. The caller removes it. */
export async function saveScript({ stateDir }: Machine, script: string): Promise<string> {
  const folder = join(stateDir, "running");
  const file = join(folder, `${randomUUID()}.script`);
  await makeFolders(folder);
  await writeFile(file, script, { mode: 0o600, flag: "wx" }).catch(async (error: unknown) => {
    await rm(file, { force: true });
    throw error;
  });
  return file;
}
