import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Failure } from "../../ports/failure.js";
import type { RunResult } from "../process/runner.js";
import type { Surroundings } from "../process/surroundings.js";
import { withTempFolder } from "./temp-folder.js";
import { systemProgram } from "../process/windows-programs.js";

const DEADLINE_MS = 15_000;

type Where = Pick<Surroundings, "machine" | "runner">;

export function reg({ machine, runner }: Where, ...args: string[]): Promise<RunResult> {
  return runner.run({ file: systemProgram(machine, "reg.exe"), args, timeoutMs: DEADLINE_MS });
}

export async function changeRegistry(where: Where, ...args: string[]): Promise<void> {
  const { code, stdout, stderr } = await reg(where, ...args, "/f");
  if (code !== 0)
    throw new Failure(`reg.exe failed: ${`${stderr.toString()} ${stdout.toString()}`.trim() || "it gave no reason."}`);
}

/** A string value. It is read from an export, which is UTF-16: `reg query` prints in a code page that loses characters. */
export function readRegistryString(where: Where, key: string, name: string): Promise<string | undefined> {
  return withTempFolder(async (folder) => {
    const file = join(folder, "key.reg");
    if ((await reg(where, "export", key, file, "/y")).code !== 0) return undefined;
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
