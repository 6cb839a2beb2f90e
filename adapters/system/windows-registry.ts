import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Failure } from "../../ports/failure.js";
import type { RunResult, ProcessRunner } from "../process/runner.js";
import { withTempFolder } from "./temp-folder.js";
import { systemProgram } from "../process/windows-programs.js";
import type { Machine } from "../../ports/machine.js";

interface Deps {
  readonly machine: Machine;
  readonly runner: ProcessRunner;
}

const DEADLINE_MS = 15_000;

export function reg({ machine, runner }: Deps, ...args: string[]): Promise<RunResult> {
  return runner.run({ file: systemProgram(machine, "reg.exe"), args, timeoutMs: DEADLINE_MS });
}

export async function changeRegistry(deps: Deps, ...args: string[]): Promise<void> {
  const { code, stdout, stderr } = await reg(deps, ...args, "/f");
  if (code !== 0)
    throw new Failure(`reg.exe failed: ${`${stderr.toString()} ${stdout.toString()}`.trim() || "it gave no reason."}`);
}

/**
 * A string value. It is read from an export, which is UTF-16: `reg query` prints in a code page that loses
 * characters.
 */
export function readRegistryString(deps: Deps, key: string, name: string): Promise<string | undefined> {
  return withTempFolder(async (folder) => {
    const file = join(folder, "key.reg");
    if ((await reg(deps, "export", key, file, "/y")).code !== 0) return undefined;
    const prefix = `"${name.toLowerCase()}"=`;
    const lines = (await readFile(file, "utf16le")).replace(/,\\\r\n\s*/g, ",").split("\r\n");
    const value = lines.find((line) => line.toLowerCase().startsWith(prefix))?.slice(prefix.length);
    if (value?.startsWith("hex(2):"))
      return Buffer.from(value.replace(/^.*:|,/g, ""), "hex")
        .toString("utf16le")
        .replace(/\0$/, "");
    return value?.slice(1, -1).replace(/\\(.)/g, "$1");
  });
}
