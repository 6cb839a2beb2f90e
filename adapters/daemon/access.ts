import { opendir } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Problem } from "../../ports/desktop.js";
import { codeOf } from "../../ports/failure.js";
import type { Machine } from "../../ports/machine.js";
import { FOLDER_SETTING, howToAllow } from "../system/mac-privacy.js";

/** Opening a guarded folder waits for as long as macOS shows its question. */
const OPEN_DEADLINE_MS = 5000;

async function folderProblem({ env }: Machine, folder: string): Promise<Problem[]> {
  const opened = opendir(folder).then((entries) => entries.close(), codeOf);
  const outcome = await Promise.race([opened, sleep(OPEN_DEADLINE_MS, "late", { ref: false })]);
  if (outcome === "late")
    return [{ cause: `${folder} did not open.`, fix: "If macOS is asking about it on the screen, answer there." }];
  if (outcome !== "EPERM") return [];
  return [{ cause: `macOS keeps the agent out of ${folder}.`, fix: howToAllow(FOLDER_SETTING, env) }];
}

/** The folders that macOS's privacy settings close to this process. */
export async function folderProblems(machine: Machine, folders: readonly string[]): Promise<Problem[]> {
  return (await Promise.all(folders.map((folder) => folderProblem(machine, folder)))).flat();
}
