import { readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { variable, type Machine } from "../../ports/machine.js";
import { systemProgram } from "../process/windows-programs.js";
import type { ProcessRunner } from "../process/runner.js";

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

const DEADLINE_MS = 60_000;
/** Everyone, Authenticated Users and Users, by ids that are the same in every language. */
const OTHERS = ["*S-1-1-0", "*S-1-5-11", "*S-1-5-32-545"];

/**
 * Leaves the user as the only one with access. Windows walks all that is inside to do so, so a mark keeps it to
 * once.
 */
export async function closeToOthers({ machine, runner }: Deps, folder: string): Promise<void> {
  const mark = join(folder, "private.mark");
  // A copy of the folder has the mark but not the permissions.
  const identity = String((await stat(folder, { bigint: true })).ino);
  if ((await readFile(mark, "utf8").catch(() => undefined)) === identity) return;

  const whoami = await runner.run({
    file: systemProgram(machine, "whoami.exe"),
    args: ["/user", "/fo", "csv", "/nh"],
    timeoutMs: DEADLINE_MS,
  });
  const sid = /"(S-1-[\d-]+)"\s*$/.exec(whoami.stdout.toString())?.[1];
  const user = sid
    ? `*${sid}`
    : [variable(machine, "USERDOMAIN"), variable(machine, "USERNAME")].filter(Boolean).join("\\");
  const args = [folder, "/grant:r", `${user}:(OI)(CI)F`, "/inheritance:r", "/remove:g", ...OTHERS, "/q"];
  const { code, stderr } = await runner.run({
    file: systemProgram(machine, "icacls.exe"),
    args,
    timeoutMs: DEADLINE_MS,
  });
  if (code !== 0)
    throw new Error(
      `icacls could not close it to other users (${stderr.toString().trim() || `exit code ${code}`}). ` +
        `Set INTENTIC_HOST_HOME to a folder of your own on an NTFS drive`,
    );
  await writeFile(mark, identity);
}
